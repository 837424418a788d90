#include "clusrun/verbs/put/tree.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/table.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The copy often belongs to root, so it keeps setuid and setgid only if they were root's here. */
static mode_t safe_mode(const struct stat *status)
{
    mode_t mode = status->st_mode;
    if (S_ISREG(mode) && status->st_uid != 0)
        mode &= ~(mode_t)S_ISUID;
    if (S_ISREG(mode) && status->st_gid != 0)
        mode &= ~(mode_t)S_ISGID;
    return mode;
}

static bool read_link(struct tree_entry *entry, struct error *err)
{
    char target[PATH_MAX];
    ssize_t length = readlink(entry->path, target, sizeof target);
    if (length < 0)
        return error_system(err, errno, "cannot read %s", entry->path);
    entry->link = alloc_bytes(target, (size_t)length);
    return true;
}

/* Takes over `path`. */
static bool add_entry(struct tree *tree, char *path, size_t parent, bool follows, struct error *err)
{
    APPEND(tree->entries, tree->count, tree->capacity,
           (struct tree_entry){.path = path, .name = basename(path), .parent = parent});
    struct tree_entry *entry = &tree->entries[tree->count - 1];
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return error_system(err, errno, "cannot read %s", path);
    entry->mode = safe_mode(&status);
    entry->modified = status.st_mtim;
    entry->changed = status.st_ctim;
    if (S_ISLNK(entry->mode))
        return read_link(entry, err);
    if (S_ISDIR(entry->mode))
        return true;
    if (!S_ISREG(entry->mode))
        return error_set(err, "cannot copy %s: it is a device, a pipe or a socket", path);
    entry->size = (uint64_t)status.st_size;
    tree->bytes += entry->size;
    tree->file_count++;
    return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ||
           error_system(err, errno, "cannot read %s", path);
}

static int is_not_dots(const struct dirent *item)
{
    return strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0;
}

static bool add_contents(struct tree *tree, const char *directory, size_t parent, struct error *err)
{
    struct dirent **items = NULL;
    int count = scandir(directory, &items, is_not_dots, alphasort);
    bool ok = count >= 0 || error_system(err, errno, "cannot read %s", directory);
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(tree, alloc_format("%s/%s", directory, items[i]->d_name), parent,
                             false, err);
        free(items[i]);
    }
    free(items);
    return ok;
}

static bool add_source(struct tree *tree, const char *source, bool is_alone, struct error *err)
{
    size_t length = strlen(source);
    struct stat status;
    if (stat(source, &status) != 0)
        return error_system(err, errno, "cannot read %s", source);
    while (length && source[length - 1] == '/')
        length--;
    char *path = alloc_bytes(source, length);
    const char *name = basename(path);
    if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return add_entry(tree, path, NO_PARENT, true, err);
    bool ok = is_alone ? add_entry(tree, alloc_format("%s/.", path), NO_PARENT, true, err)
                       : add_contents(tree, source, NO_PARENT, err);
    free(path);
    return ok;
}

static bool check_distinct(const struct tree *tree, struct error *err)
{
    struct table *names = table_new();
    bool ok = true;
    for (size_t i = 0; ok && i < tree->count; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        void **other = table_slot(names, entry->name, strlen(entry->name));
        if (*other)
            ok = error_set(err, "%s and %s would have the same name on the nodes", (char *)*other,
                           entry->path);
        *other = entry->path;
    }
    table_free(names, NULL);
    return ok;
}

bool tree_list(struct tree *tree, const struct strlist *sources, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < sources->count; i++)
        ok = add_source(tree, sources->items[i], sources->count == 1, err);
    tree->source_count = tree->count;
    ok = ok && check_distinct(tree, err);
    for (size_t i = 0; ok && i < tree->count; i++)
        if (S_ISDIR(tree->entries[i].mode))
            ok = add_contents(tree, tree->entries[i].path, i, err);
    return ok;
}

void tree_clear(struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->entries[i].path);
        free(tree->entries[i].link);
    }
    free(tree->entries);
    *tree = (struct tree){0};
}

void tree_fingerprint(const struct tree *tree, struct digest *digest)
{
    struct buffer text = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        buffer_format(&text, "%zu %o %s/%s%c", entry->parent, entry->mode, entry->name,
                      entry->link ? entry->link : "", '\0');
        if (S_ISREG(entry->mode))
            buffer_format(&text, "%" PRIu64 " %jd.%ld\n", entry->size,
                          (intmax_t)entry->changed.tv_sec, entry->changed.tv_nsec);
    }
    digest_bytes(text.data, text.size, digest);
    buffer_free(&text);
}

/* On a shared file system a node's copy may replace the source, and has no nanoseconds. */
bool entry_check(const struct tree_entry *entry, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(err, errno, "cannot read %s", entry->path);
    return (S_ISREG(status.st_mode) && (uint64_t)status.st_size == entry->size &&
            status.st_mtim.tv_sec == entry->modified.tv_sec &&
            (status.st_mtim.tv_nsec == entry->modified.tv_nsec || !status.st_mtim.tv_nsec)) ||
           error_set(err, "%s changed while it was being sent", entry->path);
}
