#include "clusrun/sink/since.h"

#include "clusrun/model/style.h"
#include "clusrun/sink/comparison.h"
#include "clusrun/sink/hunks.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>

struct since_filter {
    struct sink format;
    const struct comparison *comparison;
};

static bool passes(const struct since_filter *filter, const struct task *task)
{
    return comparison_shows(filter->comparison,
                            comparison_node(filter->comparison, task->rank)->group);
}

static bool filter_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    const struct since_filter *filter = self;
    return !passes(filter, task) || sink_output(filter->format, task, stream, data, size, err);
}

static bool filter_step(void *self, const struct task *task, const struct result *so_far,
                        struct error *err)
{
    const struct since_filter *filter = self;
    return !passes(filter, task) || sink_step(filter->format, task, so_far, err);
}

static bool filter_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    const struct since_filter *filter = self;
    return !passes(filter, task) || sink_end(filter->format, task, result, err);
}

static bool filter_flush(void *self, struct error *err)
{
    const struct since_filter *filter = self;
    return sink_flush(filter->format, err);
}

static bool filter_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct since_filter *filter = self;
    return sink_finish(filter->format, tally, err);
}

static void filter_free(void *self)
{
    struct since_filter *filter = self;
    sink_free(filter->format);
    free(filter);
}

struct sink since_around(struct sink format, const struct comparison *comparison)
{
    static const struct sink_type type = {.output = filter_output,
                                          .step = filter_step,
                                          .end = filter_end,
                                          .flush = filter_flush,
                                          .finish = filter_finish,
                                          .free = filter_free};
    struct since_filter *filter = alloc_zeroed(1, sizeof *filter);
    *filter = (struct since_filter){format, comparison};
    return (struct sink){&type, filter};
}

/* `--- n[1-2] (2) in RUN: ok`. A node that is in one run alone gets just one heading. */
static void add_heading(const struct screen *screen, const struct node_group *group, enum side side,
                        enum stream stream)
{
    const struct transition *transition = transition_of(group);
    bool is_alone = !transition->sides[SIDE_OLD] || !transition->sides[SIDE_NEW];
    struct buffer line = {0};
    buffer_add_text(&line, is_alone ? "=== " : side == SIDE_OLD ? "--- " : "+++ ");
    node_group_show(&line, group);
    buffer_format(&line, " (%zu) %sin ", group->count, is_alone ? "only " : "");
    visible_text(&line, comparison_display(screen->display->since, side)->run_id);
    buffer_add_text(&line, ": ");
    if (stream == STREAM_ERR)
        buffer_add_text(&line, "stderr");
    else
        transition_add_outcome(&line, transition, side);
    const char *style = side == SIDE_OLD ? STYLE_BAD : STYLE_GOOD;
    screen_add_line(screen->printers[STREAM_OUT], is_alone ? STYLE_ODD : style, line.data);
    buffer_free(&line);
}

static bool show_stream(const struct screen *screen, const struct node_group *group,
                        enum stream stream, struct error *err)
{
    const struct transition *transition = transition_of(group);
    const struct likeness *old = transition->sides[SIDE_OLD];
    const struct likeness *now = transition->sides[SIDE_NEW];
    if (old)
        add_heading(screen, group, SIDE_OLD, stream);
    if (now)
        add_heading(screen, group, SIDE_NEW, stream);
    return !old || !now || !transition->text_differs[stream] ||
           hunks_show(screen->printers[STREAM_OUT], old->texts[stream], now->texts[stream], err);
}

static bool since_diff_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct screen *screen = self;
    const struct grouping *grouping = comparison_groups(screen->display->since);
    bool ok = true;
    (void)tally;
    for (size_t i = 0; i < grouping->count && screen_check(screen, err); i++) {
        const struct node_group *group = grouping->groups[i];
        const struct transition *transition = transition_of(group);
        if (!comparison_shows(screen->display->since, group))
            continue;
        if (transition->outcome_differs || transition->text_differs[STREAM_OUT] ||
            !transition->text_differs[STREAM_ERR])
            ok = show_stream(screen, group, STREAM_OUT, err) && ok;
        if (transition->text_differs[STREAM_ERR])
            ok = show_stream(screen, group, STREAM_ERR, err) && ok;
    }
    return screen_flush(self, err) && ok;
}

const struct format_type since_diff_format = {
    .name = "diff",
    .compares = true,
    .size = sizeof(struct screen),
    .sink = {.finish = since_diff_finish, .free = screen_free},
};
