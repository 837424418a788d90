#include "clusrun/run/dry_run.h"

#include "clusrun/model/json.h"
#include "clusrun/run/order.h"
#include "clusrun/run/preview.h"
#include "clusrun/run/preview_steps.h"
#include "clusrun/run/state.h"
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

static json_t *describe_node(const struct run *run, size_t rank, const char *route)
{
    char *sweep = sweep_text(&run->round.sweep);
    json_t *object = json_object();
    json_put_text(object, "node", run->targets.nodes[rank].name);
    json_put_text(object, "route", route);
    json_put_text(object, "command", run->action.command.text);
    json_put(object, "sudo", json_boolean(run->action.command.sudo));
    if (run->action.command.sudo_user)
        json_put_text(object, "sudo_user", run->action.command.sudo_user);
    json_put_text(object, "workdir", run->action.command.workdir);
    json_put_text(object, "outputdir", run->directory);
    json_put_text(object, "sweep", sweep);
    if (options_has(run->options, OPTION_LOCAL))
        json_put(object, "local", json_true());
    preview_steps_json(object, run, rank);
    free(sweep);
    return object;
}

static bool print_nodes(const struct run *run, bool as_json, const struct forecast *forecast,
                        struct error *err)
{
    for (size_t rank = 0; rank < run->targets.count && !ferror(stdout); rank++) {
        if (!run->wanted[rank])
            continue;
        char *route = engine_describe(run->engine, rank, err);
        if (!route)
            return error_wrap(err, "%s", run->targets.nodes[rank].name);
        if (as_json) {
            json_t *object = describe_node(run, rank, route);
            order_put_json(object, &run->targets, &run->round, forecast, rank);
            dry_run_print_json(object);
        } else {
            print_route(run->targets.nodes[rank].name, route);
        }
        free(route);
    }
    return true;
}

bool run_show_plan(struct run *run, struct error *err)
{
    bool as_json = dry_run_wants_json(run->options, OPTION_FORMAT);
    struct forecast forecast = {0};
    if (!as_json) {
        struct buffer plan = {0};
        preview_run(&plan, run);
        print_line(&plan);
    } else if (!run->round.sweep.count) {
        forecast = forecast_make(&run->targets, &run->round);
    }
    bool ok = print_nodes(run, as_json, &forecast, err);
    forecast_release(&forecast);
    return ok;
}
