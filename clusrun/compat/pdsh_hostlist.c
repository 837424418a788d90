#include "clusrun/compat/pdsh_hostlist.h"

#include "clusrun/compat/handover.h"
#include "clusrun/compat/pdsh_call.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/text.h"
#include "hostlists/brackets.h"
#include "hostlists/readers/reader.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DSH_GROUPS "/etc/dsh/group"

enum {
    MOST_DIGITS = 18 /* of a number that can be part of a range */
};

static bool add_word(struct nodeset *hosts, const char *word, struct error *err)
{
    struct brackets *brackets = brackets_parse(word, strlen(word), err);
    bool ok =
        brackets && (brackets_count(brackets) + nodeset_count(hosts) <= NODESET_LIMIT ||
                     error_set(err, "%.200s: past the limit of %d hosts", word, NODESET_LIMIT));
    for (const char *name; ok && (name = brackets_next(brackets));)
        ok = handover_add_node(hosts, name, err);
    brackets_free(brackets);
    return ok;
}

bool pdsh_hostlist_add(struct nodeset *hosts, const char *text, struct error *err)
{
    struct strlist pieces = {0};
    struct strlist words = {0};
    pdsh_split_list(&pieces, text);
    for (size_t i = 0; i < pieces.count; i++)
        strlist_split(&words, pieces.items[i], TEXT_BLANKS "\r\n");
    bool ok = true;
    for (size_t i = 0; ok && i < words.count; i++)
        ok = add_word(hosts, words.items[i], err);
    strlist_free(&words);
    strlist_free(&pieces);
    return ok;
}

struct host_files {
    struct nodeset *hosts;
    struct strlist
        folders; /* where all includes are looked for; each is empty or ends in a slash */
    struct strlist included;
};

static bool read_lines(struct host_files *files, struct lines *lines, unsigned depth,
                       struct error *err);

/* The path in the first folder that has `name`, or else in the last. To free(). */
static char *find_file(const struct strlist *folders, const char *name)
{
    if (*name == '/' || text_starts_with(name, "./") || text_starts_with(name, "../"))
        return alloc_text(name);
    char *path = NULL;
    for (size_t i = 0; i < folders->count && !(path && file_may_exist(path)); i++)
        alloc_replace(&path, alloc_format("%s%s", folders->items[i], name));
    return path;
}

static bool include(struct host_files *files, const char *name, unsigned depth, struct error *err)
{
    char *path = find_file(&files->folders, name);
    if (strlist_has(&files->included, path)) {
        free(path);
        return true;
    }
    strlist_adopt(&files->included, path);
    if (depth > READER_INCLUDE_DEPTH || files->included.count > READER_INCLUDE_LIMIT)
        return error_set(err, "past the limit of %d included files, %d deep", READER_INCLUDE_LIMIT,
                         READER_INCLUDE_DEPTH);
    return read_lines(files, lines_open(path, READER_FILE_LIMIT, err), depth, err);
}

static bool read_line(struct host_files *files, char *line, unsigned depth, struct error *err)
{
    if (!text_starts_with(line, "#include ") && !text_starts_with(line, "#include\t")) {
        text_cut(line, '#');
        return pdsh_hostlist_add(files->hosts, line, err);
    }
    const char *name = text_trim(line + strlen("#include"));
    if (*name && !strpbrk(name, TEXT_BLANKS))
        return include(files, name, depth + 1, err);
    notice("warning: taking '%s' as a comment, since it does not name one file", line);
    return true;
}

/* Frees `lines`. NULL is a file that could not be read. */
static bool read_lines(struct host_files *files, struct lines *lines, unsigned depth,
                       struct error *err)
{
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));)
        ok = read_line(files, line, depth, err) || lines_blame(lines, err);
    lines_free(lines);
    return ok;
}

static struct lines *open_stdin(struct error *err)
{
    struct buffer text = {0};
    struct lines *lines = file_read_descriptor(STDIN_FILENO, "stdin", READER_FILE_LIMIT, &text, err)
                              ? lines_from("stdin", buffer_text(&text), text.size, err)
                              : NULL;
    buffer_free(&text);
    return lines;
}

bool pdsh_hostlist_read(struct nodeset *hosts, const char *path, struct error *err)
{
    const char *slash = strrchr(path, '/');
    struct host_files files = {.hosts = hosts};
    strlist_adopt(&files.folders, alloc_bytes(path, slash ? (size_t)(slash + 1 - path) : 0));
    struct lines *lines =
        strcmp(path, "-") == 0 ? open_stdin(err) : lines_open(path, READER_FILE_LIMIT, err);
    bool ok = read_lines(&files, lines, 0, err);
    strlist_free(&files.included);
    strlist_free(&files.folders);
    return ok;
}

static struct strlist group_folders(void)
{
    struct strlist folders = {0};
    const char *home = text_from_environment("HOME", NULL);
    if (home)
        strlist_adopt(&folders, alloc_format("%s/.dsh/group", home));
    strlist_split(&folders, text_from_environment("DSHGROUP_PATH", DSH_GROUPS), ":");
    if (!folders.count)
        strlist_add(&folders, DSH_GROUPS);
    for (size_t i = 0; i < folders.count; i++)
        alloc_replace(&folders.items[i], alloc_format("%s/", folders.items[i]));
    return folders;
}

bool pdsh_hostlist_read_group(struct nodeset *hosts, const char *name, struct error *err)
{
    struct host_files files = {.hosts = hosts, .folders = group_folders()};
    bool ok = include(&files, name, 0, err) || error_wrap(err, "the dsh group %s", name);
    strlist_free(&files.included);
    strlist_free(&files.folders);
    return ok;
}

bool pdsh_hostlist_is_group(const char *name)
{
    struct strlist folders = group_folders();
    char *path = find_file(&folders, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    strlist_free(&folders);
    return exists;
}

/* The length of `name` without the number at its end. */
static size_t prefix_length(const char *name)
{
    size_t whole = strlen(name);
    size_t length = whole;
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return whole - length > MOST_DIGITS ? whole : length;
}

static int compare_names(const char *one, const char *other)
{
    size_t one_prefix = prefix_length(one);
    size_t other_prefix = prefix_length(other);
    int order = strncmp(one, other, one_prefix < other_prefix ? one_prefix : other_prefix);
    order = order ? order : (int)one_prefix - (int)other_prefix;
    order = order ? order : (int)strlen(one) - (int)strlen(other);
    return order ? order : strcmp(one, other);
}

static struct strlist list_names(const struct nodeset *hosts)
{
    struct strlist names = {0};
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(hosts); i++)
        strlist_add(&names, nodeset_name(hosts, i, name));
    return names;
}

void pdsh_hostlist_sort(struct nodeset **hosts)
{
    struct strlist names = list_names(*hosts);
    strlist_sort(&names, compare_names);
    nodeset_free(*hosts);
    *hosts = nodeset_new();
    for (size_t i = 0; i < names.count; i++)
        nodeset_add(*hosts, names.items[i]);
    strlist_free(&names);
}

static bool is_next_number(const char *digits, const char *next)
{
    char wanted[MOST_DIGITS + 3];
    (void)snprintf(wanted, sizeof wanted, "%0*llu", (int)strlen(digits),
                   strtoull(digits, NULL, 10) + 1);
    return strcmp(wanted, next) == 0;
}

/* Appends the names from the first on that differ only in their number. Returns how many. */
static size_t add_ranges(struct buffer *out, char *const *names)
{
    size_t prefix = prefix_length(names[0]);
    size_t count = 1;
    while (names[0][prefix] && names[count] && prefix_length(names[count]) == prefix &&
           names[count][prefix] && strncmp(names[0], names[count], prefix) == 0)
        count++;
    if (count == 1) {
        buffer_add_text(out, names[0]);
        return 1;
    }
    buffer_add(out, names[0], prefix);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && is_next_number(names[last] + prefix, names[last + 1] + prefix))
            last++;
        buffer_format(out, "%c%s", first ? ',' : '[', names[first] + prefix);
        if (last > first)
            buffer_format(out, "-%s", names[last] + prefix);
    }
    buffer_add_byte(out, ']');
    return count;
}

char *pdsh_hostlist_text(const struct nodeset *hosts, bool in_ranges)
{
    struct strlist names = list_names(hosts);
    struct buffer text = {0};
    for (size_t i = 0; i < names.count;) {
        buffer_add_text(&text, i ? "," : "");
        if (in_ranges)
            i += add_ranges(&text, names.items + i);
        else
            buffer_add_text(&text, names.items[i++]);
    }
    strlist_free(&names);
    return buffer_take(&text);
}
