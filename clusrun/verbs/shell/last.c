#include "clusrun/verbs/shell/last.h"

#include "clusrun/run/which.h"
#include "clusrun/sink/odd.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_COMPARED = 1 << 20 /* bytes of a node's stdout, since they wait in a temporary file */
};

/* A command while it runs. */
struct watched_command {
    struct odd_finder *finder;
    size_t *sizes; /* by rank */
    bool has_run;
    struct error fault; /* why the finder has not got everything, or empty */
};

struct shell_last {
    struct watched_command watched;
    enum last_line line;
    char *run_id;       /* NULL before the first command */
    struct error fault; /* as above */
    struct strlist odd;
    struct error why_no_odd; /* or empty */
};

struct shell_last *shell_last_new(void)
{
    return alloc_zeroed(1, sizeof(struct shell_last));
}

void shell_last_free(struct shell_last *last)
{
    strlist_free(&last->odd);
    free(last->run_id);
    free(last);
}

static bool watch_output(void *self, const struct task *task, enum stream stream, const char *data,
                         size_t size, struct error *err)
{
    struct watched_command *watched = self;
    (void)err;
    if (stream != STREAM_OUT || *watched->fault.text)
        return true;
    watched->sizes[task->rank] += size;
    if (watched->sizes[task->rank] > MOST_COMPARED)
        error_set(&watched->fault, "%s printed more than 1 MiB", task->node->name);
    struct error fault = {0};
    for (size_t i = 0; i < ODD_SINK_COUNT && !*watched->fault.text; i++)
        if (!sink_output(odd_finder_sinks(watched->finder)[i], task, stream, data, size, &fault))
            watched->fault = fault;
    return true;
}

static bool watch_end(void *self, const struct task *task, const struct result *result,
                      struct error *err)
{
    struct watched_command *watched = self;
    struct error fault = {0};
    (void)err;
    watched->has_run = true;
    for (size_t i = 0; i < ODD_SINK_COUNT && !*watched->fault.text; i++)
        if (!sink_end(odd_finder_sinks(watched->finder)[i], task, result, &fault))
            watched->fault = fault;
    return true;
}

struct sink shell_last_watch(struct shell_last *last, const struct node *nodes, size_t count)
{
    static const struct sink_type type = {.output = watch_output, .end = watch_end};
    last->watched = (struct watched_command){.finder = odd_finder_new(nodes, count),
                                             .sizes = alloc_zeroed(count, sizeof(size_t))};
    return (struct sink){&type, &last->watched};
}

void shell_last_settle(struct shell_last *last, const char *run_id)
{
    struct watched_command *watched = &last->watched;
    if (watched->has_run) {
        last->line = LAST_LINE_COMMAND;
        alloc_replace(&last->run_id, alloc_text(run_id));
        last->fault = watched->fault;
        last->why_no_odd = (struct error){0};
        strlist_free(&last->odd);
        if (!*last->fault.text)
            (void)odd_finder_list(watched->finder, &last->odd, &last->why_no_odd);
    }
    odd_finder_free(watched->finder);
    free(watched->sizes);
    *watched = (struct watched_command){0};
}

void shell_last_note(struct shell_last *last, enum last_line line)
{
    last->line = line;
}

bool shell_last_exists(const struct shell_last *last)
{
    return last->line != LAST_LINE_NONE;
}

bool shell_last_add_nodes(const struct shell_last *last, const char *which, struct strlist *names,
                          struct error *err)
{
    if (last->line == LAST_LINE_NO_NODES)
        return which_check(which, err);
    if (last->line == LAST_LINE_CD)
        return error_set(err, "the last line was a cd; change the nodes before it, or after the "
                              "next command");
    bool is_odd = strcmp(which, "odd") == 0;
    if (is_odd && !*last->fault.text) {
        strlist_add_all(names, &last->odd);
        return !*last->why_no_odd.text || error_set(err, "%s", last->why_no_odd.text);
    }
    struct past_run *run = which_check(which, err) ? past_run_open(last->run_id, err) : NULL;
    bool ok = run != NULL;
    if (ok && is_odd && !past_run_manifest(run)->outputdir)
        ok = error_set(err, "%s; start the shell with --outputdir to compare that",
                       last->fault.text);
    ok = ok && which_add_nodes(run, which, names, err);
    past_run_free(run);
    return ok;
}
