/* Takes names out of known_hosts. `ssh-keygen -R` would drop a whole line that others share. */
#include "clusrun/ssh/known_file.h"
#include "clusrun/ssh/known_writer.h"
#include "clusrun/ssh/pattern.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct key_removal {
    struct table *lines; /* by line number: a strlist of the names to take out of it */
    const char *name;
};

static void note_line(const struct known_line *line, void *context)
{
    struct key_removal *removal = context;
    struct strlist *names =
        table_ensure(removal->lines, &line->number, sizeof line->number, sizeof *names);
    strlist_add(names, removal->name);
}

/* A plain name is dropped, and a wildcard gets an exception. NULL when nothing is left. */
static char *patterns_without(char *patterns, const struct strlist *names)
{
    struct strlist all = {0};
    struct strlist kept = {0};
    strlist_split(&all, text_lower(patterns), ",");
    bool covers_any = false;
    for (size_t i = 0; i < all.count && *patterns != '|'; i++) {
        if (!strlist_has(names, all.items[i])) {
            strlist_add(&kept, all.items[i]);
            covers_any |= all.items[i][0] != '!';
        }
    }
    char *rest = strlist_join(&kept, ",");
    for (size_t i = 0; i < names->count; i++) {
        if (pattern_list_matches(rest, names->items[i]))
            strlist_adopt(&kept, alloc_format("!%s", names->items[i]));
    }
    free(rest);
    rest = covers_any ? strlist_join(&kept, ",") : NULL;
    strlist_free(&all);
    strlist_free(&kept);
    return rest;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || !character;
}

static void add_edited(struct buffer *out, const char *line, const char *end,
                       const struct strlist *names)
{
    if (text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    while (line < end && is_blank(*line))
        line++;
    size_t size = strcspn(line, " \t");
    char *patterns = alloc_bytes(line, size);
    char *rest = patterns_without(patterns, names);
    if (rest) {
        buffer_add_text(out, rest);
        buffer_add(out, line + size, (size_t)(end - line) - size);
    }
    free(rest);
    free(patterns);
}

/* Lines end as common/lines.h has it, so that the numbers agree. */
static void edit(const struct buffer *old, const struct table *lines, struct buffer *out)
{
    const char *last = old->data + old->size;
    unsigned number = 1;
    for (const char *line = old->data; line < last; number++) {
        const char *end = line;
        while (end < last && *end != '\r' && *end != '\n')
            end++;
        if (end < last)
            end += 1 + (end[0] == '\r' && end[1] == '\n');
        const struct strlist *names = table_get(lines, &number, sizeof number);
        if (names)
            add_edited(out, line, end, names);
        else
            buffer_add(out, line, (size_t)(end - line));
        line = end;
    }
}

static bool replace_file(const char *path, const struct buffer *content, const struct stat *like,
                         struct error *err)
{
    char *draft = alloc_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool ok = (fd >= 0 || error_system(err, errno, "cannot make a file beside %s", path)) &&
              file_write(fd, buffer_text(content), content->size, draft, err);
    if (ok && ((geteuid() == 0 && fchown(fd, like->st_uid, like->st_gid) != 0) ||
               fchmod(fd, like->st_mode & ACCESSPERMS) != 0 || fsync(fd) != 0 ||
               rename(draft, path) != 0))
        ok = error_system(err, errno, "cannot replace %s", path);
    if (fd >= 0 && !ok)
        (void)unlink(draft);
    if (fd >= 0)
        close(fd);
    free(draft);
    return ok;
}

static bool rewrite(const char *path, const struct buffer *old, const struct table *lines,
                    struct error *err)
{
    struct stat status;
    char *target = realpath(path, NULL); /* a symbolic link stays one */
    if (!target || stat(target, &status) != 0 || access(target, W_OK) != 0) {
        error_system(err, errno, "cannot write %s", path);
        free(target);
        return false;
    }
    struct buffer fresh = {0};
    edit(old, lines, &fresh);
    char *backup = alloc_format("%s.old", path);
    bool ok = replace_file(backup, old, &status, err) && replace_file(target, &fresh, &status, err);
    buffer_free(&fresh);
    free(backup);
    free(target);
    return ok;
}

bool known_names_remove(const char *path, const struct strlist *names, struct error *err)
{
    int fd = known_file_lock(path, O_RDONLY);
    if (fd < 0)
        return errno == ENOENT || error_system(err, errno, "cannot read %s", path);
    struct buffer old = {0};
    struct known_file *file = file_read(path, KNOWN_FILE_LIMIT, &old, err)
                                  ? known_file_parse(path, buffer_text(&old), old.size, err)
                                  : NULL;
    struct key_removal removal = {.lines = table_new()};
    for (size_t i = 0; file && i < names->count; i++) {
        char *name = text_lower(alloc_text(names->items[i]));
        removal.name = name;
        known_file_visit(file, name, LINE_PLAIN, SEARCH_FULL, note_line, &removal);
        free(name);
    }
    bool ok = file && (!table_count(removal.lines) || rewrite(path, &old, removal.lines, err));
    table_free(removal.lines, strlist_free_value);
    known_file_free(file);
    buffer_free(&old);
    close(fd);
    return ok;
}
