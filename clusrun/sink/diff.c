/* When all nodes have ended: how each other output differs from the commonest. */
#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "clusrun/sink/hunks.h"

enum {
    LONGEST_REPEATED = 200 /* bytes of a heading */
};

static void add_heading(struct printer *printer, const char *style, const char *mark,
                        const struct node_group *group)
{
    struct buffer line = {0};
    buffer_add_text(&line, mark);
    likeness_add_label(&line, group);
    screen_add_line(printer, style, line.data);
    buffer_free(&line);
}

/* A long list of names is shown only once: above each of thousands of diffs it would drown them. */
static void add_usual_heading(struct printer *printer, const struct node_group *usual,
                              struct buffer *line)
{
    if (!line->size) {
        buffer_add_text(line, "--- ");
        likeness_add_label(line, usual);
    } else if (line->size > LONGEST_REPEATED) {
        buffer_truncate(line, 0);
        buffer_format(line, "--- as above (%zu)", usual->count);
    }
    screen_add_line(printer, STYLE_BAD, line->data);
}

static bool is_whole(const struct node_group *group)
{
    return !likeness_of(group)->is_in_doubt && !likeness_of(group)->texts[STREAM_OUT]->is_cut;
}

/* Says so if there are no differences, or if no output is the commonest. */
static void add_verdict(struct gathering *gathering, size_t compared)
{
    struct node_group **groups = gathering->by_stdout.groups;
    struct buffer line = {0};
    if (compared == 1 && is_whole(groups[0]))
        buffer_add_text(&line, "clusrun: no differences in stdout among ");
    else if (compared > 1 && groups[0]->count == groups[1]->count)
        buffer_add_text(&line, "clusrun: no output is the commonest, so all are compared with ");
    if (line.size && !gathering->screen.display->view.no_summary) {
        likeness_add_label(&line, groups[0]);
        printer_add_text(gathering->screen.printers[STREAM_ERR], line.data);
        printer_end_line(gathering->screen.printers[STREAM_ERR]);
    }
    buffer_free(&line);
}

static bool diff_finish(void *self, const struct tally *tally, struct error *err)
{
    struct gathering *gathering = self;
    struct printer *printer = gathering->screen.printers[STREAM_OUT];
    struct grouping *grouping = &gathering->by_stdout;
    struct buffer usual_heading = {0};
    size_t compared = 0;
    bool ok = true;
    (void)tally;
    likeness_sort(grouping);
    for (size_t i = 0; i < grouping->count && printer_check(printer, err); i++) {
        const struct node_group *usual = grouping->groups[0];
        const struct node_group *group = grouping->groups[i];
        compared += likeness_was_run(group);
        if (!likeness_was_run(group) || (i == 0 && !is_whole(group))) {
            add_heading(printer, STYLE_ODD, "=== ", group);
        } else if (i > 0) {
            add_usual_heading(printer, usual, &usual_heading);
            add_heading(printer, STYLE_GOOD, "+++ ", group);
            ok = hunks_show(printer, likeness_of(usual)->texts[STREAM_OUT],
                            likeness_of(group)->texts[STREAM_OUT], err) &&
                 ok;
        }
    }
    buffer_free(&usual_heading);
    ok = gathering_show(gathering, STREAM_ERR, err) && ok;
    add_verdict(gathering, compared);
    return screen_flush(gathering, err) && ok;
}

const struct format_type diff_format = {
    .name = "diff",
    .compares = true,
    .size = sizeof(struct gathering),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = gathering_end,
             .finish = diff_finish,
             .free = gathering_free},
};
