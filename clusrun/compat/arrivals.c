#include "clusrun/compat/arrivals.h"

#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "clusrun/verbs/get/landing.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct arrivals {
    char *directory;
    char *hidden;            /* the name of the directory that `get` fills */
    char *path;              /* to that */
    struct landing *landing; /* whose stage it is, so that closing removes it */
};

struct arrivals *arrivals_open(const char *directory, struct error *err)
{
    struct arrivals *arrivals = alloc_zeroed(1, sizeof *arrivals);
    char *unique = run_id_new();
    arrivals->directory = alloc_text(directory);
    arrivals->hidden = alloc_format(".clusrun-%s", unique);
    arrivals->path = alloc_format("%s/%s", directory, arrivals->hidden);
    free(unique);
    if (strstr(directory, "{run}") || strstr(directory, "{date}"))
        error_set(err, "{run} and {date} are not supported in its name");
    else
        arrivals->landing = landing_open(directory, ".", arrivals->hidden, err);
    if (arrivals->landing)
        return arrivals;
    error_wrap(err, "%s", directory);
    arrivals_close(arrivals);
    return NULL;
}

void arrivals_close(struct arrivals *arrivals)
{
    if (!arrivals)
        return;
    landing_close(arrivals->landing);
    free(arrivals->directory);
    free(arrivals->hidden);
    free(arrivals->path);
    free(arrivals);
}

const char *arrivals_path(const struct arrivals *arrivals)
{
    return arrivals->path;
}

static bool move_entry(const char *folder, const char *name, const char *stage, const char *node,
                       struct error *err)
{
    char *from = alloc_format("%s/%s", folder, name);
    char *to = alloc_format("%s/%s.%s", stage, name, node);
    struct stat status;
    /* Only root may move a directory that is read-only. */
    if (lstat(from, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & S_IWUSR))
        (void)chmod(from, (status.st_mode & ALLPERMS) | S_IWUSR);
    bool ok = rename(from, to) == 0 || error_system(err, errno, "cannot store %s.%s", name, node);
    free(from);
    free(to);
    return ok;
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Goes through a landing, which merges into directories of an earlier copy and follows no link. */
static bool deliver_node(const struct arrivals *arrivals, const char *folder, const char *node,
                         struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_not_dots, NULL);
    if (count < 0)
        return errno == ENOENT || error_system(err, errno, "cannot list what has arrived");
    char *stage = alloc_format("%s.named", arrivals->hidden);
    char *stage_path = alloc_format("%s/%s", arrivals->directory, stage);
    struct landing *landing = landing_open(arrivals->directory, ".", stage, err);
    bool ok = landing != NULL;
    for (int i = 0; i < count; i++) {
        ok = ok && move_entry(folder, entries[i]->d_name, stage_path, node, err);
        free(entries[i]);
    }
    ok = ok && landing_commit(landing, err);
    landing_close(landing);
    free(entries);
    free(stage_path);
    free(stage);
    return ok;
}

bool arrivals_deliver(struct arrivals *arrivals, const struct tally *tally)
{
    struct strlist folders = names_of_nodes(tally_node(tally, 0), tally_size(tally));
    bool ok = true;
    for (size_t rank = 0; rank < folders.count; rank++) {
        const char *node = tally_node(tally, rank)->name;
        char *folder = alloc_format("%s/%s", arrivals->path, folders.items[rank]);
        struct error err;
        if (!deliver_node(arrivals, folder, node, &err)) {
            notice("%s: %s", node, err.text);
            ok = false;
        }
        free(folder);
    }
    strlist_free(&folders);
    return ok;
}
