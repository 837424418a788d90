#include "clusrun/sink/progress_line.h"

#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <inttypes.h>
#include <math.h>

enum {
    SHORT_BAR = 8,
    LONG_BAR = 20,
    WIDE = 130,
    GAP = 2,
    SLOW_MS = 1000,                      /* a younger task is not worth naming */
    LONGEST_ESTIMATE = 500 * 3600 * 1000 /* milliseconds */
};

/* In the order shown. */
enum line_part {
    PART_BAR,
    PART_BYTES,
    PART_RATE,
    PART_DONE,
    PART_RUNNING,
    PART_FAILED,
    PART_ELAPSED,
    PART_LEFT,
    PART_SLOWEST,
    PART_COUNT
};

struct line_layout {
    struct buffer parts[PART_COUNT];
    size_t width;
    size_t room;
};

void snapshot_add_running(struct progress_snapshot *snapshot, struct running_task task)
{
    size_t place = snapshot->running < MOST_SLOWEST ? snapshot->running : MOST_SLOWEST;
    for (; place > 0 && snapshot->slowest[place - 1].age < task.age; place--)
        if (place < MOST_SLOWEST)
            snapshot->slowest[place] = snapshot->slowest[place - 1];
    if (place < MOST_SLOWEST)
        snapshot->slowest[place] = task;
    if (!snapshot->running || task.age < snapshot->youngest)
        snapshot->youngest = task.age;
    snapshot->running++;
    snapshot->running_time += task.age;
}

/* Goes by the pace so far, which already reflects the fanout, batches and pauses. */
static double time_for_tasks(const struct progress_snapshot *snapshot)
{
    double elapsed = (double)snapshot->elapsed;
    double running = (double)snapshot->running;
    double waiting = (double)snapshot->total - (double)snapshot->done - running;
    double mean = (double)snapshot->timed_time / (double)snapshot->timed;
    if (waiting > 0) {
        double at_once = (double)(snapshot->timed_time + snapshot->running_time) / elapsed;
        double begun = fmax(running * mean - (double)snapshot->running_time, 0);
        return fmax((waiting * mean + begun) / at_once, mean);
    }
    double youngest = (double)snapshot->youngest;
    /* If all running tasks are past the mean time, go by the rate at which the others ended. */
    double left = youngest < mean ? mean - youngest
                                  : fmin(elapsed * running / (double)snapshot->done, youngest);
    return snapshot->timeout ? fmin(left, (double)snapshot->timeout - youngest) : left;
}

uint64_t snapshot_time_left(const struct progress_snapshot *snapshot)
{
    struct meter_reading bytes = snapshot->bytes;
    double left = 0;
    if (bytes.done && bytes.done < bytes.total)
        left = (double)snapshot->elapsed * (double)(bytes.total - bytes.done) / (double)bytes.done;
    else if (snapshot->timed_time && snapshot->elapsed)
        left = time_for_tasks(snapshot);
    return left > 0 && left < LONGEST_ESTIMATE ? (uint64_t)ceil(left) : 0;
}

static void add_time(struct buffer *out, uint64_t milliseconds)
{
    uint64_t seconds = milliseconds / 1000;
    if (seconds < 60)
        buffer_format(out, "%" PRIu64 "s", seconds);
    else if (seconds < 3600)
        buffer_format(out, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
    else
        buffer_format(out, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
}

/* The unit that suits `bytes`, and its size. */
static const char *unit_of(double bytes, double *size)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (*size = 1000; bytes >= *size * 1000 && unit + 1 < COUNT_OF(units); unit++)
        *size *= 1000;
    return units[unit];
}

static void describe_bytes(struct buffer *parts, const struct progress_snapshot *snapshot)
{
    double size = 0;
    double done = (double)snapshot->bytes.done;
    double total = (double)snapshot->bytes.total;
    const char *unit = unit_of(total, &size);
    buffer_format(&parts[PART_BYTES], "%.1f/%.1f %s", done / size, total / size, unit);
    double rate = done * 1000 / fmax((double)snapshot->elapsed, 1);
    unit = unit_of(rate, &size);
    buffer_format(&parts[PART_RATE], "%.1f %s/s", rate / size, unit);
}

static void add_slow_task(struct buffer *out, const struct running_task *task)
{
    buffer_add_text(out, out->size ? ", " : "slowest: ");
    visible_text(out, task->name);
    buffer_add_text(out, task->is_connecting ? " connecting " : " ");
    add_time(out, task->age);
}

static void describe(struct buffer *parts, const struct progress_snapshot *snapshot)
{
    uint64_t left = snapshot_time_left(snapshot);
    if (snapshot->bytes.total)
        describe_bytes(parts, snapshot);
    buffer_format(&parts[PART_DONE], "%zu/%zu done", snapshot->done, snapshot->total);
    buffer_format(&parts[PART_RUNNING], "%zu running", snapshot->running);
    buffer_format(&parts[PART_FAILED], "%zu failed", snapshot->failed);
    add_time(&parts[PART_ELAPSED], snapshot->elapsed);
    buffer_add_text(&parts[PART_ELAPSED], " so far");
    if (left) {
        buffer_add_byte(&parts[PART_LEFT], '~');
        add_time(&parts[PART_LEFT], left + 999);
        buffer_add_text(&parts[PART_LEFT], " left");
    }
    if (snapshot->running && snapshot->slowest[0].age >= SLOW_MS)
        add_slow_task(&parts[PART_SLOWEST], &snapshot->slowest[0]);
}

/* Counts bytes as columns, which is safe: no character has more columns than bytes. */
static void keep_if_it_fits(struct line_layout *layout, enum line_part part)
{
    struct buffer *text = &layout->parts[part];
    if (text->size && text->size + GAP <= layout->room)
        layout->room -= text->size + GAP;
    else
        buffer_free(text);
}

static void add_bar(struct line_layout *layout, const struct progress_snapshot *snapshot)
{
    size_t length = layout->width < WIDE ? SHORT_BAR : LONG_BAR;
    struct meter_reading filled = snapshot->bytes;
    if (!filled.total)
        filled = (struct meter_reading){snapshot->done, snapshot->total};
    double share = filled.total ? (double)filled.done / (double)filled.total : 0;
    struct buffer *bar = &layout->parts[PART_BAR];
    buffer_add_byte(bar, '[');
    for (size_t i = 1; i <= length; i++)
        buffer_add_byte(bar, (double)i <= share * (double)length ? '#' : '.');
    buffer_add_byte(bar, ']');
    keep_if_it_fits(layout, PART_BAR);
}

static void add_more_slow_tasks(struct line_layout *layout,
                                const struct progress_snapshot *snapshot)
{
    struct buffer *text = &layout->parts[PART_SLOWEST];
    for (size_t i = 1; text->size && i < snapshot->running && i < MOST_SLOWEST; i++) {
        size_t before = text->size;
        if (snapshot->slowest[i].age < SLOW_MS)
            return;
        add_slow_task(text, &snapshot->slowest[i]);
        if (text->size - before > layout->room) {
            buffer_truncate(text, before);
            return;
        }
        layout->room -= text->size - before;
    }
}

static void fit(struct line_layout *layout, const struct progress_snapshot *snapshot)
{
    static const enum line_part needed[] = {PART_DONE, PART_FAILED, PART_RUNNING, PART_BYTES,
                                            PART_LEFT};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        keep_if_it_fits(layout, needed[i]);
    /* The bar matters more for a copy, and the slowest nodes for a command. */
    if (snapshot->bytes.total)
        add_bar(layout, snapshot);
    keep_if_it_fits(layout, PART_SLOWEST);
    keep_if_it_fits(layout, PART_RATE);
    if (!snapshot->bytes.total)
        add_bar(layout, snapshot);
    keep_if_it_fits(layout, PART_ELAPSED);
    add_more_slow_tasks(layout, snapshot);
}

void progress_line(struct buffer *out, const struct progress_snapshot *snapshot, size_t width,
                   bool colored)
{
    const char *const styles[PART_COUNT] = {
        [PART_BAR] = STYLE_GOOD,
        [PART_FAILED] = snapshot->failed ? STYLE_BAD : NULL,
        [PART_SLOWEST] = STYLE_ODD,
    };
    struct line_layout layout = {.width = width,
                                 .room = width + GAP}; /* the first part has no gap */
    describe(layout.parts, snapshot);
    fit(&layout, snapshot);

    const char *gap = "";
    for (enum line_part part = 0; part < PART_COUNT; part++) {
        if (layout.parts[part].size) {
            buffer_add_text(out, gap);
            style_add(out, colored && styles[part], styles[part], layout.parts[part].data);
            gap = "  ";
        }
        buffer_free(&layout.parts[part]);
    }
}
