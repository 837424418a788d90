#include "clusrun/cli/verb.h"
#include "clusrun/config/config.h"
#include "clusrun/model/json.h"
#include "clusrun/model/summary.h"
#include "clusrun/record/history.h"
#include "clusrun/record/past_run.h"
#include "clusrun/record/series.h"
#include "clusrun/run/select.h"
#include "common/columns.h"
#include "common/notice.h"
#include "common/visible.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    DEFAULT_LIMIT = 20,
    DEFAULT_CHECKS = 3, /* of one name: cron may record so many that no other run would show */
    COLUMNS = 4,
    PAGE_ROWS = DEFAULT_LIMIT + 1 /* the default listing, with its headings, is one page */
};

/* Rows wait here until the width of their results is known. */
struct history_page {
    struct strlist cells;
    int widths[COLUMNS];
};

static void add_row(struct history_page *page, const char *run_id, const char *started,
                    const char *result, const char *command)
{
    struct buffer shown = {0};
    visible_text(&shown, command);
    strlist_add(&page->cells, run_id);
    strlist_add(&page->cells, started);
    strlist_add(&page->cells, result);
    strlist_adopt(&page->cells, buffer_take(&shown));
    if (page->cells.count / COLUMNS == PAGE_ROWS)
        columns_write(stdout, &page->cells, page->widths, COLUMNS);
}

static void add_run(struct history_page *page, const struct past_run *run)
{
    char started[32] = "";
    struct tm parts;
    time_t seconds = past_run_origin(run)->started / 1000;
    if (localtime_r(&seconds, &parts))
        (void)strftime(started, sizeof started, "%Y-%m-%d %H:%M", &parts);

    struct buffer result = {0};
    if (past_run_in_progress(run))
        buffer_add_text(&result, "in progress: ");
    summary_add_counts(&result, past_run_tally(run));
    const struct manifest *manifest = past_run_manifest(run);
    struct buffer command = {0};
    if (manifest->name)
        buffer_format(&command, "[%s] ", manifest->name);
    buffer_add_text(&command, manifest->title);
    if (manifest->note)
        buffer_format(&command, "  # %s", manifest->note);
    add_row(page, manifest->run_id, started, buffer_text(&result), buffer_text(&command));
    buffer_free(&command);
    buffer_free(&result);
}

static void print_object(const struct past_run *run)
{
    const struct manifest *manifest = past_run_manifest(run);
    json_t *states = json_object();
    for (enum state state = 0; state < STATE_COUNT; state++)
        json_put(states, state_name(state),
                 json_integer((json_int_t)tally_count(past_run_tally(run), state)));

    json_t *object = json_object();
    json_put_text(object, "run", manifest->run_id);
    json_put_text(object, "name", manifest->name);
    json_put_text(object, "note", manifest->note);
    json_put_time(object, "started", past_run_origin(run)->started);
    json_put_text(object, "user", past_run_origin(run)->user);
    json_put_text(object, "person", past_run_origin(run)->person);
    json_put_text(object, "host", past_run_origin(run)->host);
    json_put_text(object, "command", manifest->title);
    json_put_text(object, "outputdir", manifest->outputdir);
    json_put(object, "nodes", json_integer((json_int_t)manifest->node_count));
    if (manifest->sweep.count)
        json_put(object, "steps", json_integer((json_int_t)manifest->sweep.count));
    json_put(object, "states", states);
    json_put(object, "in_progress", json_boolean(past_run_in_progress(run)));
    struct buffer line = {0};
    json_write(&line, object, JSON_ENSURE_ASCII);
    (void)puts(buffer_text(&line));
    buffer_free(&line);
}

static bool has_node(const struct nodeset *nodes, const struct node *node)
{
    return nodeset_has(nodes, node->name) || (node->host && nodeset_has(nodes, node->host));
}

/* A node that was skipped was not touched. A job touches all the nodes that it holds. */
static bool has_touched(const struct past_run *run, const struct nodeset *nodes)
{
    const struct manifest *manifest = past_run_manifest(run);
    bool has_tried = false;
    for (size_t rank = 0; rank < manifest->node_count; rank++) {
        if (tally_result(past_run_tally(run), rank)->state == STATE_SKIPPED)
            continue;
        if (has_node(nodes, &manifest->nodes[rank]))
            return true;
        has_tried = true;
    }
    for (size_t i = 0; has_tried && i < manifest->held.count; i++)
        if (has_node(nodes, &manifest->held.shares[i].node))
            return true;
    return false;
}

/* Groups are those of the inventory that `clusrun nodes` would read. */
static struct nodeset *read_nodes(const struct invocation *call, struct error *err)
{
    struct invocation listing = {
        .verbs = call->verbs, .verb = verb_find(call->verbs, "nodes"), .options = options_new()};
    options_copy(listing.options, call->options, OPTION_CONFIG);
    const struct strlist *sets = options_list(call->options, OPTION_HISTORY_NODES);
    struct nodeset *nodes = config_apply(&listing, err)
                                ? select_names(&listing, NULL, sets, &(struct strlist){0}, err)
                                : NULL;
    config_free(listing.config);
    options_free(listing.options);
    return nodes;
}

/* One damaged record must not hide the others. One with no run.json yet is no run at all. */
static bool list_run(struct history_page *page, const char *run_id, const struct nodeset *nodes,
                     bool as_json)
{
    struct error fault;
    struct past_run *run = past_run_open_in_history(run_id, &fault);
    if (!run) {
        if (fault.code != ENOENT)
            notice("%s", fault.text);
        return false;
    }
    bool is_listed = !nodes || has_touched(run, nodes);
    if (is_listed && as_json)
        print_object(run);
    else if (is_listed)
        add_run(page, run);
    past_run_free(run);
    return is_listed;
}

static int history(const struct invocation *call, struct error *err)
{
    const char *format = options_text(call->options, OPTION_HISTORY_FORMAT);
    bool as_json = format && strcmp(format, "json") == 0;
    uint64_t limit = options_number(call->options, OPTION_HISTORY_LIMIT, DEFAULT_LIMIT);
    struct strlist ids = {0};
    bool is_narrowed = options_has(call->options, OPTION_HISTORY_NODES);
    struct nodeset *nodes = is_narrowed ? read_nodes(call, err) : NULL;
    if ((is_narrowed && !nodes) || !history_list(&ids, err)) {
        nodeset_free(nodes);
        return STATUS_BAD_INPUT;
    }

    size_t older =
        options_has(call->options, OPTION_HISTORY_LIMIT) ? 0 : series_thin(&ids, DEFAULT_CHECKS);
    struct history_page page = {.widths = {24, 16}}; /* an id and a time */
    if (ids.count && !as_json)
        add_row(&page, "RUN", "STARTED", "RESULT", "COMMAND");
    size_t next = 0;
    for (uint64_t shown = 0; next < ids.count && (!limit || shown < limit) && !ferror(stdout);)
        shown += list_run(&page, ids.items[next++], nodes, as_json);

    columns_write(stdout, &page.cells, page.widths, COLUMNS);
    (void)fflush(stdout);
    if (next < ids.count && !ferror(stdout) && !options_has(call->options, OPTION_HISTORY_LIMIT))
        notice(nodes ? "%zu more in the history were not searched: --limit 0 searches all"
                     : "%zu more in the history: --limit 0 lists all",
               ids.count - next);
    if (older && !ferror(stdout))
        notice("%zu older check%s left out: --limit 0 lists all", older,
               older == 1 ? " is" : "s are");
    nodeset_free(nodes);
    strlist_free(&ids);
    return STATUS_OK;
}

const struct verb history_verb = {
    .name = "history",
    .option_sets = FOR_HISTORY,
    .summary = "list your earlier runs",
    .usage = "[options]",
    .description = "Lists your runs of the last 90 days, newest first. `report` and `resume` take\n"
                   "the ids in the first column, and the names in brackets before the commands.\n",
    .examples = "  clusrun history\n"
                "  clusrun history --limit 1 --format json\n",
    .ignores_defaults = true,
    .run = history,
};
