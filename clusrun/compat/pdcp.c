/* pdcp as `put`, and rpdcp as `get`. The nodes need neither program. */
#include "clusrun/compat/pdsh_launch.h"
#include "clusrun/compat/tool.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_reverse(const struct pdsh_call *call)
{
    return strcmp(call->tool, "rpdcp") == 0;
}

static bool is_remote(const struct pdsh_call *call, size_t index)
{
    return is_reverse(call) != (index + 1 == call->operands.count);
}

static bool check_local_path(const struct pdsh_call *call, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(err, errno, "%s", path);
    if (is_reverse(call))
        return S_ISDIR(status.st_mode) || error_set(err, "%s: it must be a directory", path);
    return !S_ISDIR(status.st_mode) || call->is_recursive ||
           error_set(err, "%s: use -r to copy directories", path);
}

/* pdcp would replace these, and here they would name another file. */
static bool check_remote_path(const char *path, struct error *err)
{
    return (!pdsh_has_placeholder(path) && !strpbrk(path, "$`\\\"'")) ||
           error_set(err,
                     "%s: a path on the nodes with %%h, %%n, %%u, a variable, a quote or a "
                     "backslash is not supported",
                     path);
}

static bool check(const struct pdsh_call *call, struct error *err)
{
    const struct strlist *paths = &call->operands;
    bool ok = paths->count >= 2 || error_set(err, "%s needs a source and a target", call->tool);
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = is_remote(call, i) ? check_remote_path(paths->items[i], err)
                                : check_local_path(call, paths->items[i], err);
    return ok;
}

static int work(struct pdsh_launch launch)
{
    const struct pdsh_call *call = launch.call;
    if (launch.is_local) {
        notice("%s does not support the rcmd type exec", call->tool);
        return PDSH_STATUS_ERROR;
    }
    launch.keeps_modes = !is_reverse(call) && !call->preserves;
    struct handover copy = {.verb = is_reverse(call) ? "get" : "put",
                            .appends_node = is_reverse(call)};
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *path = call->operands.items[i];
        if (is_remote(call, i))
            strlist_adopt(&copy.paths, pdsh_unescape(path));
        else if (!is_reverse(call) && text_ends_with(path, "/"))
            strlist_adopt(&copy.paths, alloc_format("%s.", path)); /* pdcp sends only its content */
        else
            strlist_add(&copy.paths, path);
    }
    int status = pdsh_launch(&launch, copy).status;
    strlist_free(&copy.paths);
    return status;
}

int pdcp_run(char **words)
{
    return pdsh_main(&(struct pdsh_tool){"pdcp", check, work}, words);
}

int rpdcp_run(char **words)
{
    return pdsh_main(&(struct pdsh_tool){"rpdcp", check, work}, words);
}
