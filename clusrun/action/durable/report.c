#include "clusrun/action/durable/report.h"

#include "clusrun/action/guard.h"
#include "clusrun/action/process_status.h"
#include "common/alloc.h"
#include "common/cksum.h"
#include "common/number.h"
#include "common/text.h"

#include <stdlib.h>

enum {
    LONGEST_MESSAGE = 8192
};

struct report {
    struct report_progress progress;
    bool leaves;
    const struct report_events *events;
    void *owner;

    struct process_status status;
    enum state stopped_as; /* STATE_SKIPPED unless a stop began before the exit */
    bool has_verdict;      /* of that stop */
    bool is_stop_confirmed;
    uint64_t duration; /* on the node, or 0 */
    bool was_cut;
    bool was_left;
    uint64_t overdue_since; /* or 0 */
    bool was_kept[STREAM_COUNT];
    char *sums[STREAM_COUNT];             /* the node's */
    struct cksum *received[STREAM_COUNT]; /* NULL until there is output */
    uint64_t sizes[STREAM_COUNT]; /* as last reported; once it is over, what is to be received */
    uint64_t quiet_since;         /* when an answer first had them while it was ending, or 0 */
    struct error cause;

    /* Of the session. */
    char *mark; /* with the \001 and the space */
    struct buffer held[STREAM_COUNT];
    bool is_login_over;
    bool is_following;
    bool has_ready;
    char *refusal;
};

struct report *report_new(bool leaves, const struct report_events *events, void *owner)
{
    struct report *report = alloc_zeroed(1, sizeof *report);
    *report = (struct report){.leaves = leaves, .events = events, .owner = owner};
    return report;
}

void report_begin_session(struct report *report, const char *mark)
{
    struct report_progress *progress = &report->progress;
    alloc_replace(&report->mark, alloc_format("\001%s ", mark));
    alloc_replace(&report->refusal, NULL);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&report->held[stream]);
    report->is_login_over = report->is_following = report->has_ready = false;
    progress->is_ready = progress->was_removed = progress->holds_bytes = false;
    progress->answers = 0;
    progress->refusal = NULL;
}

void report_follow(struct report *report)
{
    report->is_following = true;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        buffer_free(&report->held[stream]);
        cksum_free(report->received[stream]);
        free(report->sums[stream]);
    }
    process_status_clear(&report->status);
    free(report->mark);
    free(report->refusal);
    free(report);
}

const struct report_progress *report_progress(const struct report *report)
{
    return &report->progress;
}

static void refuse(struct report *report, const char *why)
{
    if (!report->refusal)
        report->progress.refusal = report->refusal = alloc_text(why);
}

static bool read_sizes(char *text, uint64_t sizes[STREAM_COUNT])
{
    struct error ignored;
    const char *second = text_cut(text, ' ');
    return second && number_parse(text, 0, INT64_MAX, &sizes[STREAM_OUT], &ignored) &&
           number_parse(second, 0, INT64_MAX, &sizes[STREAM_ERR], &ignored);
}

static bool awaits_verdict(const struct report *report)
{
    return report->stopped_as != STATE_SKIPPED && !report->has_verdict;
}

/* Files that have become shorter, as after a power cut, will never give what was promised. */
static void note_shrinking(struct report *report, const uint64_t sizes[STREAM_COUNT])
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        uint64_t received = report->progress.received[stream];
        if (sizes[stream] >= report->sizes[stream])
            continue;
        report->was_cut |= received < report->sizes[stream];
        report->sizes[stream] = sizes[stream];
    }
}

static void take_answer(struct report *report, enum spool_state state,
                        const uint64_t sizes[STREAM_COUNT], uint64_t now)
{
    struct report_progress *progress = &report->progress;
    progress->answers++;
    progress->state = state;
    if (progress->is_over || progress->is_closed) {
        note_shrinking(report, sizes);
        /* The guard may outlive the keeper, but not by long. */
        report->quiet_since = report->quiet_since ? report->quiet_since : now;
        progress->is_over |= state != SPOOL_ALIVE && now - report->quiet_since >= GUARD_MOST_MS;
        return;
    }
    bool has_grown = memcmp(sizes, report->sizes, sizeof report->sizes) != 0;
    bool was_quiet = report->quiet_since != 0;
    memcpy(report->sizes, sizes, sizeof report->sizes);
    if (progress->is_ending && (has_grown || !was_quiet))
        report->quiet_since = now;

    bool is_silent = progress->is_ending && now - report->quiet_since >= REPORT_LINGER_MS;
    bool goes_on =
        was_quiet && has_grown; /* something still prints, though the command has ended */
    if (state != SPOOL_ALIVE || (is_silent && !awaits_verdict(report)))
        progress->is_over = true;
    else if (report->has_verdict)
        progress->is_over = !report->is_stop_confirmed || goes_on;
    else if (report->overdue_since)
        progress->is_over = progress->is_ending && now - report->overdue_since >= REPORT_LINGER_MS;
    else if (!awaits_verdict(report) && report->leaves)
        progress->is_over = report->was_left = !progress->is_ending || goes_on;
}

static void take_fact(struct report *report, const char *word, char *rest, uint64_t now)
{
    struct report_progress *progress = &report->progress;
    struct process_status *status = &report->status;
    struct error ignored;
    uint64_t numbers[STREAM_COUNT];
    enum stream stream = text_starts_with(rest, "err") ? STREAM_ERR : STREAM_OUT;
    if (strcmp(word, "exit") == 0 && !status->has_exited &&
        number_parse(rest, 0, 255, numbers, &ignored)) {
        process_status_set_exit(status, (int)numbers[0], NULL);
    } else if (strcmp(word, "signal") == 0 && !status->has_exited) {
        process_status_set_exit(status, 0, rest);
    } else if (strcmp(word, "stopping") == 0 && !status->has_exited &&
               report->stopped_as == STATE_SKIPPED) {
        report->stopped_as = strcmp(rest, "timeout") == 0 ? STATE_TIMEOUT : STATE_CANCELLED;
    } else if (strcmp(word, "stopped") == 0 && report->stopped_as != STATE_SKIPPED) {
        report->has_verdict = true;
        report->is_stop_confirmed |= strcmp(rest, "0") == 0;
    } else if (strcmp(word, "begun") == 0) {
        status->has_begun = true;
    } else if (strcmp(word, "ran") == 0) {
        const char *to = text_cut(rest, ' ');
        if (to && duration_parse(rest, &numbers[0], &ignored) &&
            duration_parse(to, &numbers[1], &ignored) && numbers[0] <= numbers[1])
            report->duration = 1 + numbers[1] - numbers[0];
    } else if (strcmp(word, "kept") == 0) {
        report->was_kept[stream] = true;
    } else if (strcmp(word, "sum") == 0) {
        alloc_replace(&report->sums[stream], alloc_text(text_cut(rest, ' ')));
    } else if (strcmp(word, "overdue") == 0 && !report->overdue_since) {
        report->overdue_since = now;
    } else if (strcmp(word, "cut") == 0) {
        report->was_cut = true;
    } else if (strcmp(word, "closed") == 0 && !progress->is_closed && read_sizes(rest, numbers)) {
        memcpy(report->sizes, numbers, sizeof numbers);
        report->quiet_since = 0;
        progress->is_closed = true;
    }
    progress->is_ending = status->has_exited || report->has_verdict || progress->is_closed;
    progress->is_over |= progress->is_closed && !awaits_verdict(report);
}

static void take_message(struct report *report, char *word, uint64_t now)
{
    static const char *const states[] = {"",         "alive",     "vanished",
                                         "rebooted", "unstarted", "missing"};
    char *rest = text_cut(word, ' ');
    uint64_t sizes[STREAM_COUNT];
    enum spool_state state = SPOOL_MISSING;
    while (state != SPOOL_UNKNOWN && strcmp(word, states[state]) != 0)
        state--;
    if (strcmp(word, "ready") == 0)
        report->has_ready = true;
    else if (strcmp(word, "removed") == 0)
        report->progress.was_removed = true;
    else if (strcmp(word, "stderr") == 0)
        refuse(report, "its login sends stderr to stdout");
    else if (strcmp(word, "refused") == 0 && rest)
        refuse(report, rest);
    else if (state == SPOOL_UNKNOWN && !report->was_left)
        take_fact(report, word, rest ? rest : word + strlen(word), now);
    else if (state != SPOOL_UNKNOWN && rest && read_sizes(rest, sizes))
        take_answer(report, state, sizes, now);
}

static void pass_on(struct report *report, enum stream stream, const char *data, size_t size)
{
    if (!size)
        return;
    if (!report->is_following || (stream == STREAM_ERR && !report->is_login_over)) {
        report->events->login_text(report->owner, data, size);
        return;
    }
    if (!report->received[stream])
        report->received[stream] = cksum_new();
    cksum_add(report->received[stream], data, size);
    report->progress.received[stream] += size;
    report->events->output(report->owner, stream, data, size);
}

/* Where the mark begins, or the end of the text that could be the start of one. */
static size_t find_mark(const struct buffer *text, const char *mark)
{
    size_t length = strlen(mark);
    const char *found = memmem(text->data, text->size, mark, length);
    if (found)
        return (size_t)(found - text->data);
    size_t at = text->size - least(text->size, length - 1);
    while (at < text->size && memcmp(text->data + at, mark, text->size - at) != 0)
        at++;
    return at;
}

static void scan(struct report *report, enum stream stream, uint64_t now)
{
    struct buffer *held = &report->held[stream];
    size_t length = strlen(report->mark);
    while (held->size) {
        bool has_messages = stream == STREAM_OUT || !report->is_login_over;
        size_t before = has_messages ? find_mark(held, report->mark) : held->size;
        pass_on(report, stream, held->data, before);
        buffer_consume(held, before);
        char *end = held->size >= length ? memchr(held->data, '\n', held->size) : NULL;
        if (!end && held->size > LONGEST_MESSAGE) {
            refuse(report, "a message from its spool has no end");
            buffer_truncate(held, 0);
        }
        if (!end)
            break;
        *end = '\0';
        if (stream == STREAM_OUT)
            take_message(report, held->data + length, now);
        report->is_login_over |= stream == STREAM_ERR;
        buffer_consume(held, (size_t)(end + 1 - held->data));
    }
    if (!held->size)
        buffer_free(held); /* thousands of nodes may be followed */
}

void report_add(struct report *report, enum stream stream, const char *data, size_t size,
                uint64_t now)
{
    struct report_progress *progress = &report->progress;
    if (report->refusal && stream == STREAM_OUT)
        return;
    buffer_add(&report->held[stream], data, size);
    scan(report, stream, now);
    progress->is_ready = report->has_ready && report->is_login_over;
    progress->holds_bytes = report->held[STREAM_OUT].size > 0;
    progress->has_output = report->sizes[STREAM_OUT] || report->sizes[STREAM_ERR];
    progress->is_complete = progress->is_over &&
                            progress->received[STREAM_OUT] >= report->sizes[STREAM_OUT] &&
                            progress->received[STREAM_ERR] >= report->sizes[STREAM_ERR];
}

static struct result stopped_result(struct report *report, const struct command *command,
                                    const char *stop_cause)
{
    bool is_doubtful = !report->is_stop_confirmed && report->progress.state != SPOOL_REBOOTED;
    if (report->stopped_as == STATE_TIMEOUT)
        error_set(&report->cause, "stopped after %gs", (double)command->timeout / 1000);
    else
        error_set(&report->cause, "%s", stop_cause ? stop_cause : "stopped by an earlier call");
    if (is_doubtful) {
        struct error cause = report->cause;
        error_set(&report->cause,
                  "%s; the stop was not confirmed: the node may have processes left", cause.text);
    }
    return (struct result){.state = report->stopped_as,
                           .error = report->cause.text,
                           .still_running = is_doubtful,
                           .output_open = !is_doubtful && !report->progress.is_closed};
}

static const char *why_lost(enum spool_state state)
{
    if (state == SPOOL_MISSING)
        return "its spool is gone from the node, which may have rebooted";
    return state == SPOOL_REBOOTED ? "the node rebooted while the command was running"
                                   : "the command's process vanished without an exit status";
}

/* Why the output that has come is not what the command printed, or NULL. */
static const char *why_not_whole(const struct report *report)
{
    bool was_cut = report->was_cut;
    bool differs = false;
    for (enum stream stream = 0; report->progress.is_closed && stream < STREAM_COUNT; stream++) {
        const char *sum = report->sums[stream];
        was_cut |= !report->was_kept[stream] || !sum;
        differs |= sum && report->received[stream] && !cksum_matches(report->received[stream], sum);
    }
    if (was_cut)
        return RESULT_NOT_STORED ": the node's spool reached --spool-limit, its disk was full, or "
                                 "its files could not be read";
    return differs ? RESULT_NOT_STORED ": what arrived is not what the node's spool has; does its "
                                       "login leave a process that prints?"
                   : NULL;
}

struct result report_result(struct report *report, const struct command *command,
                            const char *stop_cause)
{
    const struct report_progress *progress = &report->progress;
    if (report->was_left)
        return (struct result){.state = STATE_RUNNING};
    if (report->status.has_exited && !report->status.signal && !report->status.has_begun)
        process_status_refuse(&report->status, STATE_FAILED,
                              "the login shell ended before it reached the command");
    struct result result = process_status_result(&report->status, command);
    result.output_open = report->status.has_exited && !progress->is_closed;
    if (report->stopped_as != STATE_SKIPPED) {
        result = stopped_result(report, command, stop_cause);
    } else if (!report->status.has_exited ||
               (progress->state == SPOOL_MISSING && !progress->is_closed)) {
        result.state = STATE_LOST;
        result.error = why_lost(progress->state);
    }
    result.duration = report->duration;
    result.output_error = why_not_whole(report);
    return result;
}
