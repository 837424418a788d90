/* When all nodes have ended: statistics of the number that each printed, and who printed none. */
#include "clusrun/sink/stats.h"

#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "clusrun/sink/quantity.h"
#include "clusrun/sink/spread.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_READ = 4096, /* bytes of a node's stdout */
    MOST_QUOTED = 48,
    MOST_REASONS = 10
};

struct stats {
    struct gathering gathering; /* its `by_stdout` has the nodes that are left out, by reason */
    struct grouping by_unit;
    struct sample *samples;
    size_t count;
    size_t capacity;
    size_t with_more; /* nodes that printed several numbers */
};

static bool stats_output(void *self, const struct task *task, enum stream stream, const char *data,
                         size_t size, struct error *err)
{
    struct screen *screen = self;
    if (stream == STREAM_ERR)
        return screen_hold(self, task, stream, data, size, err);
    /* No heading, whose name could pass for the number; but two steps' digits must not join. */
    const struct held_stream *held = held_stream_of(&screen->held, task, stream);
    if (held->spool.size && held->spool.size < MOST_READ && held->step != task->step &&
        !screen_hold_exact(self, task, stream, "\n", 1, err))
        return false;
    size_t room = MOST_READ - (size_t)held->spool.size;
    return screen_hold_exact(self, task, stream, data, size < room ? size : room, err);
}

static void add_sample(struct stats *stats, const struct task *task, struct quantity quantity)
{
    const char *unit = grouping_add(&stats->by_unit, quantity.unit, task->node->name)->key;
    APPEND(stats->samples, stats->count, stats->capacity,
           (struct sample){quantity.value, task->node, task->rank, unit});
    stats->with_more += quantity.has_more;
}

static void leave_out(struct stats *stats, const struct task *task, const char *reason)
{
    likeness_add(&stats->gathering.by_stdout,
                 (struct likeness){.state = STATE_OK, .remark = reason}, task);
}

static void leave_out_for_text(struct stats *stats, const struct task *task, const char *text)
{
    const char *line = text + strspn(text, " \t\r\n");
    size_t length = strcspn(line, "\r\n");
    char *quoted = alloc_bytes(line, length > MOST_QUOTED ? MOST_QUOTED : length);
    struct buffer reason = {0};
    buffer_add_text(&reason, *text ? "no number in \"" : "no output");
    visible_text(&reason, quoted);
    if (*text)
        buffer_add_text(&reason, length > MOST_QUOTED ? "...\"" : "\"");
    leave_out(stats, task, reason.data);
    buffer_free(&reason);
    free(quoted);
}

static void read_number(struct stats *stats, const struct task *task, char *text, size_t size)
{
    for (char *nul = text; (nul = memchr(nul, '\0', size - (size_t)(nul - text)));)
        *nul = ' ';
    /* Drop a last word that the limit has cut, as it may be the start of a larger number. */
    size_t whole = size;
    while (size == MOST_READ && whole && !strchr(" \t\n", text[whole - 1]))
        whole--;
    char *words = alloc_bytes(text, whole);
    struct quantity quantity;
    if (quantity_find(words, &quantity))
        add_sample(stats, task, quantity);
    else
        leave_out_for_text(stats, task, text);
    free(words);
}

static bool stats_end(void *self, const struct task *task, const struct result *result,
                      struct error *err)
{
    struct stats *stats = self;
    struct held_output *held = &stats->gathering.screen.held;
    struct spool *output = held_output_of(held, task, STREAM_OUT);
    char text[MOST_READ + 1] = {0};
    bool ok = spool_read_at(held->file, output, 0, text, (size_t)output->size, err);
    if (result->state == STATE_OK && !result->output_error)
        read_number(stats, task, text, (size_t)output->size);
    else
        likeness_add_result(&stats->gathering.by_stdout, (struct likeness){0}, task, result,
                            stats->gathering.screen.display->steps);
    spool_clear(held->file, output);
    return gathering_add_stderr(self, task, err) && ok;
}

static const char *commonest_unit(const struct grouping *by_unit)
{
    const struct node_group *best = by_unit->groups[0];
    for (size_t i = 1; i < by_unit->count; i++) {
        const struct node_group *group = by_unit->groups[i];
        if (group->count > best->count ||
            (group->count == best->count && strcmp(group->key, best->key) < 0))
            best = group;
    }
    return best->key;
}

/* Leaves the node out, and returns false, if its unit measures something else. */
static bool convert(struct stats *stats, struct sample *sample, const char *unit)
{
    if (sample->unit == unit || quantity_convert(&sample->value, sample->unit, unit))
        return true;
    struct buffer reason = {0};
    buffer_format(&reason, "%.15g%s", sample->value, *sample->unit ? " " : "");
    visible_text(&reason, sample->unit);
    buffer_add_text(&reason, *sample->unit ? " is in another unit" : " has no unit");
    leave_out(stats, &(struct task){.node = sample->node, .rank = sample->rank}, reason.data);
    buffer_free(&reason);
    return false;
}

/* Moves the samples that can be had in `unit` to the front, and returns their count. */
static size_t convert_all(struct stats *stats, const char *unit)
{
    size_t kept = 0;
    for (size_t i = 0; i < stats->count; i++)
        if (convert(stats, &stats->samples[i], unit))
            stats->samples[kept++] = stats->samples[i];
    return kept;
}

bool stats_find_usual(void *self, size_t least, struct table *names)
{
    struct stats *stats = self;
    size_t kept = stats->count ? convert_all(stats, commonest_unit(&stats->by_unit)) : 0;
    if (!kept || kept < least)
        return false;
    const struct sample *usual = NULL;
    size_t count = spread_find_usual(stats->samples, kept, &usual);
    for (size_t i = 0; i < count; i++)
        table_add(names, usual[i].node->name, strlen(usual[i].node->name));
    return true;
}

static void add_numbers(struct buffer *out, struct stats *stats, bool colored)
{
    if (!stats->count) {
        buffer_add_text(out, "count   0\n");
        return;
    }
    const char *commonest = commonest_unit(&stats->by_unit);
    size_t kept = convert_all(stats, commonest);
    struct buffer unit = {0};
    visible_text(&unit, commonest);
    spread_add(out, stats->samples, kept, buffer_text(&unit), colored);
    buffer_free(&unit);
    if (stats->with_more)
        buffer_format(out, "%zu of the outputs had several numbers, and only the first counts\n",
                      stats->with_more);
}

static void add_left_out(struct buffer *out, struct grouping *reasons, bool colored)
{
    likeness_sort(reasons);
    grouping_limit(reasons, MOST_REASONS);
    for (size_t i = 0; i < reasons->count; i++) {
        const struct node_group *group = reasons->groups[i];
        style_add(out, colored, STYLE_BAD, "left out    ");
        buffer_add_text(out, "  ");
        node_group_show(out, group);
        buffer_format(out, ": %s\n",
                      group->merged ? "other reasons, which --format gather shows"
                                    : likeness_of(group)->remark);
    }
}

static bool stats_finish(void *self, const struct tally *tally, struct error *err)
{
    struct stats *stats = self;
    struct printer *printer = stats->gathering.screen.printers[STREAM_OUT];
    struct buffer out = {0};
    (void)tally;
    add_numbers(&out, stats, printer_wants_color(printer));
    add_left_out(&out, &stats->gathering.by_stdout, printer_wants_color(printer));
    printer_add(printer, out.data, out.size);
    buffer_free(&out);
    return gathering_finish(self, err);
}

static void stats_free(void *self)
{
    struct stats *stats = self;
    grouping_free(&stats->by_unit);
    free(stats->samples);
    gathering_free(self);
}

const struct format_type stats_format = {
    .name = "stats",
    .compares = true,
    .size = sizeof(struct stats),
    .init = gathering_init,
    .sink = {.output = stats_output, .end = stats_end, .finish = stats_finish, .free = stats_free},
};
