#include "clusrun/cli/verb.h"
#include "clusrun/model/json.h"
#include "clusrun/transport/kept/query.h"
#include "common/alloc.h"
#include "common/columns.h"
#include "common/notice.h"
#include "common/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS = 5
};

static const char *text_of(const json_t *connection, const char *key)
{
    const char *text = json_string_value(json_object_get(connection, key));
    return text ? text : "";
}

static bool is_in_use(const json_t *connection)
{
    return json_is_true(json_object_get(connection, "in_use"));
}

static int compare_nodes(const void *one, const void *other)
{
    return strverscmp(text_of(*(json_t *const *)one, "node"),
                      text_of(*(json_t *const *)other, "node"));
}

static void add_row(struct strlist *cells, const json_t *connection)
{
    static const char *const texts[] = {"node", "login", "transport"};
    static const char *const times[] = {"idle", "closes_in"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer shown = {0};
        visible_text(&shown, text_of(connection, texts[i]));
        strlist_adopt(cells, buffer_take(&shown));
    }
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        long long seconds = json_integer_value(json_object_get(connection, times[i]));
        strlist_adopt(cells, is_in_use(connection) ? alloc_text(i ? "-" : "in use")
                                                   : alloc_format("%llds", seconds));
    }
}

static void print_object(json_t *connection)
{
    struct buffer line = {0};
    json_write(&line, json_incref(connection), JSON_ENSURE_ASCII);
    (void)puts(buffer_text(&line));
    buffer_free(&line);
}

static void list(const json_t *listing, bool as_json)
{
    size_t count = json_array_size(listing);
    json_t **sorted = (json_t **)alloc_zeroed(count + 1, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(listing, i);
    qsort((void *)sorted, count, sizeof(void *), compare_nodes);

    struct strlist cells = {0};
    if (count && !as_json)
        strlist_split(&cells, "NODE,LOGIN,TRANSPORT,IDLE,CLOSES IN", ",");
    for (size_t i = 0; i < count; i++) {
        if (as_json)
            print_object(sorted[i]);
        else
            add_row(&cells, sorted[i]);
    }
    columns_write(stdout, &cells, (int[COLUMNS]){0}, COLUMNS);
    free((void *)sorted);
}

static void tell_closed(const json_t *listing)
{
    size_t in_use = 0;
    for (size_t i = 0; i < json_array_size(listing); i++)
        in_use += is_in_use(json_array_get(listing, i));
    size_t closed = json_array_size(listing) - in_use;
    const char *plural = closed == 1 ? "" : "s";
    if (in_use)
        notice("closed %zu connection%s; %zu in use will close as their calls end", closed, plural,
               in_use);
    else
        notice("closed %zu connection%s", closed, plural);
}

static int connections(const struct invocation *call, struct error *err)
{
    const char *format = options_text(call->options, OPTION_CONNECTIONS_FORMAT);
    bool closes = options_has(call->options, OPTION_CLOSE);
    json_t *listing = keeper_query(closes, err);
    if (!listing)
        return STATUS_NODES_FAILED;
    if (!closes || format)
        list(listing, format && strcmp(format, "json") == 0);
    if (closes)
        tell_closed(listing);
    json_decref(listing);
    return STATUS_OK;
}

const struct verb connections_verb = {
    .name = "connections",
    .option_sets = FOR_CONNECTIONS,
    .summary = "list or close the connections that --keep left open",
    .usage = "[options]",
    .description = "Lists the connections that --keep has left open for your later calls.\n",
    .examples = "  clusrun connections\n"
                "  clusrun connections --close\n",
    .ignores_defaults = true,
    .run = connections,
};
