#include "clusrun/verbs/tune/rounds.h"

#include "clusrun/action/guard.h"
#include "clusrun/action/remote.h"
#include "clusrun/model/grouping.h"
#include "clusrun/verbs/tune/outcome.h"
#include "clusrun/verbs/tune/steps.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"
#include "common/quote.h"

#include <stdlib.h>

enum {
    KEPT_BYTES = 32 << 10, /* the end of stdout, where the result is, and the start of stderr */
    SHORT_ROUND_MS = 60000
};

struct tune_rounds {
    struct run *run;
    struct tuning *tuning;
    struct launcher launcher;
    char token[REMOTE_TOKEN_SIZE]; /* marks HPL's processes on all nodes */
    bool *is_reported;             /* by rank: a notice has said that it is left out */
    uint64_t began;
    struct round_end end;
    bool must_restart; /* since a signal has stopped the run */

    /* Of the last round. */
    struct buffer (*output)[STREAM_COUNT];
    struct tally *tally;
};

static bool keep_output(void *self, const struct task *task, enum stream stream, const char *data,
                        size_t size, struct error *err)
{
    struct buffer *kept = &((struct tune_rounds *)self)->output[task->rank][stream];
    (void)err;
    for (size_t i = 0; i < size && (stream == STREAM_OUT || kept->size < KEPT_BYTES); i++)
        if (data[i])
            buffer_add_byte(kept, data[i]);
    if (kept->size > KEPT_BYTES)
        buffer_consume(kept, kept->size - KEPT_BYTES);
    return true;
}

static void drop_last_round(struct tune_rounds *rounds)
{
    for (size_t rank = 0; rank < rounds->tuning->node_count; rank++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            buffer_free(&rounds->output[rank][stream]);
    tally_free(rounds->tally);
}

/* Gives the next round the first `most` nodes that take part. Returns the first one's rank. */
static size_t choose_nodes(struct tune_rounds *rounds, size_t most)
{
    bool *wanted = run_wanted(rounds->run);
    size_t first = 0;
    size_t count = 0;
    for (size_t rank = 0; rank < rounds->tuning->node_count; rank++) {
        wanted[rank] = !rounds->tuning->nodes[rank].left_out && count < most;
        first = wanted[rank] && !count ? rank : first;
        count += wanted[rank];
    }
    return first;
}

static bool is_ok(const struct tune_rounds *rounds, size_t rank)
{
    return tally_result(rounds->tally, rank)->state == STATE_OK;
}

static const char *stdout_of(const struct tune_rounds *rounds, size_t rank)
{
    return buffer_text(&rounds->output[rank][STREAM_OUT]);
}

/* A forced command can hide the exit status, so a node is ok only if the script's last line is. */
static void require_end_marks(struct tune_rounds *rounds)
{
    for (size_t rank = 0; rank < rounds->tuning->node_count; rank++) {
        if (!is_ok(rounds, rank))
            continue;
        struct result failure = {.state = STATE_FAILED};
        char *rows = launcher_read_end(stdout_of(rounds, rank), &failure.exit);
        failure.has_exit = rows != NULL;
        failure.error = rows ? NULL : "the node's shell ended without confirming its work";
        if (!rows || failure.exit)
            tally_set(rounds->tally, rank, &failure);
        free(rows);
    }
}

/* Runs one round, and frees the script. */
static void run_script(struct tune_rounds *rounds, char *script, uint64_t timeout, bool is_recorded)
{
    static const struct sink_type listener = {.output = keep_output};
    struct run *run = rounds->run;
    struct buffer command = {0};
    struct error err;
    char *confirmed = launcher_confirmed(script);
    quote_command(&command, (const char *[]){"/bin/sh", "-c", confirmed}, 3);
    free(confirmed);
    run_command(run)->text = command.data;
    run_command(run)->timeout = timeout;
    drop_last_round(rounds);
    rounds->tally = tally_new(run_manifest(run)->nodes, rounds->tuning->node_count);
    bool is_ready = run_check(run, &err) && (!rounds->must_restart || run_restart(run, &err));
    if (is_ready) {
        rounds->must_restart = false;
        struct round_end end =
            run_round(run, is_recorded, (struct sink){&listener, rounds}, rounds->tally);
        require_end_marks(rounds);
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

/* The cause is `lead` (or, if that is NULL, how the task ended) and what HPL or mpirun said. */
static struct hpl_result failure_of(const struct tune_rounds *rounds, size_t rank, const char *lead)
{
    const struct result *ending = tally_result(rounds->tally, rank);
    struct buffer cause = {0};
    if (lead)
        buffer_add_text(&cause, lead);
    else
        result_add_cause(&cause, ending);
    bool was_stopped = ending->state == STATE_TIMEOUT || ending->state == STATE_CANCELLED ||
                       ending->state == STATE_SKIPPED || rounds->end.signal;
    char *complaint =
        hpl_complaint(stdout_of(rounds, rank), buffer_text(&rounds->output[rank][STREAM_ERR]));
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

static struct hpl_result read_node(const struct tune_rounds *rounds, size_t rank,
                                   struct problem problem)
{
    char *rows = launcher_read_end(stdout_of(rounds, rank), &(int){0});
    struct hpl_result result = hpl_read_output(rows ? rows : "", problem);
    free(rows);
    if (result.verdict == VERDICT_WRONG)
        return result;
    if (!is_ok(rounds, rank))
        return failure_of(rounds, rank, NULL);
    return result.verdict == VERDICT_PASSED ? result : failure_of(rounds, rank, result.cause);
}

static void send_stop(struct tune_rounds *rounds)
{
    rounds->must_restart = rounds->end.signal != 0;
    run_script(rounds, guard_stop_command(rounds->token), SHORT_ROUND_MS, false);
}

/*
 * The engine stops what it started, but ranks on other nodes depend on mpirun to end them. So the
 * wanted nodes stop every process that has the token in its environment.
 */
static void stop_ranks(struct tune_rounds *rounds)
{
    int signal = rounds->end.signal;
    send_stop(rounds);
    if (rounds->end.signal != signal) /* a first Ctrl-C has cut the stop short */
        send_stop(rounds);

    struct node_group unconfirmed = {0};
    for (size_t rank = 0; rank < rounds->tuning->node_count; rank++) {
        if (!run_wanted(rounds->run)[rank] || is_ok(rounds, rank))
            continue;
        node_group_add(&unconfirmed, rounds->tuning->nodes[rank].node->name);
        char *cause = alloc_format("HPL may still be running there: %s",
                                   failure_of(rounds, rank, NULL).cause);
        tuning_leave_out(rounds->tuning, rank, cause);
        free(cause);
    }
    char *folded = node_group_take(&unconfirmed);
    if (*folded)
        notice("warning: HPL may still be running on %s, where its stop was not confirmed", folded);
    free(folded);
}

/* Of two time limits, where 0 is none. */
static uint64_t shorter(uint64_t first, uint64_t second)
{
    return first && (!second || first < second) ? first : second;
}

static struct hpl_result run_on_all(void *self, struct problem problem, uint64_t limit)
{
    struct tune_rounds *rounds = self;
    size_t first = choose_nodes(rounds, 1);
    size_t nodes = tuning_active(rounds->tuning).count;
    run_script(rounds, launcher_on_all(&rounds->launcher, rounds->tuning, problem),
               shorter(limit, rounds->tuning->options.timeout), true);
    struct hpl_result result = read_node(rounds, first, problem);
    if (!is_ok(rounds, first)) {
        choose_nodes(rounds, SIZE_MAX);
        stop_ranks(rounds);
    }
    if (tuning_active(rounds->tuning).count < nodes)
        tuning_give_up(rounds->tuning, "a node was lost during a trial");
    return result;
}

/* Nodes beyond the fanout wait their turn, so each gets only a part of the time. */
static uint64_t share_of(const struct tune_rounds *rounds, uint64_t limit)
{
    size_t fanout = run_latest_round(rounds->run)->rollout.fanout;
    size_t turns = (tuning_active(rounds->tuning).count + fanout - 1) / fanout;
    return (limit + turns - 1) / turns;
}

static void run_on_each(void *self, struct problem problem, uint64_t limit,
                        struct hpl_result *results)
{
    struct tune_rounds *rounds = self;
    bool *wanted = run_wanted(rounds->run);
    bool must_stop_ranks = false;
    choose_nodes(rounds, SIZE_MAX);
    run_script(rounds, launcher_on_each(&rounds->launcher, rounds->tuning, problem),
               shorter(share_of(rounds, limit), rounds->tuning->options.timeout), true);
    for (size_t rank = 0; rank < rounds->tuning->node_count; rank++) {
        enum state state = tally_result(rounds->tally, rank)->state;
        if (wanted[rank])
            results[rank] = read_node(rounds, rank, problem);
        wanted[rank] = state != STATE_OK && state != STATE_SKIPPED;
        must_stop_ranks |= wanted[rank];
    }
    if (must_stop_ranks)
        stop_ranks(rounds);
}

static void announce(void *self, const char *text)
{
    (void)self;
    notice("%s", text);
}

static uint64_t elapsed(void *self)
{
    return clock_steady_ms() - ((const struct tune_rounds *)self)->began;
}

static void store(struct tune_rounds *rounds)
{
    struct tuned_files files =
        outcome_render(rounds->tuning, run_manifest(rounds->run)->run_id, rounds->launcher.program);
    struct error err;
    if (!tuned_store(run_record(rounds->run), &files, &err) && !rounds->end.store_failed) {
        notice("%s", err.text);
        rounds->end.store_failed = true;
        tuning_give_up(rounds->tuning, "its record could not be stored");
    }
    outcome_release(&files);
}

static void report_left_out(struct tune_rounds *rounds)
{
    struct strlist lines = {0};
    outcome_list_left_out(&lines, rounds->tuning, rounds->is_reported);
    for (size_t i = 0; i < lines.count; i++)
        notice("leaving out %s", lines.items[i]);
    strlist_free(&lines);
}

static void trial_added(void *self)
{
    struct tune_rounds *rounds = self;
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
    report_left_out(rounds);
}

static void survey(struct tune_rounds *rounds)
{
    struct tuning *tuning = rounds->tuning;
    struct error err;
    choose_nodes(rounds, SIZE_MAX);
    run_script(rounds, launcher_survey(&rounds->launcher),
               shorter(SHORT_ROUND_MS, share_of(rounds, tuning->options.budget)), true);
    if (tuning->options.budget && elapsed(rounds) >= tuning->options.budget)
        tuning_give_up(tuning, BUDGET_RAN_OUT);
    for (size_t rank = 0; rank < tuning->node_count && !tuning->error; rank++) {
        if (!is_ok(rounds, rank))
            tuning_leave_out(tuning, rank, failure_of(rounds, rank, NULL).cause);
        else if (!machine_survey(&tuning->nodes[rank].machine, stdout_of(rounds, rank), &err))
            tuning_leave_out(tuning, rank, err.text);
    }
    report_left_out(rounds);
    if (!tuning_active(tuning).count)
        tuning_give_up(tuning, "no node is left");
    if (!steps_check(tuning, &err))
        tuning_give_up(tuning, err.text);
}

/* HPL exits with 0 on a slow or faulty node, so the record needs one more result, a failure. */
static bool record_fault(struct tune_rounds *rounds, size_t rank, const char *cause,
                         struct error *err)
{
    struct sink sink = record_sink(run_record(rounds->run));
    struct task task = {.node = rounds->tuning->nodes[rank].node,
                        .rank = rank,
                        .round = run_latest_round(rounds->run)->number};
    struct result result = {
        .state = STATE_FAILED, .error = cause, .started = clock_wall_ms(), .round = task.round};
    return tally_result(record_tally(run_record(rounds->run)), rank)->state != STATE_OK ||
           (sink_start(sink, &task, NULL, err) && sink_end(sink, &task, &result, err));
}

/* Records a failure for each node that was left out, and for the first node if a trial failed. */
static void close_record(struct tune_rounds *rounds)
{
    const struct tuning *tuning = rounds->tuning;
    struct error err;
    bool ok = true;
    size_t first = choose_nodes(rounds, 1);
    const char *flaw = tuning->error;
    for (size_t i = 0; !flaw && i < tuning->trial_count; i++)
        if (tuning->trials[i].result.verdict != VERDICT_PASSED)
            flaw = tuning->trials[i].result.cause;
    for (size_t rank = 0; ok && rank < tuning->node_count; rank++) {
        const char *cause = tuning->nodes[rank].left_out;
        if (cause || (rank == first && flaw))
            ok = record_fault(rounds, rank, cause ? cause : flaw, &err);
    }
    if (!(record_close(run_record(rounds->run), &err) && ok) && !rounds->end.store_failed) {
        notice("%s", err.text);
        rounds->end.store_failed = true;
    }
}

struct round_end tune_rounds(const struct tune_setup *setup)
{
    size_t count = setup->tuning->node_count;
    struct tune_rounds rounds = {.run = setup->run,
                                 .tuning = setup->tuning,
                                 .launcher = setup->launcher,
                                 .is_reported = alloc_zeroed(count, sizeof(bool)),
                                 .output = alloc_zeroed(count, sizeof *rounds.output),
                                 .began = clock_steady_ms()};
    remote_token(rounds.token);
    char *mark = alloc_format(REMOTE_TOKEN_VARIABLE "=%s", rounds.token);
    rounds.launcher.mark = mark;

    store(&rounds);
    if (!rounds.tuning->error)
        survey(&rounds);
    if (!rounds.tuning->error)
        steps_run(rounds.tuning, &(struct trial_runner){run_on_all, run_on_each, announce,
                                                        trial_added, elapsed, &rounds});
    rounds.tuning->is_over = true;
    store(&rounds);
    close_record(&rounds);

    drop_last_round(&rounds);
    free(rounds.output);
    free(rounds.is_reported);
    free(mark);
    return rounds.end;
}
