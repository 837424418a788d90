#include "common/trust.h"

#include "common/alloc.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ENTRY_SIZE = 16384,
    LINK_LIMIT = 40
};

/* Debian's ssh allows such a group to write, since its users' umask is often 002. */
static bool is_own_group(gid_t id)
{
    char scratch[2][ENTRY_SIZE];
    struct passwd user_entry;
    struct passwd *user = NULL;
    struct group group_entry;
    struct group *group = NULL;
    (void)getpwuid_r(getuid(), &user_entry, scratch[0], ENTRY_SIZE, &user);
    (void)getgrgid_r(id, &group_entry, scratch[1], ENTRY_SIZE, &group);
    if (!user || !group || id != getgid() || strcmp(group->gr_name, user->pw_name) != 0)
        return false;
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, user->pw_name) != 0)
            return false;
    return true;
}

static bool check_status(const char *path, const struct stat *status, struct error *err)
{
    if (S_ISCHR(status->st_mode))
        return true;
    if (status->st_uid != 0 && status->st_uid != getuid())
        return error_set(err, "%s belongs to another user; it must be yours or root's", path);
    /* In a folder like /tmp, nobody can replace what another owns. */
    if (S_ISLNK(status->st_mode) || (S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX))
        return true;
    if (status->st_mode & S_IWOTH || (status->st_mode & S_IWGRP && !is_own_group(status->st_gid)))
        return error_set(err, "others may write to %s; mend that with chmod go-w", path);
    return true;
}

bool trust_check_file(const char *path, struct error *err)
{
    struct stat status;
    return stat(path, &status) != 0 || check_status(path, &status, err);
}

/* `path` is absolute. Each of its beginnings is judged, and where one is a link, its target too. */
static bool check_way(const char *path, unsigned *links, struct error *err)
{
    bool ok = true;
    for (size_t start = 0, end = 0; ok && path[end];) {
        start = end + strspn(path + end, "/");
        end = start + strcspn(path + start, "/");
        char *part = alloc_bytes(path, end);
        struct stat status;
        ok = lstat(part, &status) != 0 || check_status(part, &status, err);
        char target[PATH_MAX] = "";
        if (ok && readlink(part, target, sizeof target - 1) > 0) {
            char *whole = alloc_format("%.*s%s", *target == '/' ? 0 : (int)start, path, target);
            ok = ++*links > LINK_LIMIT ? error_set(err, "%s has too many links on its way", part)
                                       : check_way(whole, links, err);
            free(whole);
        }
        free(part);
    }
    return ok;
}

bool trust_check_path(const char *path, struct error *err)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    if (*path != '/' && !here)
        return error_set(err, "cannot tell who may write to %s; give its whole path", path);
    char *whole = here ? alloc_format("%s/%s", here, path) : alloc_text(path);
    bool ok = check_way(whole, &(unsigned){0}, err);
    free(whole);
    free(here);
    return ok;
}

bool trust_peer_is_us(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}
