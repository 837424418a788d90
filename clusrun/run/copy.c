#include "clusrun/run/copy.h"

#include "clusrun/run/run.h"
#include "common/alloc.h"

bool copy_check_paths(const struct strlist *paths, const struct verb *verb, struct error *err)
{
    if (paths->count < 2)
        return error_set(err, "%s needs a source and a target; usage: clusrun %s %s", verb->name,
                         verb->name, verb->usage);
    return !strlist_has(paths, "") ||
           error_set(err, "one of the paths is empty; is a shell variable not set?");
}

bool copy_check_remote_path(const char *path, struct error *err)
{
    return path[0] != '~' || !path[1] || path[1] == '/' ||
           error_set(err,
                     "%s: write another user's home directory in full, or put ./ before a "
                     "name that begins with ~",
                     path);
}

char *copy_local_path(const char *cwd, const char *path)
{
    return cwd && *path != '/' ? alloc_format("%s/%s", cwd, path) : alloc_text(path);
}

/* Where files n1 and n2 exist, the shell makes `-w n1 n2 FILE` of `-w n[1-2] FILE`. */
static bool check_first_path(const struct invocation *call, const struct selection *selection,
                             struct error *err)
{
    const char *first = call->arguments.items[0];
    return call->after_dashes || call->arguments.count == 2 || !selection_knows(selection, first) ||
           error_set(err,
                     "the first path, '%s', is a node's name; join nodes with commas and quote the "
                     "set ('n[1-2]'), or put -- before the paths if it is right",
                     first);
}

int copy_run(const struct invocation *call, struct error *err)
{
    return copy_check_paths(&call->arguments, call->verb, err)
               ? run_recorded(call, check_first_path, err)
               : STATUS_BAD_INPUT;
}
