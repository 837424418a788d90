#include "clusrun/verbs/tune/rounds.h"

#include "clusrun/action/guard.h"
#include "clusrun/action/remote.h"
#include "clusrun/model/json.h"
#include "clusrun/model/summary.h"
#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/outcome.h"
#include "clusrun/verbs/tune/page.h"
#include "clusrun/verbs/tune/steps.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"
#include "common/quote.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_BYTES = 32 << 10, /* the end of stdout, where the result is, and the start of stderr */
    SHORT_ROUND_MS = 60000
};

struct rounds {
    struct tune_setup setup;
    struct tuning *tuning;
    const struct manifest *manifest;
    bool must_restart; /* since a signal has stopped the run */
    char token[REMOTE_TOKEN_SIZE];
    bool *wanted;
    bool *is_reported; /* that it is left out */
    struct buffer (*output)[STREAM_COUNT];
    struct tally *tally; /* of the last round */
    size_t recorded;     /* rounds */
    uint64_t began;
    struct round_end end;
};

static bool keep_output(void *self, const struct task *task, enum stream stream, const char *data,
                        size_t size, struct error *err)
{
    struct buffer *kept = &((struct rounds *)self)->output[task->rank][stream];
    (void)err;
    for (size_t i = 0; i < size && (stream == STREAM_OUT || kept->size < KEPT_BYTES); i++)
        if (data[i])
            buffer_add_byte(kept, data[i]);
    if (kept->size > KEPT_BYTES)
        buffer_consume(kept, kept->size - KEPT_BYTES);
    return true;
}

static void forget(struct rounds *rounds)
{
    for (size_t rank = 0; rank < rounds->manifest->node_count; rank++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            buffer_free(&rounds->output[rank][stream]);
    tally_free(rounds->tally);
}

/* Wants the first `most` of the nodes that take part, and returns the first of all. */
static size_t want(struct rounds *rounds, size_t most)
{
    size_t first = 0;
    size_t count = 0;
    for (size_t rank = 0; rank < rounds->manifest->node_count; rank++) {
        rounds->wanted[rank] = !rounds->tuning->nodes[rank].left_out && count < most;
        first = rounds->wanted[rank] && !count ? rank : first;
        count += rounds->wanted[rank];
    }
    return first;
}

/* Only the script's own last line makes a node ok. */
static void require_ends(struct rounds *rounds)
{
    for (size_t rank = 0; rank < rounds->manifest->node_count; rank++) {
        if (tally_result(rounds->tally, rank)->state != STATE_OK)
            continue;
        struct result failure = {.state = STATE_FAILED};
        char *rows =
            launcher_read_end(buffer_text(&rounds->output[rank][STREAM_OUT]), &failure.exit);
        failure.has_exit = rows != NULL;
        failure.error = rows ? NULL : "the node's shell ended without confirming its work";
        if (!rows || failure.exit)
            tally_set(rounds->tally, rank, &failure);
        free(rows);
    }
}

/* Takes the script over. */
static void run_script(struct rounds *rounds, char *script, uint64_t timeout, bool is_recorded)
{
    static const struct sink_type listener = {.output = keep_output};
    struct run *run = rounds->setup.run;
    struct buffer command = {0};
    struct error err;
    char *confirmed = launcher_confirmed(script);
    quote_command(&command, (const char *[]){"/bin/sh", "-c", confirmed}, 3);
    free(confirmed);
    run_command(run)->text = command.data;
    run_command(run)->timeout = timeout;
    forget(rounds);
    rounds->tally = tally_new(rounds->manifest->nodes, rounds->manifest->node_count);
    bool is_ready = run_check(run, &err) && (!rounds->must_restart || run_restart(run, &err));
    if (is_ready) {
        rounds->must_restart = false;
        struct round_end end =
            run_round(run, is_recorded, (struct sink){&listener, rounds}, rounds->tally);
        require_ends(rounds);
        rounds->recorded++;
        rounds->end.signal = rounds->end.signal ? rounds->end.signal : end.signal;
        rounds->end.store_failed |= end.store_failed;
    } else {
        tuning_give_up(rounds->tuning, err.text);
    }
    if (rounds->end.signal)
        tuning_give_up(rounds->tuning, "it was stopped by a signal");
    if (rounds->end.store_failed)
        tuning_give_up(rounds->tuning, "its record could not be stored");
    run_command(run)->text = "";
    buffer_free(&command);
    free(script);
}

static struct hpl_result failure_of(const struct rounds *rounds, size_t rank, const char *lead)
{
    const struct result *ending = tally_result(rounds->tally, rank);
    struct buffer cause = {0};
    if (lead)
        buffer_add_text(&cause, lead);
    else
        result_add_cause(&cause, ending);
    bool was_stopped = ending->state == STATE_TIMEOUT || ending->state == STATE_CANCELLED ||
                       ending->state == STATE_SKIPPED || rounds->end.signal;
    char *complaint = hpl_complaint(buffer_text(&rounds->output[rank][STREAM_OUT]),
                                    buffer_text(&rounds->output[rank][STREAM_ERR]));
    if (!cause.size)
        buffer_add_text(&cause, state_name(ending->state));
    if (*complaint && !was_stopped)
        buffer_format(&cause, ": %s", complaint);
    struct hpl_result result =
        hpl_failure(was_stopped ? VERDICT_STOPPED : VERDICT_ERROR, "%s", cause.data);
    free(complaint);
    buffer_free(&cause);
    return result;
}

static struct hpl_result read_node(const struct rounds *rounds, size_t rank, struct problem problem)
{
    char *rows = launcher_read_end(buffer_text(&rounds->output[rank][STREAM_OUT]), &(int){0});
    struct hpl_result result = hpl_read_output(rows ? rows : "", problem);
    free(rows);
    if (result.verdict == VERDICT_WRONG)
        return result;
    if (tally_result(rounds->tally, rank)->state != STATE_OK)
        return failure_of(rounds, rank, NULL);
    return result.verdict == VERDICT_PASSED ? result : failure_of(rounds, rank, result.cause);
}

static void stop_ranks(struct rounds *rounds)
{
    rounds->must_restart = rounds->end.signal != 0;
    run_script(rounds, guard_stop_command(rounds->token), SHORT_ROUND_MS, false);
}

/*
 * The engine stops what it started, but ranks on other nodes depend on mpirun to end them. So the
 * wanted nodes are searched for the ranks' mark.
 */
static void clear_up(struct rounds *rounds)
{
    int signal = rounds->end.signal;
    stop_ranks(rounds);
    if (rounds->end.signal != signal) /* the first Ctrl-C must not spare them */
        stop_ranks(rounds);

    struct nodeset *unsure = nodeset_new();
    for (size_t rank = 0; rank < rounds->manifest->node_count; rank++) {
        if (!rounds->wanted[rank] || tally_result(rounds->tally, rank)->state == STATE_OK)
            continue;
        nodeset_add(unsure, rounds->manifest->nodes[rank].name);
        char *cause = alloc_format("HPL may still be running there: %s",
                                   failure_of(rounds, rank, NULL).cause);
        tuning_leave_out(rounds->tuning, rank, cause);
        free(cause);
    }
    char *folded = nodeset_fold(unsure);
    if (*folded)
        notice("warning: HPL may still be running on %s, where its stop was not confirmed", folded);
    free(folded);
    nodeset_free(unsure);
}

static uint64_t shorter(uint64_t first, uint64_t second)
{
    return first && (!second || first < second) ? first : second;
}

static struct hpl_result run_on_all(void *self, struct problem problem, uint64_t limit)
{
    struct rounds *rounds = self;
    size_t first = want(rounds, 1);
    size_t nodes = tuning_active(rounds->tuning).count;
    run_script(rounds, launcher_on_all(&rounds->setup.launcher, rounds->tuning, problem),
               shorter(limit, rounds->tuning->options.timeout), true);
    struct hpl_result result = read_node(rounds, first, problem);
    if (tally_result(rounds->tally, first)->state != STATE_OK) {
        want(rounds, SIZE_MAX);
        clear_up(rounds);
    }
    if (tuning_active(rounds->tuning).count < nodes)
        tuning_give_up(rounds->tuning, "a node was lost during a trial");
    return result;
}

/* Nodes beyond the fanout wait their turn, so each gets only a part of the time. */
static uint64_t share_of(const struct rounds *rounds, uint64_t limit)
{
    size_t fanout = rounds->setup.fanout;
    size_t turns = (tuning_active(rounds->tuning).count + fanout - 1) / fanout;
    return (limit + turns - 1) / turns;
}

static void run_on_each(void *self, struct problem problem, uint64_t limit,
                        struct hpl_result *results)
{
    struct rounds *rounds = self;
    bool may_have_left_ranks = false;
    want(rounds, SIZE_MAX);
    run_script(rounds, launcher_on_each(&rounds->setup.launcher, rounds->tuning, problem),
               shorter(share_of(rounds, limit), rounds->tuning->options.timeout), true);
    for (size_t rank = 0; rank < rounds->manifest->node_count; rank++) {
        enum state state = tally_result(rounds->tally, rank)->state;
        if (rounds->wanted[rank])
            results[rank] = read_node(rounds, rank, problem);
        rounds->wanted[rank] = state != STATE_OK && state != STATE_SKIPPED;
        may_have_left_ranks |= rounds->wanted[rank];
    }
    if (may_have_left_ranks)
        clear_up(rounds);
}

static void announce(void *self, const char *text)
{
    (void)self;
    notice("%s", text);
}

static uint64_t elapsed(void *self)
{
    return clock_steady_ms() - ((const struct rounds *)self)->began;
}

static void store(struct rounds *rounds)
{
    struct tuned_files files = {0};
    struct error err;
    json_t *outcome =
        outcome_json(rounds->tuning, rounds->manifest->run_id, rounds->setup.launcher.program);
    const char *input = json_string_value(json_object_get(outcome, "hpl_dat"));
    buffer_add_text(&files.input, input ? input : "");
    tuning_page(&files.page, outcome);
    json_write(&files.result, outcome, 0);
    buffer_add_byte(&files.result, '\n');
    if (!tuned_store(run_record(rounds->setup.run), &files, &err) && !rounds->end.store_failed) {
        notice("%s", err.text);
        rounds->end.store_failed = true;
        tuning_give_up(rounds->tuning, "its record could not be stored");
    }
    buffer_free(&files.result);
    buffer_free(&files.input);
    buffer_free(&files.page);
}

static void tell_left_out(struct rounds *rounds)
{
    struct strlist lines = {0};
    outcome_list_left_out(&lines, rounds->tuning, rounds->is_reported);
    for (size_t i = 0; i < lines.count; i++)
        notice("leaving out %s", lines.items[i]);
    strlist_free(&lines);
}

static void trial_added(void *self)
{
    struct rounds *rounds = self;
    const struct tuning *tuning = rounds->tuning;
    struct buffer line = {0};
    outcome_add_trial(&line, &tuning->trials[tuning->trial_count - 1]);
    store(rounds);
    if (tuning->options.budget)
        notice("  %s; %.0fs of %.0fs used", line.data, (double)elapsed(rounds) / 1000,
               (double)tuning->options.budget / 1000);
    else
        notice("  %s", line.data);
    buffer_free(&line);
    tell_left_out(rounds);
}

static void survey(struct rounds *rounds)
{
    struct tuning *tuning = rounds->tuning;
    struct error err;
    want(rounds, SIZE_MAX);
    run_script(rounds, launcher_survey(&rounds->setup.launcher),
               shorter(SHORT_ROUND_MS, share_of(rounds, tuning->options.budget)), true);
    if (tuning->options.budget && elapsed(rounds) >= tuning->options.budget)
        tuning_give_up(tuning, BUDGET_RAN_OUT);
    for (size_t rank = 0; rank < tuning->node_count && !tuning->error; rank++) {
        const char *output = buffer_text(&rounds->output[rank][STREAM_OUT]);
        if (tally_result(rounds->tally, rank)->state != STATE_OK)
            tuning_leave_out(tuning, rank, failure_of(rounds, rank, NULL).cause);
        else if (!machine_survey(&tuning->nodes[rank].machine, output, &err))
            tuning_leave_out(tuning, rank, err.text);
    }
    tell_left_out(rounds);
    if (!tuning_active(tuning).count)
        tuning_give_up(tuning, "no node is left");
    if (!steps_check(tuning, &err))
        tuning_give_up(tuning, err.text);
}

/* HPL exits with 0 on a slow or faulty node, and the record must not leave that as its last word.
 */
static bool record_fault(struct rounds *rounds, size_t rank, const char *cause, struct error *err)
{
    struct sink sink = record_sink(run_record(rounds->setup.run));
    struct task task = {
        .node = &rounds->manifest->nodes[rank], .rank = rank, .round = rounds->recorded};
    struct result result = {
        .state = STATE_FAILED, .error = cause, .started = clock_wall_ms(), .round = task.round};
    return tally_result(record_tally(run_record(rounds->setup.run)), rank)->state != STATE_OK ||
           (sink_start(sink, &task, NULL, err) && sink_end(sink, &task, &result, err));
}

static void close_record(struct rounds *rounds)
{
    const struct tuning *tuning = rounds->tuning;
    struct error err;
    bool ok = true;
    size_t first = want(rounds, 1);
    const char *flaw = tuning->error;
    for (size_t i = 0; !flaw && i < tuning->trial_count; i++)
        if (tuning->trials[i].result.verdict != VERDICT_PASSED)
            flaw = tuning->trials[i].result.cause;
    for (size_t rank = 0; ok && rank < tuning->node_count; rank++) {
        const char *cause = tuning->nodes[rank].left_out;
        if (cause || (rank == first && flaw))
            ok = record_fault(rounds, rank, cause ? cause : flaw, &err);
    }
    if (!(record_close(run_record(rounds->setup.run), &err) && ok) && !rounds->end.store_failed) {
        notice("%s", err.text);
        rounds->end.store_failed = true;
    }
}

struct round_end tune_rounds(const struct tune_setup *setup)
{
    size_t count = run_manifest(setup->run)->node_count;
    struct rounds rounds = {.setup = *setup,
                            .tuning = setup->tuning,
                            .manifest = run_manifest(setup->run),
                            .wanted = run_wanted(setup->run),
                            .is_reported = alloc_zeroed(count, sizeof(bool)),
                            .output = alloc_zeroed(count, sizeof *rounds.output),
                            .began = clock_steady_ms()};
    remote_token(rounds.token);
    char *mark = alloc_format(REMOTE_TOKEN_VARIABLE "=%s", rounds.token);
    rounds.setup.launcher.mark = mark;

    store(&rounds);
    if (!rounds.tuning->error)
        survey(&rounds);
    if (!rounds.tuning->error)
        steps_run(rounds.tuning, &(struct trial_runner){run_on_all, run_on_each, announce,
                                                        trial_added, elapsed, &rounds});
    rounds.tuning->is_over = true;
    store(&rounds);
    close_record(&rounds);

    forget(&rounds);
    free(rounds.output);
    free(rounds.is_reported);
    free(mark);
    return rounds.end;
}
