#include "clusrun/record/attempts.h"

#include "clusrun/record/past_run_state.h"

#include <stdlib.h>

/* What the lines so far say of one node, or of one index on one node. */
struct task_lines {
    size_t starts;
    int64_t started; /* of its latest attempt at steps */
    bool is_running;
    bool is_waiting;
};

/* Whether the line ends an attempt. `tasks` holds the task_lines. */
static bool take_line(struct attempt_walk *walk, struct table *tasks, struct results_reader *line,
                      size_t *number)
{
    struct result *result = &line->result;
    if (walk->needs_transport && !result->transport)
        return false;
    const uint64_t key[] = {line->rank, result->index};
    walk->lacks_rounds |= result->round > 1 && !table_get(tasks, key, sizeof key);
    struct task_lines *task = table_ensure(tasks, key, sizeof key, sizeof *task);
    bool is_start = line->is_running;
    if (json_object_get(line->json, RESULTS_OUTCOME)) {
        /* Each step has lines, and an attempt's very first repeats the result before it. */
        if (result->started == task->started)
            return false;
        task->started = result->started;
        result->is_waiting = false;
    } else if (result->step && !task->is_running) {
        return false; /* an earlier result, written again by an attempt that sent nothing */
    }
    bool was_running = task->is_running;
    bool begins_wait = is_start && was_running && result->is_waiting && !task->is_waiting;
    task->is_waiting = result->is_waiting;
    if (begins_wait)
        return false;

    /* The record does not keep this member, but has a `running` line for whatever was sent. */
    result->was_called_off = result->state == STATE_CANCELLED && !was_running;
    bool is_end = !is_start && !result_was_never_sent(result);
    task->is_running = is_start;
    task->starts += is_start || (is_end && !was_running);
    walk->unfinished += is_start;
    walk->unfinished -= !is_start && was_running;
    *number = result->round ? result->round : task->starts;
    return is_end;
}

bool attempts_visit(const struct past_run *run, struct attempt_walk *walk, struct error *err)
{
    const struct record_copy *copy = run->fullest;
    if (!copy->has_journal)
        return error_set(err, "its results are missing, so what ran is unknown");
    struct table *tasks = table_new();
    struct results_reader line = {
        .file = &copy->file, .data = copy->journal.data, .size = copy->journal.size};
    bool ok = true;
    while (ok && results_reader_next(&line, err)) {
        struct past_attempt attempt = {.rank = line.rank,
                                       .has_index = line.result.has_index,
                                       .index = line.result.index,
                                       .kind = "",
                                       .started = line.result.started,
                                       .duration = line.result.duration};
        if (take_line(walk, tasks, &line, &attempt.number))
            ok = walk->visit(walk->context, &attempt, err);
    }
    results_reader_release(&line);
    table_free(tasks, free);
    return ok && !line.has_failed;
}
