#include "clusrun/cli/dry_run.h"

#include "clusrun/cli/preview.h"
#include "clusrun/model/json.h"
#include "common/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool dry_run_wants_json(const struct options *options, enum option_id format)
{
    return options_is_typed(options, format) && strcmp(options_text(options, format), "json") == 0;
}

static void print_line(struct buffer *line)
{
    (void)puts(buffer_text(line));
    buffer_free(line);
}

void dry_run_print_json(json_t *object)
{
    struct buffer line = {0};
    json_put(object, "dry_run", json_true());
    json_write(&line, object, JSON_ENSURE_ASCII);
    print_line(&line);
}

static void print_route(const char *node, const char *route)
{
    struct buffer line = {0};
    visible_text(&line, node);
    buffer_add_text(&line, ": ");
    visible_text(&line, route);
    print_line(&line);
}

/* Of the node that is the `place`th to start: 0 for a canary. A sweep's batches are of steps. */
static json_t *batch_of(const struct job *job, size_t place, size_t batch_size)
{
    size_t canary = job->rollout.canary;
    if (job->sweep.count)
        return json_null();
    if (place < canary)
        return json_integer(0);
    return json_integer(batch_size ? (json_int_t)(1 + (place - canary) / batch_size) : 1);
}

static json_t *describe_node(const struct job *job, size_t rank, const char *route,
                             const char *directory)
{
    char *sweep = job->sweep.count ? sweep_text(&job->sweep) : NULL;
    json_t *object = json_object();
    json_put_text(object, "node", job->nodes[rank].name);
    json_put_text(object, "route", route);
    json_put_text(object, "command", job->command.text);
    json_put(object, "sudo", json_boolean(job->command.sudo));
    json_put_text(object, "workdir", job->command.workdir);
    json_put_text(object, "outputdir", directory);
    json_put_text(object, "sweep", sweep);
    free(sweep);
    return object;
}

bool dry_run_show(const struct options *options, const struct job *job, struct engine *engine,
                  const char *directory, struct error *err)
{
    bool as_json = dry_run_wants_json(options, OPTION_FORMAT);
    size_t batch_size = preview_batch_size(&job->rollout, preview_node_count(job));
    if (!as_json) {
        struct buffer plan = {0};
        preview_job(&plan, job, directory);
        print_line(&plan);
    }
    for (size_t rank = 0, place = 0; rank < job->node_count && !ferror(stdout); rank++) {
        if (job->wanted && !job->wanted[rank])
            continue;
        char *route = engine_describe(engine, rank, err);
        if (!route)
            return error_wrap(err, "%s", job->nodes[rank].name);
        if (as_json) {
            json_t *object = describe_node(job, rank, route, directory);
            json_put(object, "batch", batch_of(job, place++, batch_size));
            dry_run_print_json(object);
        } else {
            print_route(job->nodes[rank].name, route);
        }
        free(route);
    }
    return true;
}
