/* Ansible's host patterns: `gpu[01:08:2]`, `rack-[a:f]`, `db:2222`, `[2001:db8::5]:22`. */
#include "common/alloc.h"
#include "common/number.h"
#include "common/strlist.h"
#include "common/text.h"
#include "hostlists/readers/ansible.h"

#include <stdlib.h>
#include <string.h>

/* A letter range has no spelling as a node set, so each letter gets a text of its own. */
enum {
    MOST_TEXTS = 20000
};

static void append_each(struct strlist *texts, const struct strlist *endings)
{
    struct strlist longer = {0};
    for (size_t i = 0; i < texts->count; i++)
        for (size_t k = 0; k < endings->count; k++)
            strlist_adopt(&longer, alloc_format("%s%s", texts->items[i], endings->items[k]));
    strlist_free(texts);
    *texts = longer;
}

static bool translate_range(char *range, struct strlist *endings, struct error *err)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *first = strsep(&range, ":");
    const char *last = strsep(&range, ":");
    uint64_t step = 1;
    if (!last || (range && !number_parse(range, 1, UINT32_MAX, &step, err)))
        return error_set(err, "write a range like [01:16], [0:30:2] or [a:f]");
    if ((!*first || text_is_digits(first)) && text_is_digits(last)) {
        if (first[0] == '0' && first[1] && strlen(first) != strlen(last))
            return error_set(err,
                             "the ends of a range differ in padding; give both as many digits");
        strlist_adopt(endings,
                      alloc_format("[%s-%s/%s]", *first ? first : "0", last, range ? range : "1"));
        return true;
    }
    const char *from = strlen(first) == 1 ? strchr(letters, *first) : NULL;
    const char *to = strlen(last) == 1 ? strchr(letters, *last) : NULL;
    if (!from || !to || from > to)
        return error_set(err, "a range must run upwards, between two numbers or two letters");
    for (uint64_t at = 0; at <= (uint64_t)(to - from); at += step)
        strlist_adopt(endings, alloc_bytes(from + at, 1));
    return true;
}

static bool translate(char *host, struct strlist *texts, struct error *err)
{
    strlist_add(texts, "");
    bool ok = true;
    for (bool is_range = false; ok && host; is_range = !is_range) {
        struct strlist endings = {0};
        char *piece = strsep(&host, is_range ? "]" : "[");
        if (!is_range)
            strlist_add(&endings, piece);
        else
            ok = host ? translate_range(piece, &endings, err)
                      : error_set(err, "a '[' lacks its ']'");
        if (ok && texts->count * endings.count > MOST_TEXTS)
            ok = error_set(err, "letter ranges give more than the limit of %d names", MOST_TEXTS);
        if (ok)
            append_each(texts, &endings);
        strlist_free(&endings);
    }
    return ok;
}

/* Cuts the port off, and the brackets off an IPv6 address that has one. */
static char *cut_port(char *pattern, char **port)
{
    size_t colons = 0;
    size_t depth = 0;
    char *last = NULL;
    for (char *at = pattern; *at; at++) {
        depth += (size_t)(*at == '[') - (size_t)(*at == ']' && depth);
        if (*at == ':' && !depth) {
            colons++;
            last = at;
        }
    }
    if (colons != 1)
        return pattern;
    *last = '\0';
    *port = last + 1;
    struct error unused;
    if (*pattern != '[' || last[-1] != ']')
        return pattern;
    last[-1] = '\0';
    if (strchr(pattern, ':') && target_check_host(pattern + 1, &unused))
        return pattern + 1;
    last[-1] = ']';
    return pattern;
}

struct nodeset *ansible_expand(const char *pattern, unsigned *port, struct error *err)
{
    if (!*pattern || strpbrk(pattern, ",!&^@*? \t\r\n") || strlen(pattern) >= NODE_NAME_SIZE) {
        error_set(err, "'%.80s' is not a host's name or a range of them", pattern);
        return NULL;
    }
    char *copy = alloc_text(pattern);
    char *port_text = NULL;
    char *host = cut_port(copy, &port_text);
    uint64_t number = 0;
    struct strlist texts = {0};
    bool ok = (*host || error_set(err, "the host's name is empty")) &&
              (!port_text || number_parse(port_text, 1, UINT16_MAX, &number, err) ||
               error_wrap(err, "the port")) &&
              translate(host, &texts, err);
    char *text = strlist_join(&texts, ",");
    struct nodeset *hosts = ok ? nodeset_parse(text, NULL, err) : NULL;
    if (!ok)
        error_wrap(err, "%s", pattern);
    *port = (unsigned)number;
    free(text);
    strlist_free(&texts);
    free(copy);
    return hosts;
}
