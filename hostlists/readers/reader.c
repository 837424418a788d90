#include "hostlists/readers/reader.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/file.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool reader_each_of(struct inventory *inventory, struct lines *lines, line_fn *read_line,
                    void *context, struct error *err)
{
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));) {
        inventory_at(inventory, lines_name(lines), lines_number(lines));
        ok = read_line(context, text_unpaste(line), err) || lines_blame(lines, err);
    }
    lines_free(lines);
    return ok;
}

static bool is_stdin(const struct inventory *inventory, const char *path)
{
    return inventory_is_hostfile(inventory) && strcmp(path, "-") == 0;
}

bool reader_load(struct inventory *inventory, const char *path, struct buffer *text,
                 struct error *err)
{
    if (!is_stdin(inventory, path))
        return file_read(path, READER_FILE_LIMIT, text, err);
    const struct buffer *input = command_outputs_stdin(inventory_outputs(inventory), err);
    if (input)
        buffer_add(text, input->data, input->size);
    return input != NULL;
}

bool reader_each_line(struct inventory *inventory, const char *path, line_fn *read_line,
                      void *context, struct error *err)
{
    if (!is_stdin(inventory, path))
        return reader_each_of(inventory, lines_open(path, READER_FILE_LIMIT, err), read_line,
                              context, err);
    const struct buffer *input = command_outputs_stdin(inventory_outputs(inventory), err);
    return input && reader_each_of(inventory, lines_from("stdin", input->data, input->size, err),
                                   read_line, context, err);
}

bool reader_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int is_wanted(const struct dirent *entry)
{
    static const char *const ignored[] = {
        ".*",      "*~",       "#*#",       "*.old",       "*.bak",    "*.backup",   "*.orig",
        "*.rej",   "*.save",   "*.swp",     "*.tmp",       "*.rpmnew", "*.rpmsave",  "*.dpkg-*",
        "*.ucf-*", "*.retry",  "*,v",       "*.example",   "*.sample", "*.disabled", "readme*",
        "*.md",    "Makefile", "thumbs.db", "desktop.ini", NULL};
    return !text_matches_any(entry->d_name, ignored);
}

bool reader_list_folder(const char *folder, bool with_folders, struct strlist *paths,
                        struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_wanted, versionsort);
    if (count < 0)
        return error_system(err, errno, "cannot read the folder %s", folder);
    for (int i = 0; i < count; i++) {
        char *path = alloc_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                                  entries[i]->d_name);
        struct stat status;
        /* A link that leads nowhere stays in, so that its group is not silently missing. */
        if (stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
            (with_folders && S_ISDIR(status.st_mode)))
            strlist_add(paths, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool list_tree(const char *folder, const char *const *skipped, struct includes *visits,
                      struct strlist *paths, struct error *err)
{
    if (visits->depth == READER_INCLUDE_DEPTH || visits->count++ == READER_INCLUDE_LIMIT)
        return error_set(err,
                         "%s: folders form a cycle, or pass the limit of %d deep and %d in all",
                         visits->path, READER_INCLUDE_DEPTH, READER_INCLUDE_LIMIT);
    struct strlist entries = {0};
    bool ok = reader_list_folder(folder, true, &entries, err);
    visits->depth++;
    for (size_t i = 0; ok && i < entries.count; i++) {
        if (!reader_is_folder(entries.items[i]))
            strlist_add(paths, entries.items[i]);
        else if (!text_is_one_of(basename(entries.items[i]), skipped))
            ok = list_tree(entries.items[i], skipped, visits, paths, err);
    }
    visits->depth--;
    strlist_free(&entries);
    return ok;
}

bool reader_list_tree(const char *folder, const char *const *skipped, struct strlist *paths,
                      struct error *err)
{
    return list_tree(folder, skipped, &(struct includes){.path = folder}, paths, err);
}

bool reader_include(struct inventory *inventory, struct includes *includes, const char *name,
                    line_fn *read_line, void *context, struct error *err)
{
    if (includes->depth == READER_INCLUDE_DEPTH || includes->count == READER_INCLUDE_LIMIT)
        return error_set(err, "includes form a cycle, or pass the limit of %d deep and %d in all",
                         READER_INCLUDE_DEPTH, READER_INCLUDE_LIMIT);
    const char *outer = includes->path;
    const char *slash = *name == '/' ? NULL : strrchr(outer, '/');
    char *path = alloc_format("%.*s%s", slash ? (int)(slash + 1 - outer) : 0, outer, name);
    includes->path = path;
    includes->depth++;
    includes->count++;
    bool ok = reader_each_line(inventory, path, read_line, context, err);
    includes->depth--;
    includes->path = outer;
    free(path);
    return ok;
}

struct nodeset *reader_one_node(const char *name, struct error *err)
{
    struct target target;
    if (!target_parse(name, &target, err))
        return NULL;
    struct nodeset *node = nodeset_new();
    nodeset_add(node, name);
    return node;
}

bool reader_add_kinds(struct inventory *inventory, const char *kind, const char *list,
                      const struct nodeset *nodes, struct error *err)
{
    struct strlist names = {0};
    strlist_split(&names, list, ", \t");
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        char *group = alloc_format("%s:%s", kind, names.items[i]);
        ok =
            inventory_add(inventory, group, nodes, err) && inventory_shorten(inventory, group, err);
        free(group);
    }
    strlist_free(&names);
    return ok;
}

static bool is_escape(const char *at, char quote, enum reader_dialect dialect)
{
    if (at[0] != '\\' || !at[1] || quote == '\'' || dialect == DIALECT_SLURM)
        return false;
    if (dialect == DIALECT_PLAIN)
        return quote && at[1] == '"';
    return !quote || at[1] == '"' || at[1] == '\\';
}

static bool starts_comment(const char *at, enum reader_dialect dialect)
{
    return *at == '#' && dialect != DIALECT_SLURM;
}

/* Returns where the word ends, or NULL inside a quote. */
static const char *take_word(const char *at, enum reader_dialect dialect, struct buffer *word)
{
    const char *quotes = dialect == DIALECT_SLURM ? "\"" : "\"'";
    char quote = '\0';
    bool in_brackets = false;
    bool in_value = false; /* where a lone '[' must not swallow the words after it */
    for (; *at; at++) {
        if (!quote && (starts_comment(at, dialect) || (!in_brackets && strchr(TEXT_BLANKS, *at))))
            break;
        if (is_escape(at, quote, dialect)) {
            buffer_add_byte(word, *++at);
        } else if (quote ? *at == quote : strchr(quotes, *at) != NULL) {
            quote = (char)(quote ? '\0' : *at);
        } else {
            in_value |= *at == '=';
            if (!quote && strchr("[]", *at))
                in_brackets = *at == '[' && !in_value;
            buffer_add_byte(word, *at);
        }
    }
    return quote ? NULL : at;
}

bool reader_split_words(const char *line, enum reader_dialect dialect, struct strlist *words,
                        struct error *err)
{
    line += strspn(line, TEXT_BLANKS);
    for (; *line && !starts_comment(line, dialect); line += strspn(line, TEXT_BLANKS)) {
        struct buffer word = {0};
        line = take_word(line, dialect, &word);
        strlist_adopt(words, buffer_take(&word));
        if (!line)
            return error_set(err, "a quote is not closed");
    }
    return true;
}

void reader_close_gaps(char *line, char sign)
{
    char *to = line;
    for (const char *from = line; *from;) {
        size_t blanks = strspn(from, TEXT_BLANKS);
        if (blanks && (from[blanks] == sign || (to > line && to[-1] == sign))) {
            from += blanks;
            continue;
        }
        for (size_t count = blanks ? blanks : 1; count; count--)
            *to++ = *from++;
    }
    *to = '\0';
}
