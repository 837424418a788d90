/* When all nodes have ended: the number that each printed, summed up, and who printed none. */
#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "clusrun/sink/quantity.h"
#include "clusrun/sink/spread.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_READ = 4096, /* bytes of a node's stdout */
    MOST_QUOTED = 48,
    MOST_REASONS = 10
};

/* The samples that have one unit. */
struct series {
    struct sample *samples;
    size_t count;
    size_t capacity;
};

struct stats {
    struct gathering gathering; /* its answers are the nodes that are left out */
    struct table *by_unit;
    size_t with_more; /* nodes that printed several numbers */
};

static bool stats_output(void *self, const struct task *task, enum stream stream, const char *data,
                         size_t size, struct error *err)
{
    struct screen *screen = self;
    if (stream == STREAM_OUT) {
        size_t room = MOST_READ - (size_t)holding_of(&screen->held, task, stream)->size;
        size = size < room ? size : room;
    }
    return screen_hold(self, task, stream, data, size, err);
}

static void series_add(struct series *series, struct sample sample)
{
    series->samples =
        alloc_grow(series->samples, &series->capacity, series->count + 1, sizeof sample);
    series->samples[series->count++] = sample;
}

static void add_sample(struct stats *stats, const struct task *task, struct quantity quantity)
{
    void **slot = table_slot(stats->by_unit, quantity.unit, strlen(quantity.unit));
    if (!*slot)
        *slot = alloc_zeroed(1, sizeof(struct series));
    series_add(*slot, (struct sample){quantity.value, *task});
    stats->with_more += quantity.has_more;
}

static void leave_out(struct stats *stats, const struct task *task, const char *reason)
{
    likeness_add(&stats->gathering.answers, (struct likeness){.state = STATE_OK, .remark = reason},
                 task);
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
    /* A word that the limit has cut may be the front of a larger number. */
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
    struct holding *held = &stats->gathering.screen.held;
    struct spool *output = holding_of(held, task, STREAM_OUT);
    char text[MOST_READ + 1] = {0};
    bool ok = spool_read_at(held->file, output, 0, text, (size_t)output->size, err);
    if (result->state == STATE_OK && !result->output_error)
        read_number(stats, task, text, (size_t)output->size);
    else
        likeness_add_result(&stats->gathering.answers, (struct likeness){0}, task, result);
    spool_clear(held->file, output);
    return gathering_add_complaint(self, task, err) && ok;
}

static size_t commonest_unit(const struct table *by_unit)
{
    size_t best = 0;
    for (size_t i = 1; i < table_count(by_unit); i++) {
        const struct series *leader = table_value_at(by_unit, best);
        const struct series *series = table_value_at(by_unit, i);
        if (series->count > leader->count ||
            (series->count == leader->count &&
             strcmp(table_key_at(by_unit, i), table_key_at(by_unit, best)) < 0))
            best = i;
    }
    return best;
}

static void convert_series(struct stats *stats, size_t from, size_t to)
{
    const struct series *series = table_value_at(stats->by_unit, from);
    const char *unit = table_key_at(stats->by_unit, from);
    for (size_t i = 0; i < series->count; i++) {
        struct sample sample = series->samples[i];
        if (quantity_convert(&sample.value, unit, table_key_at(stats->by_unit, to))) {
            series_add(table_value_at(stats->by_unit, to), sample);
            continue;
        }
        struct buffer reason = {0};
        buffer_format(&reason, "%.15g%s", sample.value, *unit ? " " : "");
        visible_text(&reason, unit);
        buffer_add_text(&reason, *unit ? " is in another unit" : " has no unit");
        leave_out(stats, &sample.task, reason.data);
        buffer_free(&reason);
    }
}

static void add_numbers(struct buffer *out, struct stats *stats, bool colored)
{
    if (!table_count(stats->by_unit)) {
        buffer_add_text(out, "count   0\n");
        return;
    }
    size_t commonest = commonest_unit(stats->by_unit);
    for (size_t i = 0; i < table_count(stats->by_unit); i++)
        if (i != commonest)
            convert_series(stats, i, commonest);
    struct series *series = table_value_at(stats->by_unit, commonest);
    struct buffer unit = {0};
    visible_text(&unit, table_key_at(stats->by_unit, commonest));
    spread_add(out, series->samples, series->count, buffer_text(&unit), colored);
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
    struct outlet *outlet = stats->gathering.screen.outlets[STREAM_OUT];
    struct buffer out = {0};
    (void)tally;
    add_numbers(&out, stats, outlet_wants_color(outlet));
    add_left_out(&out, &stats->gathering.answers, outlet_wants_color(outlet));
    outlet_add(outlet, out.data, out.size);
    buffer_free(&out);
    return gathering_finish(self, err);
}

static void series_free(void *self)
{
    struct series *series = self;
    free(series->samples);
    free(series);
}

static void stats_free(void *self)
{
    struct stats *stats = self;
    table_free(stats->by_unit, series_free);
    gathering_free(self);
}

static const struct sink_type stats_type = {
    .output = stats_output,
    .end = stats_end,
    .finish = stats_finish,
    .free = stats_free,
};

struct sink stats_open(const struct display *display, struct console console)
{
    struct stats *stats = (struct stats *)gathering_new(sizeof *stats, display, console);
    stats->by_unit = table_new();
    return (struct sink){&stats_type, stats};
}
