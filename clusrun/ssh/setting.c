#include "clusrun/ssh/setting.h"

#include "clusrun/ssh/config.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n\f"

enum {
    MOST_PATHS = 32
};

static const struct keyword foreign = {"", SLOT_FOREIGN, .syntax = SYNTAX_ANY};

/* Returns where the word ends, or NULL when a quote is left open. */
static const char *read_word(const char *next, struct buffer *word)
{
    char quote = '\0';
    for (; *next && (quote || (*next != ' ' && *next != '\t')); next++) {
        if (*next == '\\' && next[1] && strchr(quote ? "'\"\\" : "'\"\\ ", next[1]))
            buffer_add_byte(word, *++next);
        else if (!quote && (*next == '"' || *next == '\''))
            quote = *next;
        else if (*next == quote)
            quote = '\0';
        else
            buffer_add_byte(word, *next);
    }
    return quote ? NULL : next;
}

bool config_words_split(const char *text, struct strlist *words, struct error *err)
{
    const char *next = text;
    while (*next && *next != '#') {
        struct buffer word = {0};
        next = read_word(next, &word);
        strlist_adopt(words, buffer_take(&word));
        if (!next)
            return error_set(err, "a quote is not closed");
        next += strspn(next, " \t");
    }
    return true;
}

bool config_line_split(char *text, struct config_line *line, struct error *err)
{
    *line = (struct config_line){0};
    for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    text += strspn(text, BLANKS);
    if (!*text || *text == '#')
        return true;

    bool quoted = *text == '"';
    text += quoted;
    char *end = text + strcspn(text, quoted ? "\"" : BLANKS "=");
    char *rest = end + (quoted && *end);
    rest += strspn(rest, BLANKS);
    rest += *rest == '=';
    rest += strspn(rest, BLANKS);
    bool has_value = *rest;
    *end = '\0';
    line->keyword = text;
    line->rest = rest;
    if (!has_value)
        return error_set(err, "%s needs a value", text);
    return config_words_split(rest, &line->words, err);
}

char *origin_text(struct ssh_origin origin)
{
    return origin.line ? alloc_format("%s:%u", origin.name, origin.line) : alloc_text(origin.name);
}

/* Seconds, or parts with units such as 1h30m. */
static bool parse_time(const char *text, int *seconds, struct error *err)
{
    static const char units[] = "smhdw";
    static const int lengths[] = {1, 60, 3600, 86400, 604800};
    *seconds = strcmp(text, "none") == 0 ? -1 : 0;
    for (const char *next = text; *seconds >= 0 && *next;) {
        char *end = NULL;
        long count = strtol(next, &end, 10);
        const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : units;
        if (end == next || !unit || count < 0 ||
            count > (INT_MAX - *seconds) / lengths[unit - units])
            return error_set(err, "\"%s\" is not a time such as 30, 5m or 1h30m", text);
        *seconds += (int)count * lengths[unit - units];
        next = end + (*end != '\0');
    }
    return true;
}

static bool parse_number(const char *text, uint64_t least, uint64_t most, int *number,
                         struct error *err)
{
    uint64_t value = 0;
    bool ok = number_parse(text, least, most, &value, err);
    *number = (int)value;
    return ok;
}

static bool parse_port(const char *text, int *port, struct error *err)
{
    if (parse_number(text, 1, UINT16_MAX, port, err))
        return true;
    char scratch[1024];
    struct servent entry;
    struct servent *service = NULL;
    (void)getservbyname_r(text, "tcp", &entry, scratch, sizeof scratch, &service);
    if (service)
        *port = ntohs((uint16_t)service->s_port);
    return service;
}

static bool parse_choice(struct ssh_setting *setting, const char *word, struct error *err)
{
    setting->number = keyword_choice(setting->keyword, word);
    if (setting->number >= 0)
        return true;
    struct strlist choices = {0};
    strlist_split(&choices, setting->keyword->choices, "| ");
    char *list = strlist_join(&choices, ", ");
    error_set(err, "\"%s\" is not one of %s", word, list);
    free(list);
    strlist_free(&choices);
    return false;
}

/* Tokens may stand anywhere in a hop, so a list that has them is checked once they are known. */
static bool check_jump(const char *hops, struct error *err)
{
    struct strlist storage = {0};
    struct ssh_request hop = {.jump = strchr(hops, '%') ? NULL : hops};
    bool ok = true;
    while (ok && hop.jump)
        ok = ssh_jump_request(hop.jump, &hop, &storage, err);
    strlist_free(&storage);
    return ok;
}

static bool check_word(struct ssh_setting *setting, const char *word, struct error *err)
{
    if (!*word)
        return error_set(err, "the value is empty");
    switch (setting->keyword->syntax) {
    case SYNTAX_CHOICE:
        return parse_choice(setting, word, err);
    case SYNTAX_NUMBER:
        return parse_number(word, 0, INT_MAX, &setting->number, err);
    case SYNTAX_PORT:
        return parse_port(word, &setting->number, err);
    case SYNTAX_TIME:
        return parse_time(word, &setting->number, err);
    case SYNTAX_JUMP:
        return check_jump(word, err);
    case SYNTAX_VARIABLES:
        return !strchr(word, '=') || error_set(err, "\"%s\" is not a name; use SetEnv", word);
    case SYNTAX_ASSIGNMENTS:
        return strchr(word, '=') || error_set(err, "\"%s\" is not NAME=VALUE", word);
    default:
        return true;
    }
}

static size_t most_words(enum syntax syntax)
{
    if (syntax == SYNTAX_ANY || syntax == SYNTAX_VARIABLES || syntax == SYNTAX_ASSIGNMENTS)
        return SIZE_MAX;
    return syntax == SYNTAX_PATHS ? MOST_PATHS : 1;
}

static bool take_words(struct ssh_setting *setting, const struct strlist *words,
                       const struct account *account, struct error *err)
{
    const struct keyword *keyword = setting->keyword;
    if (!words->count)
        return error_set(err, "a value is missing");
    if (words->count > most_words(keyword->syntax))
        return error_set(err, "\"%s\" is one word too many; quote a value that holds spaces",
                         words->items[most_words(keyword->syntax)]);
    setting->is_off = true;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool is_off = keyword_choice(keyword, word) == 0;
        setting->is_off &= is_off;
        if (!check_word(setting, word, err))
            return false;
        if (is_off && keyword->syntax == SYNTAX_PATHS && words->count > 1)
            return error_set(err, "\"none\" must stand alone");
        if (keyword->syntax == SYNTAX_PATH || keyword->syntax == SYNTAX_PATHS)
            strlist_adopt(&setting->words, account_expand_home(account, word));
        else if (keyword->syntax == SYNTAX_ALGORITHMS)
            strlist_adopt(&setting->words, algorithms_resolve(keyword->algorithms, word));
        else
            strlist_add(&setting->words, word);
    }
    return true;
}

struct ssh_setting *setting_parse(const struct keyword *keyword, const struct config_line *line,
                                  const struct account *account, struct error *err)
{
    struct ssh_setting *setting = alloc_zeroed(1, sizeof *setting);
    setting->keyword = keyword;
    if (keyword->syntax == SYNTAX_COMMAND) {
        strlist_add(&setting->words, line->rest + strspn(line->rest, BLANKS "="));
        setting->is_off = keyword_choice(keyword, setting->words.items[0]) == 0;
    } else if (!take_words(setting, &line->words, account, err)) {
        error_wrap(err, "%s", keyword->name);
        setting_free(setting);
        return NULL;
    }
    return setting;
}

struct ssh_setting *setting_foreign(const char *what)
{
    struct ssh_setting *setting = alloc_zeroed(1, sizeof *setting);
    setting->keyword = &foreign;
    strlist_add(&setting->words, what);
    return setting;
}

void setting_free(struct ssh_setting *setting)
{
    if (!setting)
        return;
    strlist_free(&setting->words);
    free(setting);
}
