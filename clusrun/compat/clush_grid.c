/*
 * A box has a set of values for each number of the name, and stands for all their combinations.
 * Each name starts as a box. Two boxes join when they differ on one axis only: first those that are
 * neighbours in the sorted list, and when no neighbours can join, any two.
 */
#include "clusrun/compat/clush_grid.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "hostlists/nodeset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct box_axis {
    uint64_t *values; /* each number with a 1 before it, which keeps its padding: 007 is 1007 */
    size_t count;
    size_t capacity;
    uint64_t hash; /* a sum, so it holds for the values in any order */
    bool is_sorted;
};

struct box {
    size_t name_count; /* 0 once it has joined another */
    struct box_axis *axes;
};

/* Boxes that can join along an axis have the same hash for it. */
struct box_side {
    uint64_t hash;
    size_t box;
};

struct grid {
    size_t axis_count;
    struct box *boxes;
    size_t count;
    struct box_side *sides; /* of all boxes, sorted; NULL while only neighbours may join */
};

static int compare(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

static int compare_values(const void *one, const void *other)
{
    return compare(*(const uint64_t *)one, *(const uint64_t *)other);
}

/* 10 comes before 9. A value with more digits is at least five times the other. */
static int compare_as_text(uint64_t one, uint64_t other)
{
    int by_length = compare(one, other);
    while (one / 5 >= other)
        one /= 10;
    while (other / 5 >= one)
        other /= 10;
    return one == other ? by_length : compare(one, other);
}

static uint64_t scramble(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15U;
    return (value ^ (value >> 32U)) * 0x9e3779b97f4a7c15U;
}

static const uint64_t *sorted_values(struct box_axis *axis)
{
    if (!axis->is_sorted)
        qsort(axis->values, axis->count, sizeof *axis->values, compare_values);
    axis->is_sorted = true;
    return axis->values;
}

/* The larger first; then, axis by axis, the longer, and the one that starts or ends lower. */
static int compare_boxes(const void *one, const void *other, void *context)
{
    const struct grid *grid = context;
    const struct box *left = one;
    const struct box *right = other;
    int order = compare(right->name_count, left->name_count);
    for (size_t i = 0; !order && left->name_count && i < grid->axis_count; i++) {
        const uint64_t *ours = sorted_values(&left->axes[i]);
        const uint64_t *theirs = sorted_values(&right->axes[i]);
        size_t count = left->axes[i].count;
        order = compare(right->axes[i].count, count);
        order = order ? order : compare_as_text(ours[0], theirs[0]);
        order = order ? order : compare_as_text(ours[count - 1], theirs[count - 1]);
    }
    return order;
}

/* The one axis on which the two differ; else axis_count. */
static size_t joining_axis(const struct grid *grid, const struct box *one, const struct box *other)
{
    size_t found = grid->axis_count;
    for (size_t i = 0; other->name_count && i < grid->axis_count; i++) {
        struct box_axis *ours = &one->axes[i];
        struct box_axis *theirs = &other->axes[i];
        if (ours->count == theirs->count && ours->hash == theirs->hash &&
            !memcmp(sorted_values(ours), sorted_values(theirs), ours->count * sizeof(uint64_t)))
            continue;
        if (found < grid->axis_count)
            return grid->axis_count;
        found = i;
    }
    return found;
}

static void empty_box(const struct grid *grid, struct box *box)
{
    for (size_t i = 0; i < grid->axis_count; i++)
        free(box->axes[i].values);
    free(box->axes);
    *box = (struct box){0};
}

static void join(const struct grid *grid, struct box *box, struct box *other)
{
    size_t along = joining_axis(grid, box, other);
    struct box_axis *axis = &box->axes[along];
    for (size_t i = 0; i < other->axes[along].count; i++)
        APPEND(axis->values, axis->count, axis->capacity, other->axes[along].values[i]);
    axis->hash += other->axes[along].hash;
    axis->is_sorted = false;
    box->name_count += other->name_count;
    empty_box(grid, other);
}

static uint64_t side_hash(const struct grid *grid, const struct box *box, size_t along)
{
    uint64_t hash = along;
    for (size_t i = 0; i < grid->axis_count; i++)
        hash = scramble(hash + 1) + (i == along ? 0 : box->axes[i].hash);
    return hash;
}

static int compare_sides(const void *one, const void *other)
{
    const struct box_side *left = one;
    const struct box_side *right = other;
    return left->hash == right->hash ? compare(left->box, right->box)
                                     : compare(left->hash, right->hash);
}

static void index_sides(struct grid *grid)
{
    size_t count = grid->count * grid->axis_count;
    grid->sides = alloc_resize(grid->sides, count, sizeof *grid->sides);
    for (size_t i = 0; i < count; i++) {
        size_t box = i / grid->axis_count;
        grid->sides[i] =
            (struct box_side){side_hash(grid, &grid->boxes[box], i % grid->axis_count), box};
    }
    qsort(grid->sides, count, sizeof *grid->sides, compare_sides);
}

/* The first box from `start` on that may join `box`; else the count of boxes. */
static size_t find_partner(const struct grid *grid, const struct box *box, size_t start)
{
    size_t first = grid->count;
    if (!grid->sides)
        return start < first && joining_axis(grid, box, &grid->boxes[start]) < grid->axis_count
                   ? start
                   : first;
    size_t count = grid->count * grid->axis_count;
    for (size_t along = 0; along < grid->axis_count; along++) {
        struct box_side sought = {side_hash(grid, box, along), start};
        size_t at = 0;
        for (size_t end = count; at < end;) {
            size_t middle = at + (end - at) / 2;
            if (compare_sides(&grid->sides[middle], &sought) < 0)
                at = middle + 1;
            else
                end = middle;
        }
        for (; at < count && grid->sides[at].hash == sought.hash && grid->sides[at].box < first;
             at++)
            if (joining_axis(grid, box, &grid->boxes[grid->sides[at].box]) < grid->axis_count)
                first = grid->sides[at].box;
    }
    return first;
}

/* Lets each box take in later ones, and sorts again. Returns whether any has joined. */
static bool join_boxes(struct grid *grid)
{
    size_t left = grid->count;
    for (size_t i = 0; i < grid->count; i++) {
        struct box *box = &grid->boxes[i];
        for (size_t at = i; box->name_count && (at = find_partner(grid, box, at + 1)) < grid->count;
             left--)
            join(grid, box, &grid->boxes[at]);
    }
    qsort_r(grid->boxes, grid->count, sizeof *grid->boxes, compare_boxes, grid);
    bool has_joined = left < grid->count;
    grid->count = left;
    return has_joined;
}

static struct box box_of_name(const struct grid *grid, const char *name)
{
    struct box box = {1, alloc_zeroed(grid->axis_count, sizeof *box.axes)};
    for (size_t i = 0; i < grid->axis_count; i++) {
        uint64_t *value = alloc_zeroed(1, sizeof *value);
        *value = 1;
        for (name += strcspn(name, DIGITS); *name >= '0' && *name <= '9'; name++)
            *value = *value * 10 + (uint64_t)(*name - '0');
        box.axes[i] = (struct box_axis){value, 1, 1, scramble(*value), true};
    }
    return box;
}

/* The text around the numbers comes from `name`. */
static char *write_box(const struct grid *grid, const struct box *box, const char *name)
{
    struct buffer term = {0};
    for (size_t i = 0; i < grid->axis_count; i++) {
        buffer_add(&term, name, strcspn(name, DIGITS));
        name += strcspn(name, DIGITS);
        name += strspn(name, DIGITS);
        struct strlist numbers = {0};
        for (size_t k = 0; k < box->axes[i].count; k++) {
            char *text = alloc_format("%" PRIu64, box->axes[i].values[k]);
            strlist_add(&numbers, text + 1);
            free(text);
        }
        char *ranges = nodeset_fold_names((const char *const *)numbers.items, numbers.count);
        buffer_add_text(&term, ranges);
        free(ranges);
        strlist_free(&numbers);
    }
    buffer_add_text(&term, name);
    return buffer_take(&term);
}

void clush_grid_fold(const struct strlist *names, struct strlist *out)
{
    struct grid grid = {.boxes = alloc_zeroed(names->count, sizeof *grid.boxes),
                        .count = names->count};
    for (const char *at = names->items[0]; (at = strpbrk(at, DIGITS)); at += strspn(at, DIGITS))
        grid.axis_count++;
    for (size_t i = 0; i < grid.count; i++)
        grid.boxes[i] = box_of_name(&grid, names->items[i]);
    qsort_r(grid.boxes, grid.count, sizeof *grid.boxes, compare_boxes, &grid);
    while (join_boxes(&grid))
        continue;
    do
        index_sides(&grid);
    while (join_boxes(&grid));
    for (size_t i = 0; i < grid.count; i++) {
        strlist_adopt(out, write_box(&grid, &grid.boxes[i], names->items[0]));
        empty_box(&grid, &grid.boxes[i]);
    }
    free(grid.sides);
    free(grid.boxes);
}
