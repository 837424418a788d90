#include "clusrun/record/location.h"

#include "clusrun/record/run_id.h"
#include "common/alloc.h"
#include "common/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A share's name, or a path in it, split into `host` and `share/dir`. */
struct network_path {
    char *host;
    const char *path;
};

/* Reads \\host\share, //host/share and NFS's host:/share. Free `host`. */
static struct network_path share_of(const char *text)
{
    char *copy = alloc_text(text + strspn(text, "/\\"));
    for (char *backslash = strchr(copy, '\\'); backslash; backslash = strchr(backslash, '\\'))
        *backslash = '/';
    for (size_t end = strlen(copy); end && copy[end - 1] == '/'; end--)
        copy[end - 1] = '\0';
    char *slash = strchr(copy, '/');
    if (!slash)
        return (struct network_path){copy, ""};
    *slash = '\0';
    if (slash[-1] == ':')
        slash[-1] = '\0';
    return (struct network_path){copy, slash + 1};
}

/* How well a mount fits: 0 not at all; a deeper one, then an exact host name, fit better. */
static size_t fit_of(const struct network_path *wanted, const struct network_path *mounted)
{
    size_t host_length = strlen(wanted->host);
    size_t depth = strlen(mounted->path);
    if (strncasecmp(wanted->host, mounted->host, host_length) != 0 || !depth ||
        strncasecmp(wanted->path, mounted->path, depth) != 0 ||
        (wanted->path[depth] && wanted->path[depth] != '/'))
        return 0;
    if (!mounted->host[host_length])
        return 2 * depth + 1;
    return mounted->host[host_length] == '.' && !strchr(wanted->host, '.') ? 2 * depth : 0;
}

static char *find_mount(FILE *table, const struct network_path *wanted)
{
    char *path = NULL;
    size_t best = 1;
    char scratch[3 * PATH_MAX];
    struct mntent mount;
    while (getmntent_r(table, &mount, scratch, sizeof scratch)) {
        const char *source = mount.mnt_fsname;
        if (strspn(source, "/\\") != 2 && !strstr(source, ":/"))
            continue;
        struct network_path mounted = share_of(source);
        size_t fit = fit_of(wanted, &mounted);
        if (fit > best) {
            best = fit;
            alloc_replace(&path,
                          alloc_format("%s%s", mount.mnt_dir, wanted->path + strlen(mounted.path)));
        }
        free(mounted.host);
    }
    return path;
}

char *location_of_share(const char *given, const char *mount_table, struct error *err)
{
    if (given[0] != '\\')
        return alloc_text(given);

    char *path = NULL;
    struct network_path wanted = share_of(given);
    FILE *table = *wanted.path ? setmntent(mount_table, "re") : NULL;
    if (table) {
        path = find_mount(table, &wanted);
        endmntent(table);
        if (!path)
            error_set(err, "the share of %s is not mounted here: mount //%s/%.*s, or give a path",
                      given, wanted.host, (int)strcspn(wanted.path, "/"), wanted.path);
    } else if (*wanted.path) {
        error_system(err, errno, "cannot look %s up in %s", given, mount_table);
    } else {
        error_set(err,
                  "%s names no share: write '\\\\host\\share\\dir' in single quotes, or the shell "
                  "removes the backslashes",
                  given);
    }
    free(wanted.host);
    return path;
}

/* To the millisecond, since each run is to get a directory of its own. */
static void add_date(struct buffer *path, int64_t wall_ms)
{
    char text[32];
    struct tm parts;
    time_t seconds = wall_ms / 1000;
    MUST(!localtime_r(&seconds, &parts) || !strftime(text, sizeof text, "%Y-%m-%d_%H%M%S", &parts));
    buffer_format(path, "%s.%03d", text, (int)(wall_ms % 1000));
}

/* The length of a `{word}` at `text`, or 0. */
static size_t placeholder_length(const char *text)
{
    size_t length = 1;
    while (text[0] == '{' && isalpha((unsigned char)text[length]))
        length++;
    return length > 1 && text[length] == '}' ? length + 1 : 0;
}

/* Returns the first `{word}` that it does not know and has left as it is, or NULL. */
static const char *fill_in(struct buffer *path, const char *given, const char *run_id,
                           unsigned later_ms)
{
    const char *unknown = NULL;
    for (const char *at = given; *at;) {
        size_t length = placeholder_length(at);
        if (!length) {
            buffer_add_byte(path, *at++);
        } else if (strncmp(at, "{run}", length) == 0) {
            buffer_add_text(path, run_id);
        } else if (strncmp(at, "{date}", length) == 0) {
            add_date(path, run_id_time(run_id) + later_ms);
        } else {
            buffer_add(path, at, length);
            unknown = unknown ? unknown : at;
        }
        at += length;
    }
    return unknown;
}

char *location_fill(const char *given, const char *run_id)
{
    struct buffer path = {0};
    (void)fill_in(&path, given, run_id, 0);
    return buffer_take(&path);
}

static bool check_spelling(const char *given, struct error *err)
{
    if (!*given)
        return error_set(err, "the output directory is empty: give a path");
    if (isalpha((unsigned char)given[0]) && given[1] == ':' && given[2] == '\\')
        return error_set(err, "%s is on a Windows drive: give a path on this machine", given);
    return true;
}

char *location_resolve(const char *given, const char *run_id, struct error *err)
{
    return location_resolve_later(given, run_id, 0, err);
}

char *location_resolve_later(const char *given, const char *run_id, unsigned later_ms,
                             struct error *err)
{
    if (!check_spelling(given, err))
        return NULL;

    /* A shell leaves the tilde of /outputdir:~/logs and --outputdir=~/logs alone. */
    struct buffer path = {0};
    const char *home = getenv("HOME");
    if (home && *home && given[0] == '~' && (!given[1] || given[1] == '/')) {
        buffer_add_text(&path, home);
        given++;
    }
    const char *unknown = fill_in(&path, given, run_id, later_ms);
    if (unknown)
        error_set(err, "unknown %.*s in the output directory: use {run} or {date}",
                  (int)placeholder_length(unknown), unknown);
    char *resolved =
        unknown ? NULL : location_of_share(buffer_text(&path), LOCATION_MOUNT_TABLE, err);
    buffer_free(&path);
    return resolved;
}
