#include "clusrun/model/result.h"

#include "common/alloc.h"
#include "common/visible.h"

#include <string.h>

static const char *const names[STATE_COUNT] = {
    [STATE_SKIPPED] = "skipped",         [STATE_OK] = "ok",
    [STATE_FAILED] = "failed",           [STATE_SIGNALED] = "signaled",
    [STATE_TIMEOUT] = "timeout",         [STATE_CANCELLED] = "cancelled",
    [STATE_UNREACHABLE] = "unreachable", [STATE_UNTRUSTED] = "untrusted",
    [STATE_DENIED] = "denied",           [STATE_LOST] = "lost",
    [STATE_RUNNING] = "running",
};

const char *state_name(enum state state)
{
    return names[state];
}

bool state_parse(const char *name, enum state *state)
{
    for (enum state candidate = 0; candidate < STATE_COUNT; candidate++) {
        if (strcmp(name, names[candidate]) == 0) {
            *state = candidate;
            return true;
        }
    }
    return false;
}

bool result_is_changed(const struct result *result)
{
    return result->changes.is_known &&
           (result->changes.has_changed || result->changes.would_change);
}

bool result_is_in_doubt(const struct result *result)
{
    return result->state == STATE_LOST || result->state == STATE_RUNNING || result->still_running;
}

bool result_was_never_sent(const struct result *result)
{
    return !result->steps_done &&
           (result->state == STATE_SKIPPED || result->state == STATE_UNREACHABLE ||
            result->state == STATE_UNTRUSTED || result->state == STATE_DENIED ||
            result->was_called_off);
}

enum state state_before_command(enum state state)
{
    if (state == STATE_LOST)
        return STATE_UNREACHABLE;
    return state == STATE_OK ? STATE_FAILED : state;
}

void result_lose_output(struct result *result, const char *cause)
{
    if (!result->output_error)
        result->output_error = cause;
    if (result->state == STATE_OK) {
        result->state = STATE_LOST;
        result->error = "the command succeeded, but its output could not be stored";
    }
}

void result_add_cause(struct buffer *out, const struct result *result)
{
    if (result->error) {
        visible_text(out, result->error);
    } else if (result->signal) {
        buffer_add_text(out, "signal ");
        visible_text(out, result->signal);
    } else if (result->has_exit) {
        buffer_format(out, "exit %d", result->exit);
    }
}

struct result result_copy(const struct result *result, struct strlist *texts)
{
    struct result copy = *result;
    const char **strings[] = {&copy.signal,       &copy.error,   &copy.note, &copy.transport,
                              &copy.output_error, &copy.boot_id, &copy.step, &copy.spool};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = strlist_keep(texts, *strings[i]);
    return copy;
}
