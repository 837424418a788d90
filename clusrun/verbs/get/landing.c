#include "clusrun/verbs/get/landing.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/strlist.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LEVELS = 100 /* merging and removing hold descriptors open for each level */
};

struct landing {
    char *path;
    char *suffix; /* goes after a dot at the end of each name at the top; or NULL */
    char *stage;
    int sides[2];
    bool is_new;
};

/* The last component of a name, and the directory that holds it. */
struct path_end {
    int parent;
    char leaf[NAME_MAX + 1];
};

static int open_directory(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void close_if_open(int fd)
{
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
}

static bool open_sides(struct landing *landing, struct error *err)
{
    struct stat status;
    landing->is_new = mkdir(landing->path, ACCESSPERMS) == 0;
    if (!landing->is_new && errno != EEXIST)
        return error_system(err, errno, "cannot make its directory here");
    int kept = landing->sides[LANDING_KEPT] = open_directory(AT_FDCWD, landing->path);
    if (kept < 0 && lstat(landing->path, &status) == 0 && S_ISLNK(status.st_mode))
        return error_set(err, "%s is a symbolic link, and is not followed", landing->path);
    if (kept >= 0 && mkdirat(kept, landing->stage, S_IRWXU) == 0)
        landing->sides[LANDING_STAGED] = open_directory(kept, landing->stage);
    return landing->sides[LANDING_STAGED] >= 0 ||
           error_system(err, errno, "cannot write in its directory here");
}

struct landing *landing_open(const char *directory, const char *node, bool appends_node,
                             const char *stage, struct error *err)
{
    struct landing *landing = alloc_zeroed(1, sizeof *landing);
    *landing = (struct landing){.path = alloc_format("%s/%s", directory, appends_node ? "." : node),
                                .suffix = appends_node ? alloc_text(node) : NULL,
                                .stage = alloc_text(stage),
                                .sides = {-1, -1}};
    if (file_make_directories(directory, ACCESSPERMS, err) && open_sides(landing, err))
        return landing;
    landing_close(landing);
    return NULL;
}

/* A network share may skip names if the directory changes while it is read, so read all first. */
static bool list_names(int directory, struct strlist *names)
{
    struct dirent **items = NULL;
    int count = scandirat(directory, ".", &items, NULL, NULL);
    for (int i = 0; i < count; i++) {
        if (strcmp(items[i]->d_name, ".") != 0 && strcmp(items[i]->d_name, "..") != 0)
            strlist_add(names, items[i]->d_name);
        free(items[i]);
    }
    free(items);
    return count >= 0;
}

static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    struct strlist names = {0};
    int directory = open_directory(parent, name);
    if (directory >= 0 && list_names(directory, &names))
        for (size_t i = 0; i < names.count; i++)
            remove_tree(directory, names.items[i]);
    strlist_free(&names);
    close_if_open(directory);
    (void)unlinkat(parent, name, AT_REMOVEDIR);
}

void landing_close(struct landing *landing)
{
    if (!landing)
        return;
    close_if_open(landing->sides[LANDING_STAGED]);
    if (landing->sides[LANDING_STAGED] >= 0)
        remove_tree(landing->sides[LANDING_KEPT], landing->stage);
    close_if_open(landing->sides[LANDING_KEPT]);
    if (landing->is_new)
        (void)rmdir(landing->path);
    free(landing->path);
    free(landing->suffix);
    free(landing->stage);
    free(landing);
}

static bool split_name(const char *name, struct strlist *parts, struct error *err)
{
    strlist_split(parts, name, "/");
    if (name[0] == '/' || strlist_has(parts, ".."))
        return error_set(err, "the node sent the name %s, which leads out of its directory", name);
    if (parts->count > MOST_LEVELS)
        return error_set(err, "the node sent a name more than %d directories deep", MOST_LEVELS);
    return true;
}

static const char *without_dot(const char *name)
{
    while (text_starts_with(name, "./"))
        name += 2;
    return name;
}

static bool cannot_store(const char *name, struct error *err)
{
    int code = errno;
    if (code == EEXIST)
        return error_set(err, "the node sent two things named %s", without_dot(name));
    if (code == ENOTDIR || code == ELOOP)
        return error_set(err, "the node sent %s as if a link or a file were a directory",
                         without_dot(name));
    return error_system(err, code, "cannot store %s", without_dot(name));
}

static bool descend(struct path_end *end, const char *part, bool makes_parents)
{
    if (strlen(part) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (*end->leaf) {
        int next = open_directory(end->parent, end->leaf);
        if (next < 0 && errno == ENOENT && makes_parents &&
            mkdirat(end->parent, end->leaf, S_IRWXU) == 0)
            next = open_directory(end->parent, end->leaf);
        close_if_open(end->parent);
        end->parent = next;
    }
    memcpy(end->leaf, part, strlen(part) + 1);
    return end->parent >= 0;
}

/* Follows no link. The leaf is empty for the top itself. Close the parent, also after a failure. */
static bool resolve(const struct landing *landing, enum landing_side side, const char *name,
                    bool makes_parents, struct path_end *end, struct error *err)
{
    struct strlist parts = {0};
    end->leaf[0] = '\0';
    end->parent = fcntl(landing->sides[side], F_DUPFD_CLOEXEC, 0);
    bool ok = (end->parent >= 0 || cannot_store(name, err)) && split_name(name, &parts, err);
    for (size_t i = 0; ok && i < parts.count; i++) {
        char **part = &parts.items[i];
        if (strcmp(*part, ".") == 0)
            continue;
        if (landing->suffix && !*end->leaf)
            alloc_replace(part, alloc_format("%s.%s", *part, landing->suffix));
        ok = descend(end, *part, makes_parents) || cannot_store(name, err);
    }
    strlist_free(&parts);
    return ok;
}

static bool is_directory_at(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

bool landing_add_directory(struct landing *landing, const char *name, struct error *err)
{
    struct path_end end;
    bool ok =
        resolve(landing, LANDING_STAGED, name, true, &end, err) &&
        (!*end.leaf || mkdirat(end.parent, end.leaf, S_IRWXU) == 0 ||
         (errno == EEXIST && is_directory_at(end.parent, end.leaf)) || cannot_store(name, err));
    close_if_open(end.parent);
    return ok;
}

int landing_add_file(struct landing *landing, const char *name, struct error *err)
{
    struct path_end end;
    int fd = -1;
    if (resolve(landing, LANDING_STAGED, name, true, &end, err)) {
        fd = openat(end.parent, end.leaf, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
        if (fd < 0)
            cannot_store(name, err);
    }
    close_if_open(end.parent);
    return fd;
}

bool landing_add_symlink(struct landing *landing, const char *name, const char *target,
                         struct error *err)
{
    struct path_end end;
    bool ok = resolve(landing, LANDING_STAGED, name, true, &end, err) &&
              (symlinkat(target, end.parent, end.leaf) == 0 || cannot_store(name, err));
    close_if_open(end.parent);
    return ok;
}

bool landing_add_hard_link(struct landing *landing, const char *name, const char *original,
                           struct error *err)
{
    struct path_end from;
    struct path_end to = {.parent = -1};
    bool ok =
        resolve(landing, LANDING_STAGED, original, false, &from, err) &&
        resolve(landing, LANDING_STAGED, name, true, &to, err) &&
        (linkat(from.parent, from.leaf, to.parent, to.leaf, 0) == 0 || cannot_store(name, err));
    close_if_open(from.parent);
    close_if_open(to.parent);
    return ok;
}

/* Only in the stage, where nobody else can put a link in the file's place. */
static int open_unreadable(const struct path_end *end, mode_t mode)
{
    if (fchmodat(end->parent, end->leaf, S_IRUSR, 0) != 0)
        return -1;
    int fd = openat(end->parent, end->leaf, O_RDONLY | O_CLOEXEC);
    if (fchmodat(end->parent, end->leaf, mode & ALLPERMS, 0) == 0)
        return fd;
    close_if_open(fd);
    return -1;
}

int landing_find(struct landing *landing, enum landing_side side, const char *name,
                 bool is_directory)
{
    struct error ignored;
    struct path_end end;
    struct stat status;
    int fd = -1;
    if (resolve(landing, side, name, false, &end, &ignored) &&
        fstatat(end.parent, end.leaf, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (is_directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode))) {
        fd = openat(end.parent, end.leaf, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 && errno == EACCES && side == LANDING_STAGED)
            fd = open_unreadable(&end, status.st_mode);
    }
    close_if_open(end.parent);
    return fd;
}

/* Before anything is moved, so that a conflict leaves all the old files. */
static bool check_conflicts(int from, int to, struct error *err)
{
    struct strlist names = {0};
    bool ok = (to >= 0 && from >= 0 && list_names(from, &names)) ||
              error_system(err, errno, "cannot compare what has arrived with what is here");
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (!is_directory_at(to, name))
            continue;
        int source = open_directory(from, name);
        int target = open_directory(to, name);
        ok = is_directory_at(from, name)
                 ? check_conflicts(source, target, err)
                 : error_set(err, "cannot store %s: a directory here has that name", name);
        close_if_open(source);
        close_if_open(target);
    }
    strlist_free(&names);
    return ok;
}

static bool merge(int from, int to, struct error *err);

static bool merge_directory(int from, int to, const char *name, struct error *err)
{
    int source = open_directory(from, name);
    int target = source < 0 ? -1 : open_directory(to, name);
    struct stat status;
    /* An earlier copy may have left it read-only. It gets its mode again at the end. */
    if (target >= 0 && fstat(target, &status) == 0 && !(status.st_mode & S_IWUSR))
        (void)fchmod(target, (status.st_mode & ALLPERMS) | S_IWUSR);
    bool ok = target >= 0 ? merge(source, target, err) : cannot_store(name, err);
    close_if_open(source);
    close_if_open(target);
    return ok;
}

static bool move(int from, int to, const char *name, struct error *err)
{
    if (is_directory_at(from, name)) {
        if (is_directory_at(to, name))
            return merge_directory(from, to, name, err);
        (void)unlinkat(to, name, 0);
    }
    return renameat(from, name, to, name) == 0 || cannot_store(name, err);
}

static bool merge(int from, int to, struct error *err)
{
    struct strlist names = {0};
    bool ok = list_names(from, &names) || error_system(err, errno, "cannot list what has arrived");
    for (size_t i = 0; ok && i < names.count; i++)
        ok = move(from, to, names.items[i], err);
    strlist_free(&names);
    return ok;
}

bool landing_commit(struct landing *landing, struct error *err)
{
    landing->is_new = false;
    int staged = landing->sides[LANDING_STAGED];
    int kept = landing->sides[LANDING_KEPT];
    return check_conflicts(staged, kept, err) && merge(staged, kept, err);
}
