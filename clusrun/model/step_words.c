#include "clusrun/model/step_words.h"

#include "common/visible.h"

enum {
    MOST_LISTED = 5
};

bool step_is_left(const struct result *result, const struct strlist *steps)
{
    return result->step && result->state != STATE_OK && steps && result->steps_done < steps->count;
}

bool step_is_part_way(const struct result *result, const struct strlist *steps)
{
    return step_is_left(result, steps) &&
           (result->steps_done || !(result->step_unsent || result_was_never_sent(result)));
}

void step_add_cause(struct buffer *out, const struct result *result, const struct strlist *steps)
{
    if (step_is_left(result, steps)) {
        buffer_add_text(out, "at ");
        visible_text(out, result->step);
        if (result->error || result->signal || result->has_exit)
            buffer_add_text(out, ": ");
    }
    result_add_cause(out, result);
}

static void add_names(struct buffer *out, const struct strlist *steps, size_t from, size_t to)
{
    bool is_long = to - from > MOST_LISTED;
    if (from == to)
        buffer_add_text(out, "none");
    for (size_t i = from; i < to; i = is_long && i == from ? to - 1 : i + 1) {
        if (i > from)
            buffer_add_text(out, is_long ? " ... " : ", ");
        visible_text(out, steps->items[i]);
    }
    if (is_long)
        buffer_format(out, " (%zu steps)", to - from);
}

void step_add_progress(struct buffer *out, const struct result *result, const struct strlist *steps)
{
    size_t done = result->steps_done < steps->count ? result->steps_done : steps->count;
    buffer_add_text(out, "done: ");
    add_names(out, steps, 0, done);
    buffer_add_text(out, "; not done: ");
    add_names(out, steps, done, steps->count);
}
