#include "hostlists/brackets.h"

#include "common/alloc.h"
#include "common/number.h"
#include "hostlists/target.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

enum {
    MOST_DIGITS = 18
};

struct range {
    uint64_t first;
    uint64_t last;
    uint64_t step;
    size_t width;
};

/* One pair of brackets, and the text from there to the next. */
struct axis {
    size_t first_range;
    size_t end_range;
    const char *suffix;

    size_t range;
    uint64_t value;
    size_t offset; /* where `value` stands in the word */
    size_t end;
};

struct brackets {
    char *text; /* cut into the prefix and the axes' suffixes */
    struct range *ranges;
    size_t range_count;
    size_t range_capacity;
    struct axis *axes;
    size_t axis_count;
    size_t axis_capacity;
    uint64_t count;
    size_t longest;
    bool has_started;
    char word[NODE_NAME_SIZE];
};

static size_t width_of(uint64_t value, size_t padded)
{
    size_t width = 1;
    for (; value >= 10; value /= 10)
        width++;
    return width > padded ? width : padded;
}

/* Returns the number of digits, or 0 where there is no number of a size that can be counted. */
static size_t take_number(const char **at, uint64_t *value)
{
    *at += strspn(*at, BLANKS);
    size_t digits = strspn(*at, DIGITS);
    if (!digits || digits > MOST_DIGITS)
        return 0;
    *value = strtoull(*at, NULL, 10);
    *at += digits;
    *at += strspn(*at, BLANKS);
    return digits;
}

static bool parse_range(const char *text, struct range *range, struct error *err)
{
    const char *at = text;
    *range = (struct range){.step = 1};
    size_t first_digits = take_number(&at, &range->first);
    size_t last_digits = first_digits;
    bool has_step = true;
    range->last = range->first;
    range->width = first_digits;
    if (first_digits && *at == '-') {
        at++;
        last_digits = take_number(&at, &range->last);
        if (*at == '/') {
            at++;
            has_step = take_number(&at, &range->step) > 0;
        }
    }
    if (!last_digits || !has_step || *at)
        return error_set(err,
                         "'%s' is not a range; write it like [7], [01-16,20] or [0-30/2], with "
                         "up to %d digits a number",
                         text, MOST_DIGITS);
    if (range->last < range->first)
        return error_set(err, "the range %s runs backwards; put the smaller number first", text);
    if (!range->step)
        return error_set(err, "the range %s has a step of 0; use 1 or more", text);
    if (last_digits > width_of(range->last, 0) && last_digits != first_digits)
        return error_set(
            err, "the ends of the range %s differ in padding; give both as many digits", text);
    return true;
}

static bool parse_axis(struct brackets *brackets, char *list, const char *suffix, struct error *err)
{
    struct axis axis = {.first_range = brackets->range_count, .suffix = suffix};
    uint64_t count = 0;
    size_t widest = 0;
    while (list) {
        struct range range;
        if (!parse_range(strsep(&list, ","), &range, err))
            return false;
        APPEND(brackets->ranges, brackets->range_count, brackets->range_capacity, range);
        uint64_t steps = (range.last - range.first) / range.step;
        count = least(count + steps + 1, UINT32_MAX);
        widest =
            width_of(range.first + steps * range.step, range.width > widest ? range.width : widest);
    }
    axis.end_range = brackets->range_count;
    APPEND(brackets->axes, brackets->axis_count, brackets->axis_capacity, axis);
    brackets->count = least(brackets->count * count, UINT32_MAX);
    brackets->longest += widest;
    return true;
}

static bool opens_address(const char *text, const char *at)
{
    return (at == text || at[-1] == '@') && at[1 + strcspn(at + 1, ":[]")] == ':';
}

static bool parse_axes(struct brackets *brackets, struct error *err)
{
    bool in_address = false;
    for (char *at = brackets->text; *at; at++) {
        if (*at == '[' && (in_address || !opens_address(brackets->text, at))) {
            char *close = at + 1 + strcspn(at + 1, "[]");
            if (*close != ']')
                return error_set(err, "a '[' lacks its ']'");
            *at = *close = '\0';
            if (!parse_axis(brackets, at + 1, close + 1, err))
                return false;
            at = close;
            continue;
        }
        if (*at == ']' && !in_address)
            return error_set(err, "a ']' lacks its '['");
        if (*at == '[' || *at == ']')
            in_address = *at == '[';
        brackets->longest++;
    }
    if (brackets->longest >= NODE_NAME_SIZE)
        return error_set(err, "a name is longer than the limit of %d bytes", NODE_NAME_SIZE - 1);
    return true;
}

struct brackets *brackets_parse(const char *word, size_t length, struct error *err)
{
    struct brackets *brackets = alloc_zeroed(1, sizeof *brackets);
    brackets->text = alloc_bytes(word, length);
    brackets->count = 1;
    if (parse_axes(brackets, err))
        return brackets;
    brackets_free(brackets);
    return NULL;
}

void brackets_free(struct brackets *brackets)
{
    if (!brackets)
        return;
    free(brackets->text);
    free(brackets->ranges);
    free(brackets->axes);
    free(brackets);
}

uint64_t brackets_count(const struct brackets *brackets)
{
    return brackets->count;
}

static void write_axis(struct brackets *brackets, struct axis *axis)
{
    axis->end = axis->offset + width_of(axis->value, brackets->ranges[axis->range].width);
    uint64_t rest = axis->value;
    for (size_t at = axis->end; at > axis->offset; rest /= 10)
        brackets->word[--at] = (char)('0' + rest % 10);
    size_t size = strlen(axis->suffix) + 1;
    memcpy(brackets->word + axis->end, axis->suffix, size);
}

static const char *restart_from(struct brackets *brackets, size_t index)
{
    for (; index < brackets->axis_count; index++) {
        struct axis *axis = &brackets->axes[index];
        axis->offset = strlen(brackets->word);
        axis->range = axis->first_range;
        axis->value = brackets->ranges[axis->range].first;
        write_axis(brackets, axis);
    }
    return brackets->word;
}

const char *brackets_next(struct brackets *brackets)
{
    if (!brackets->has_started) {
        brackets->has_started = true;
        memcpy(brackets->word, brackets->text, strlen(brackets->text) + 1);
        return restart_from(brackets, 0);
    }
    for (size_t index = brackets->axis_count; index > 0; index--) {
        struct axis *axis = &brackets->axes[index - 1];
        const struct range *range = &brackets->ranges[axis->range];
        if (range->last - axis->value >= range->step) {
            axis->value += range->step;
        } else if (axis->range + 1 < axis->end_range) {
            axis->value = brackets->ranges[++axis->range].first;
        } else {
            continue;
        }
        write_axis(brackets, axis);
        return restart_from(brackets, index);
    }
    return NULL;
}

struct digit_run brackets_take_run(struct brackets *brackets)
{
    if (!brackets->axis_count)
        return (struct digit_run){0};
    struct axis *axis = &brackets->axes[brackets->axis_count - 1];
    const struct range *range = &brackets->ranges[axis->range];
    uint64_t more = least(9 - axis->value % 10, range->last - axis->value) / range->step;
    axis->value += more * range->step;
    return (struct digit_run){axis->end, more ? (unsigned)range->step : 0, (unsigned)more};
}
