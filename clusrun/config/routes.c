#include "clusrun/config/routes.h"

#include "clusrun/model/allocation.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

static bool read_pair(struct route *route, const char *key, const struct yaml_item *value,
                      struct error *err)
{
    bool is_least = fnmatch("min[-_]slots", key, FNM_CASEFOLD) == 0;
    bool is_most = fnmatch("max[-_]slots", key, FNM_CASEFOLD) == 0;
    uint64_t *bound = is_least ? &route->least : &route->most;
    if (!is_least && !is_most && fnmatch("nodes", key, FNM_CASEFOLD) != 0)
        return error_set(err, "unknown key; a route has min_slots, max_slots and nodes");
    if (is_least || is_most ? *bound != 0 : route->nodes != NULL)
        return error_set(err, "this key is given twice");
    if (is_least || is_most)
        return number_parse(value->text, 1, ALLOCATION_LIMIT, bound, err);
    route->nodes = alloc_text(value->text);
    return (value->kind == YAML_TEXT && !text_is_blank(value->text)) ||
           error_set(err, "expected a node set, in quotes");
}

static bool read_route(struct route *route, const struct yaml_item *map, struct error *err)
{
    for (size_t i = 0; map->kind == YAML_MAP && i < map->count; i++)
        if (!read_pair(route, map->keys[i]->text, map->items[i], err))
            return error_wrap(err, "%s", map->keys[i]->text);
    route->least += !route->least;
    route->most = route->most ? route->most : ALLOCATION_LIMIT;
    if (!route->nodes)
        return error_set(err, "write it like {max_slots: 64, nodes: \"@small\"}");
    return route->least <= route->most || error_set(err, "min_slots is above max_slots");
}

bool routes_read(struct routes *routes, const struct yaml_item *list, struct error *err)
{
    if (list->kind != YAML_LIST || !list->count)
        return error_set(err, "expected a list of routes; see clusrun-job(1)");
    routes->items = alloc_zeroed(list->count, sizeof *routes->items);
    routes->count = list->count;
    for (size_t i = 0; i < list->count; i++)
        if (!read_route(&routes->items[i], list->items[i], err))
            return error_wrap(err, "the route in line %u", list->items[i]->line);
    return true;
}

void routes_release(struct routes *routes)
{
    for (size_t i = 0; i < routes->count; i++)
        free(routes->items[i].nodes);
    free(routes->items);
    *routes = (struct routes){0};
}

static void add_span(struct buffer *out, uint64_t least, uint64_t most)
{
    buffer_format(out, "%" PRIu64, least);
    if (most == ALLOCATION_LIMIT)
        buffer_add_text(out, " or more");
    else if (most != least)
        buffer_format(out, " to %" PRIu64, most);
}

const struct route *routes_find(const struct routes *routes, uint64_t least, uint64_t most,
                                struct error *err)
{
    const struct route *best = NULL;
    for (size_t i = 0; i < routes->count; i++) {
        const struct route *route = &routes->items[i];
        if (route->least <= most && route->most >= least &&
            (!best || (best->most < most && route->most > best->most)))
            best = route;
    }
    if (best)
        return best;
    struct buffer why = {0};
    buffer_add_text(&why, "it has no route for a job of ");
    add_span(&why, least, most);
    buffer_add_text(&why, most == 1 ? " slot, only for " : " slots, only for ");
    for (size_t i = 0; i < routes->count; i++) {
        buffer_add_text(&why, i ? ", " : "");
        add_span(&why, routes->items[i].least, routes->items[i].most);
    }
    error_set(err, "%s", why.data);
    buffer_free(&why);
    return NULL;
}
