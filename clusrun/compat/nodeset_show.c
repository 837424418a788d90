#include "clusrun/compat/nodeset_show.h"

#include "clusrun/compat/clush_fold.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/notice.h"
#include "common/number.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* -O and -S, decoded. */
struct item_format {
    struct buffer before;
    struct buffer after;
    struct buffer separator;
};

static bool read_format(const struct nodeset_view *view, struct item_format *layout,
                        struct error *err)
{
    struct buffer *side = &layout->before;
    const char *at = view->format;
    for (; *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_add_byte(side, *at);
        else if (side == &layout->before && (*at == 's' || (*at == 'd' && view->command == 'c')))
            side = &layout->after;
        else
            break;
    }
    return (!*at && side == &layout->after) ||
           error_set(err, "-O '%s': only one %%s, and %%%% for a percent sign, are supported",
                     view->format);
}

/* Takes up to `most` digits from `*at`. */
static char take_code(const char **at, size_t most, int base)
{
    char digits[4] = "";
    char *end = NULL;
    memcpy(digits, *at, strnlen(*at, most));
    long code = strtol(digits, &end, base);
    *at += end - digits;
    return (char)code;
}

/* Backslashes work as in a string of Python. */
static void read_separator(const char *at, struct buffer *out)
{
    static const char letters[] = "abfnrtv\\'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"";
    while (*at) {
        char byte = *at++;
        const char *letter = byte == '\\' && *at ? strchr(letters, *at) : NULL;
        if (letter) {
            byte = meanings[letter - letters];
            at++;
        } else if (byte == '\\' && *at >= '0' && *at <= '7') {
            byte = take_code(&at, 3, 8);
        } else if (byte == '\\' && *at == 'x' && isxdigit((unsigned char)at[1])) {
            at++;
            byte = take_code(&at, 2, 16);
        }
        buffer_add_byte(out, byte);
    }
}

static void print_item(const struct item_format *layout, const char *text)
{
    (void)fputs(buffer_text(&layout->before), stdout);
    (void)fputs(text, stdout);
    (void)fputs(buffer_text(&layout->after), stdout);
}

/* With -f, the format applies to each name before the folding. */
static char *fold_formatted(const struct item_format *layout, const struct nodeset *set)
{
    if (!layout->before.size && !layout->after.size)
        return clush_fold(set);
    struct strlist names = {0};
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(set); i++)
        strlist_adopt(&names,
                      alloc_format("%s%s%s", buffer_text(&layout->before),
                                   nodeset_name(set, i, name), buffer_text(&layout->after)));
    char *folded = clush_fold_names((const char *const *)names.items, names.count);
    strlist_free(&names);
    return folded;
}

static bool show_part(int command, const struct item_format *layout, struct clush_groups *groups,
                      const struct nodeset *set, struct error *err)
{
    char name[NODE_NAME_SIZE];
    char *text = NULL;
    if (command == 'e') {
        for (size_t i = 0; i < nodeset_count(set) && !ferror(stdout); i++) {
            (void)fwrite(buffer_text(&layout->separator), 1, i ? layout->separator.size : 0,
                         stdout);
            print_item(layout, nodeset_name(set, i, name));
        }
    } else if (command == 'f') {
        text = fold_formatted(layout, set);
        (void)fputs(text, stdout);
    } else {
        text = command == 'c' ? alloc_format("%zu", nodeset_count(set))
                              : clush_groups_regroup(groups, set, err);
        if (!text)
            return false;
        print_item(layout, text);
    }
    free(text);
    (void)putchar('\n');
    return true;
}

bool nodeset_show(const struct nodeset_view *view, struct clush_groups *groups,
                  struct nodeset **set, struct error *err)
{
    struct item_format layout = {0};
    read_separator(view->separator, &layout.separator);
    bool ok = read_format(view, &layout, err);
    size_t count = nodeset_count(*set);
    size_t parts = least(view->parts, count);
    if (view->command == 'e' || parts > 1)
        clush_sort(set);
    if (ok && parts <= 1)
        ok = show_part(view->command, &layout, groups, *set, err);
    for (size_t i = 0, next = 0; ok && parts > 1 && i < parts; i++) {
        struct nodeset *part = nodeset_new();
        char name[NODE_NAME_SIZE];
        while (nodeset_count(part) < count / parts + (i < count % parts))
            nodeset_add(part, nodeset_name(*set, next++, name));
        if (view->command == 'e')
            clush_sort(&part);
        ok = show_part(view->command, &layout, groups, part, err);
        nodeset_free(part);
    }
    buffer_free(&layout.before);
    buffer_free(&layout.after);
    buffer_free(&layout.separator);
    return ok;
}

static void show_group(unsigned detail, const char *name, const struct nodeset *members,
                       const struct nodeset *filter)
{
    struct nodeset *shown = nodeset_copy(members);
    if (filter)
        nodeset_intersect(shown, filter);
    if (!filter || nodeset_count(shown)) {
        char *folded = clush_fold(shown);
        printf("%s%s%s", name, detail > 1 ? " " : "", detail > 1 ? folded : "");
        if (detail > 2)
            printf(" %zu", nodeset_count(shown));
        if (detail > 2 && filter)
            printf("/%zu", nodeset_count(members));
        (void)putchar('\n');
        free(folded);
    }
    nodeset_free(shown);
}

static bool show_source(unsigned detail, struct clush_groups *groups, const char *source,
                        const struct nodeset *filter, struct error *err)
{
    struct strlist names = {0};
    bool ok = clush_groups_list(groups, source, filter, &names, err);
    if (filter)
        strlist_sort(&names, strcmp);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (detail == 1 && !filter) {
            (void)puts(names.items[i]);
            continue;
        }
        const struct nodeset *members = clush_groups_members(groups, source, names.items[i], err);
        ok = members != NULL;
        if (ok)
            show_group(detail, names.items[i], members, filter);
    }
    strlist_free(&names);
    return ok;
}

bool nodeset_show_groups(const struct nodeset_view *view, struct clush_groups *groups,
                         const struct nodeset *filter, struct error *err)
{
    if (view->command == 'l')
        return show_source(view->detail, groups, NULL, filter, err);
    struct strlist sources = {0};
    bool ok = clush_groups_sources(groups, &sources, err);
    for (size_t i = 0; ok && i < sources.count; i++)
        if (filter || clush_groups_can_list(groups, sources.items[i]))
            ok = show_source(view->detail, groups, i ? sources.items[i] : NULL, filter, err);
        else
            notice("warning: the group source %s has no list command", sources.items[i]);
    strlist_free(&sources);
    return ok;
}

bool nodeset_show_sources(struct clush_groups *groups, bool marks_default, struct error *err)
{
    struct strlist sources = {0};
    bool ok = clush_groups_sources(groups, &sources, err);
    for (size_t i = 0; ok && i < sources.count; i++)
        printf("%s%s\n", sources.items[i], marks_default && !i ? " (default)" : "");
    strlist_free(&sources);
    return ok;
}
