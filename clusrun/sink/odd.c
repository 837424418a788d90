#include "clusrun/sink/odd.h"

#include "clusrun/sink/gathering.h"
#include "clusrun/sink/stats.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIFF_SINK,
    STATS_SINK
};

struct odd_finder {
    struct display display;
    struct sink_type types[ODD_SINK_COUNT];
    struct sink sinks[ODD_SINK_COUNT];
};

struct odd_finder *odd_finder_new(const struct node *nodes, size_t count)
{
    const struct format_type *formats[] = {
        [DIFF_SINK] = &diff_format, [STATS_SINK] = &stats_format};
    struct odd_finder *finder = alloc_zeroed(1, sizeof *finder);
    finder->display = (struct display){.nodes = nodes, .node_count = count};
    for (size_t i = 0; i < ODD_SINK_COUNT; i++) {
        finder->types[i] = formats[i]->sink;
        finder->types[i].finish = NULL; /* which is where they print */
        finder->sinks[i] = (struct sink){
            &finder->types[i], screen_new(formats[i]->size, &finder->display, STANDARD_CONSOLE)};
        formats[i]->init(finder->sinks[i].self);
    }
    return finder;
}

void odd_finder_free(struct odd_finder *finder)
{
    for (size_t i = 0; i < ODD_SINK_COUNT; i++)
        sink_free(finder->sinks[i]);
    free(finder);
}

const struct sink *odd_finder_sinks(const struct odd_finder *finder)
{
    return finder->sinks;
}

/* `groups` are those of the nodes that got the command, the largest first. */
static bool find_usual(const struct odd_finder *finder, struct node_group *const *groups,
                       size_t count, struct table *usual, struct error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += groups[i]->count;
    if (groups[0]->count <= total / 2) {
        if (stats_find_usual(finder->sinks[STATS_SINK].self, total / 2 + 1, usual))
            return true;
        if (groups[0]->count == groups[1]->count)
            return error_set(err, "no output is the commonest, and too few nodes printed a number; "
                                  "see 'clusrun report -b'");
    }
    for (size_t i = 0; i < groups[0]->count; i++)
        table_add(usual, groups[0]->names[i], strlen(groups[0]->names[i]));
    return true;
}

bool odd_finder_list(struct odd_finder *finder, struct strlist *names, struct error *err)
{
    struct gathering *gathering = finder->sinks[DIFF_SINK].self;
    struct grouping *outputs = &gathering->by_stdout;
    likeness_sort(outputs);
    size_t count = 0;
    while (count < outputs->count && likeness_was_run(outputs->groups[count]))
        count++;

    struct table *usual = table_new();
    bool ok = !count || find_usual(finder, outputs->groups, count, usual, err);
    for (size_t i = 0; ok && i < count; i++) {
        const struct node_group *group = outputs->groups[i];
        for (size_t k = 0; k < group->count; k++)
            if (!table_get(usual, group->names[k], strlen(group->names[k])))
                strlist_add(names, group->names[k]);
    }
    table_free(usual, NULL);
    return ok;
}
