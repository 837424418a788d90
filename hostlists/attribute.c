#include "hostlists/attribute.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/text.h"
#include "common/utf8.h"
#include "hostlists/target.h"

#include <ctype.h>
#include <string.h>

enum {
    NAME_LIMIT = 128,
    VALUE_LIMIT = 4096
};

struct meaning {
    const char *name;
    uint64_t least;
    uint64_t most; /* 0 where the value is no number */
};

static const struct meaning meanings[] = {
    {"addr", 0, 0},        {"user", 0, 0}, {"port", 1, 65535},         {"cores", 0, 1000000},
    {"slots", 0, 1000000}, {"cpu", 0, 0},  {"gpus", 0, 1000000},       {"gpu", 0, 0},
    {"state", 0, 0},       {"role", 0, 0}, {"max_sessions", 1, 65535},
};

static const struct meaning *meaning_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].name, name) == 0)
            return &meanings[i];
    return NULL;
}

const char *attribute_known(size_t index)
{
    return index < COUNT_OF(meanings) ? meanings[index].name : NULL;
}

bool attribute_is_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isascii(*at) || (!isalnum((unsigned char)*at) && !strchr("_.-", *at)))
            return false;
    return (isalpha((unsigned char)*name) || *name == '_') && strlen(name) <= NAME_LIMIT;
}

static bool is_address(const char *name)
{
    return strcmp(name, "addr") == 0 || text_starts_with(name, "addr.");
}

bool attribute_is_for_connecting(const char *name)
{
    return is_address(name) || strcmp(name, "user") == 0 || strcmp(name, "port") == 0;
}

bool attribute_is_number(const char *name)
{
    const struct meaning *meaning = meaning_of(name);
    return meaning && meaning->most;
}

bool attribute_has_meaning(const char *name)
{
    return meaning_of(name) || is_address(name);
}

bool attribute_is_secret(const char *name)
{
    static const char *const patterns[] = {"*passw*",  "*passphrase*", "*pass", "*pw", "*pwd",
                                           "*secret*", "*token*",      "*key",  NULL};
    return text_matches_any(name, patterns) && !is_address(name);
}

static bool check_text(const char *value, struct error *err)
{
    size_t length = strlen(value);
    for (const char *at = value; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return error_set(err, "the value holds a control character; remove it");
    if (length > VALUE_LIMIT)
        return error_set(err, "the value is longer than the limit of %d bytes", VALUE_LIMIT);
    return utf8_span(value, length) == length ||
           error_set(err, "the value is not UTF-8; save the file as UTF-8");
}

static bool check_meaning(const char *name, const char *value, struct error *err)
{
    const struct meaning *meaning = meaning_of(name);
    uint64_t number = 0;
    if (meaning && meaning->most)
        return number_parse(value, meaning->least, meaning->most, &number, err);
    if (is_address(name))
        return target_check_host(value, err);
    return strcmp(name, "user") != 0 || target_check_user(value, err);
}

bool attribute_check(const char *name, const char *value, struct error *err)
{
    if (!attribute_is_name(name))
        return error_set(err,
                         "'%s' cannot name an attribute; start with a letter, then use letters, "
                         "digits, '_', '.' and '-'",
                         name);
    return (check_text(value, err) && check_meaning(name, value, err)) ||
           error_wrap(err, "attribute %s", name);
}

char *attribute_expand(const char *value, const char *node_name)
{
    struct target target;
    struct error ignored;
    if (!strchr(value, '%') || !target_parse(node_name, &target, &ignored))
        return alloc_text(value);
    struct buffer out = {0};
    for (; *value; value++) {
        if (value[0] == '%' && value[1] == 'n') {
            buffer_add_text(&out, target.host);
            value++;
        } else {
            buffer_add_byte(&out, *value);
            value += value[0] == '%' && value[1] == '%';
        }
    }
    return buffer_take(&out);
}
