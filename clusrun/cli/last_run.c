#include "clusrun/cli/last_run.h"

#include "clusrun/cli/settings.h"
#include "clusrun/cli/verb.h"
#include "clusrun/record/run.h"

#include <string.h>
#include <strings.h>

#define PREFIX "last:"

/* In another cluster, or behind another jump host, the same names are other machines. */
static bool check_same_place(const struct invocation *call, const struct job *last,
                             enum option_id id, struct error *err)
{
    const char *then = settings_find(last, id);
    const char *now = options_text(call->options, id);
    if (call->verb->bit == FOR_NODES || strcasecmp(then ? then : "", now ? now : "") == 0)
        return true;
    return error_set(err,
                     "the last run had %s--%s%s%s, so its names may mean other nodes; give the "
                     "same, or take the names from 'clusrun nodes'",
                     then ? "" : "no ", option_spec(id)->name, then ? " " : "", then ? then : "");
}

static bool add_nodes(const struct invocation *call, const struct run *run, bool wants_ok,
                      struct strlist *out, struct error *err)
{
    const struct job *last = run_job(run);
    if (run_in_progress(run))
        return error_set(err, "the last run, %s, has not ended yet", last->run_id);
    if (!check_same_place(call, last, OPTION_CLUSTER, err) ||
        !check_same_place(call, last, OPTION_JUMP, err))
        return false;
    for (size_t rank = 0; rank < last->node_count; rank++)
        if ((tally_result(run_tally(run), rank)->state == STATE_OK) == wants_ok)
            strlist_add(out, last->nodes[rank].name);
    return true;
}

enum lookup last_run_group(void *context, const char *name, struct strlist *out, struct error *err)
{
    if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0)
        return LOOKUP_UNKNOWN;
    bool wants_ok = strcasecmp(name, PREFIX "ok") == 0;
    if (!wants_ok && strcasecmp(name, PREFIX "failed") != 0) {
        error_set(err, "there is no @%s, only @last:ok and @last:failed", name);
        return LOOKUP_FAILED;
    }

    struct run *run = run_open(NULL, err);
    bool ok = run && add_nodes(context, run, wants_ok, out, err);
    run_free(run);
    if (!ok)
        error_wrap(err, "@%s", name);
    return ok ? LOOKUP_FOUND : LOOKUP_FAILED;
}
