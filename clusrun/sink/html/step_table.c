#include "clusrun/sink/html/step_table.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/step_words.h"
#include "clusrun/sink/html/page.h"
#include "common/alloc.h"

#include <stdlib.h>

struct step_row {
    size_t done;
    struct node_group left;
    struct node_group running;
};

/* Empties the group. */
static void add_nodes(struct buffer *out, struct node_group *group)
{
    char *folded = group->count ? node_group_take(group) : NULL;
    page_add_text(out, folded ? folded : "");
    free(folded);
}

static void count_nodes(const struct tally *tally, struct step_row *rows,
                        struct node_group *not_begun)
{
    const struct strlist *steps = tally_steps(tally);
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        const struct result *result = tally_result(tally, rank);
        for (size_t i = 0; i < result->steps_done && i < steps->count; i++)
            rows[i].done++;
        if (result->state == STATE_RUNNING && result->steps_done < steps->count)
            node_group_add(&rows[result->steps_done].running, tally_node(tally, rank)->name);
        else if (step_is_part_way(result, steps))
            node_group_add(&rows[result->steps_done].left, tally_node(tally, rank)->name);
        else if (!result->steps_done && result->state != STATE_OK)
            node_group_add(not_begun, tally_node(tally, rank)->name);
    }
}

void step_table_add(struct buffer *out, const struct tally *tally)
{
    const struct strlist *steps = tally_steps(tally);
    if (!steps->count)
        return;
    struct step_row *rows = alloc_zeroed(steps->count, sizeof *rows);
    struct node_group not_begun = {0};
    count_nodes(tally, rows, &not_begun);
    buffer_add_text(out, "<h2>Steps</h2>\n<table id=\"steps\">\n"
                         "<tr><th>Step</th><th>Done on</th><th>Left part-way here</th>");
    bool has_running = tally_count(tally, STATE_RUNNING) > 0;
    buffer_add_text(out, has_running ? "<th>Running here</th></tr>\n" : "</tr>\n");
    for (size_t i = 0; i < steps->count; i++) {
        buffer_add_text(out, "<tr><td>");
        page_add_text(out, steps->items[i]);
        buffer_format(out, "</td><td>%zu of %zu</td><td>", rows[i].done, tally_size(tally));
        add_nodes(out, &rows[i].left);
        buffer_add_text(out, has_running ? "</td><td>" : "");
        add_nodes(out, &rows[i].running);
        buffer_add_text(out, "</td></tr>\n");
    }
    buffer_add_text(out, "</table>\n");
    if (not_begun.count) {
        buffer_add_text(out, "<p id=\"not-begun\" class=\"faint\">Not begun: ");
        add_nodes(out, &not_begun);
        buffer_add_text(out, "</p>\n");
    }
    free(rows);
}
