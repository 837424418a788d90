#include "clusrun/sink/progress_line.h"

#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_BAR = 8,
    LONG_BAR = 20,
    WIDE = 130,
    GAP = 2,
    SLOW_MS = 1000,                      /* a younger task is not worth naming */
    LONGEST_ESTIMATE = 500 * 3600 * 1000 /* milliseconds */
};

/* In the order shown. */
enum part {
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

struct layout {
    struct buffer parts[PART_COUNT];
    size_t width;
    size_t room;
};

void standing_add_running(struct standing *standing, struct straggler task)
{
    size_t place = standing->running < MOST_SLOWEST ? standing->running : MOST_SLOWEST;
    for (; place > 0 && standing->slowest[place - 1].age < task.age; place--)
        if (place < MOST_SLOWEST)
            standing->slowest[place] = standing->slowest[place - 1];
    if (place < MOST_SLOWEST)
        standing->slowest[place] = task;
    if (!standing->running || task.age < standing->youngest)
        standing->youngest = task.age;
    standing->running++;
    standing->running_time += task.age;
}

/* The work that is left, at the pace so far, which takes in the fanout, batches and pauses. */
static double time_for_tasks(const struct standing *standing)
{
    double elapsed = (double)standing->elapsed;
    double running = (double)standing->running;
    double waiting = (double)standing->total - (double)standing->done - running;
    double usual = (double)standing->timed_time / (double)standing->timed;
    if (waiting > 0) {
        double at_once = (double)(standing->timed_time + standing->running_time) / elapsed;
        double begun = fmax(running * usual - (double)standing->running_time, 0);
        return fmax((waiting * usual + begun) / at_once, usual);
    }
    double youngest = (double)standing->youngest;
    /* Nodes that are all overdue say nothing of their end, so go by how fast the others ended. */
    double left = youngest < usual ? usual - youngest
                                   : fmin(elapsed * running / (double)standing->done, youngest);
    return standing->timeout ? fmin(left, (double)standing->timeout - youngest) : left;
}

uint64_t standing_time_left(const struct standing *standing)
{
    struct reading bytes = standing->bytes;
    double left = 0;
    if (bytes.done && bytes.done < bytes.total)
        left = (double)standing->elapsed * (double)(bytes.total - bytes.done) / (double)bytes.done;
    else if (standing->timed_time && standing->elapsed)
        left = time_for_tasks(standing);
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

static void describe_bytes(struct buffer *parts, const struct standing *standing)
{
    double size = 0;
    double done = (double)standing->bytes.done;
    double total = (double)standing->bytes.total;
    const char *unit = unit_of(total, &size);
    buffer_format(&parts[PART_BYTES], "%.1f/%.1f %s", done / size, total / size, unit);
    double rate = done * 1000 / fmax((double)standing->elapsed, 1);
    unit = unit_of(rate, &size);
    buffer_format(&parts[PART_RATE], "%.1f %s/s", rate / size, unit);
}

static void add_straggler(struct buffer *out, const struct straggler *task)
{
    buffer_add_text(out, out->size ? ", " : "slowest: ");
    visible_text(out, task->name);
    buffer_add_text(out, task->is_connecting ? " connecting " : " ");
    add_time(out, task->age);
}

static void describe(struct buffer *parts, const struct standing *standing)
{
    uint64_t left = standing_time_left(standing);
    if (standing->bytes.total)
        describe_bytes(parts, standing);
    buffer_format(&parts[PART_DONE], "%zu/%zu done", standing->done, standing->total);
    buffer_format(&parts[PART_RUNNING], "%zu running", standing->running);
    buffer_format(&parts[PART_FAILED], "%zu failed", standing->failed);
    add_time(&parts[PART_ELAPSED], standing->elapsed);
    buffer_add_text(&parts[PART_ELAPSED], " so far");
    if (left) {
        buffer_add_byte(&parts[PART_LEFT], '~');
        add_time(&parts[PART_LEFT], left + 999);
        buffer_add_text(&parts[PART_LEFT], " left");
    }
    if (standing->running && standing->slowest[0].age >= SLOW_MS)
        add_straggler(&parts[PART_SLOWEST], &standing->slowest[0]);
}

/* Bytes stand for columns: no character is wider than it is long. */
static void keep_if_it_fits(struct layout *layout, enum part part)
{
    struct buffer *text = &layout->parts[part];
    if (text->size && text->size + GAP <= layout->room)
        layout->room -= text->size + GAP;
    else
        buffer_free(text);
}

static void add_bar(struct layout *layout, const struct standing *standing)
{
    size_t length = layout->width < WIDE ? SHORT_BAR : LONG_BAR;
    struct reading filled = standing->bytes;
    if (!filled.total)
        filled = (struct reading){standing->done, standing->total};
    double share = filled.total ? (double)filled.done / (double)filled.total : 0;
    struct buffer *bar = &layout->parts[PART_BAR];
    buffer_add_byte(bar, '[');
    for (size_t i = 1; i <= length; i++)
        buffer_add_byte(bar, (double)i <= share * (double)length ? '#' : '.');
    buffer_add_byte(bar, ']');
    keep_if_it_fits(layout, PART_BAR);
}

static void add_more_stragglers(struct layout *layout, const struct standing *standing)
{
    struct buffer *text = &layout->parts[PART_SLOWEST];
    for (size_t i = 1; text->size && i < standing->running && i < MOST_SLOWEST; i++) {
        size_t before = text->size;
        if (standing->slowest[i].age < SLOW_MS)
            return;
        add_straggler(text, &standing->slowest[i]);
        if (text->size - before > layout->room) {
            buffer_truncate(text, before);
            return;
        }
        layout->room -= text->size - before;
    }
}

static void fit(struct layout *layout, const struct standing *standing)
{
    static const enum part needed[] = {PART_DONE, PART_FAILED, PART_RUNNING, PART_BYTES, PART_LEFT};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        keep_if_it_fits(layout, needed[i]);
    /* A copy is watched for its bytes, and a command for its slow nodes. */
    if (standing->bytes.total)
        add_bar(layout, standing);
    keep_if_it_fits(layout, PART_SLOWEST);
    keep_if_it_fits(layout, PART_RATE);
    if (!standing->bytes.total)
        add_bar(layout, standing);
    keep_if_it_fits(layout, PART_ELAPSED);
    add_more_stragglers(layout, standing);
}

void progress_line(struct buffer *out, const struct standing *standing, size_t width, bool colored)
{
    const char *const styles[PART_COUNT] = {
        [PART_BAR] = STYLE_GOOD,
        [PART_FAILED] = standing->failed ? STYLE_BAD : NULL,
        [PART_SLOWEST] = STYLE_ODD,
    };
    struct layout layout = {.width = width, .room = width + GAP}; /* the first part has no gap */
    describe(layout.parts, standing);
    fit(&layout, standing);

    const char *gap = "";
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (layout.parts[part].size) {
            buffer_add_text(out, gap);
            style_add(out, colored && styles[part], styles[part], layout.parts[part].data);
            gap = "  ";
        }
        buffer_free(&layout.parts[part]);
    }
}
