/* Runs one action on the first fake node, and stands in for the engine. */
#ifndef TESTS_ACTION_TRIAL_H
#define TESTS_ACTION_TRIAL_H

#include "clusrun/action/action.h"
#include "clusrun/action/input.h"
#include "tests/unit/clusrun/fake_link.h"

/* A script's `hook` stops the action. */
static struct {
    /* A test may set these between trial_begin and trial_run. */
    struct place place;   /* trial_finish frees its input */
    bool pauses;          /* after each piece of output, for some turns of the loop */
    size_t stopping_step; /* the action is stopped while the step of this number is recorded */
    size_t unstored_step; /* the record of the step of this number cannot be stored */

    struct buffer output[STREAM_COUNT];
    struct buffer outcome;      /* as describe_result gives it, and whether the link broke */
    struct buffer wait_record;  /* what the action had recorded before its wait */
    struct buffer step_records; /* each as STEP:STATE:DONE */

    uv_loop_t loop;
    struct targets targets;
    struct task task;
    struct node_changes changes;
    struct timer *timer;
    uv_async_t more_input;
    const struct action *action;
    struct activity activity;
    struct connection *connection;
    const struct link_events *login_events;
    void (*on_permitted)(void *asker);
    void (*on_recorded)(void *asker, bool is_stored);
    size_t step_count;
    void *asker;
    bool is_paused;
    size_t end_count;
    struct result result;
    bool link_broken;
} trial;

static inline void trial_log_out(void *task)
{
    (void)task;
    connection_close(trial.connection);
    trial.connection = NULL;
    trial.place.link = NULL;
}

/* Only now, after the event, since the result's strings must last until the close. */
static inline void trial_close(void *self)
{
    describe_result(&trial.outcome, &trial.result);
    buffer_add_text(&trial.outcome, trial.link_broken ? " <link broken>" : "");
    action_close(&trial.activity);
    trial_log_out(self);
    uv_unref((uv_handle_t *)&trial.more_input);
}

static inline void trial_on_ended(void *self, const struct result *result, bool link_broken)
{
    (void)self;
    trial.end_count++;
    trial.is_paused = false;
    trial.result = *result;
    trial.link_broken = link_broken;
    timer_set(trial.timer, 0, trial_close);
}

static inline bool trial_on_output(void *self, enum stream stream, const char *data, size_t size)
{
    (void)self;
    FAKE_REQUIRE(!trial.is_paused && !trial.end_count);
    buffer_add(&trial.output[stream], data, size);
    trial.is_paused = trial.pauses;
    return !trial.is_paused;
}

static inline void trial_start(void *self)
{
    static const struct action_events events = {trial_on_output, trial_on_ended};
    trial.activity = action_start(trial.action, &trial.place, &events, self);
    FAKE_REQUIRE(!trial.end_count); /* the end comes from the loop */
}

static inline void trial_on_opened(void *self)
{
    (void)self;
    trial.place.link = connection_link(trial.connection);
    trial.login_events->opened(trial.asker);
}

static inline void trial_on_failed(void *self, const struct link_failure *failure)
{
    (void)self;
    trial.login_events->failed(trial.asker, failure);
}

static inline void trial_log_in(void *task, const struct link_events *events, void *asker)
{
    static const struct link_events own = {trial_on_opened, trial_on_failed};
    trial_log_out(task);
    trial.login_events = events;
    trial.asker = asker;
    trial.connection = connection_open(trial.place.dialer, trial.task.node, &own, NULL);
}

static inline void trial_permit(void *self)
{
    (void)self;
    fake_log(fake.nodes, "record", strlen("record"));
    trial.on_permitted(trial.asker);
}

static inline void trial_ask_to_send(void *task, void (*on_permitted)(void *asker), void *asker)
{
    (void)task;
    trial.on_permitted = on_permitted;
    trial.asker = asker;
    timer_set(trial.timer, 0, trial_permit);
}

static inline void trial_record_wait(void *task, const struct result *command)
{
    (void)task;
    describe_result(&trial.wait_record, command);
}

static inline void trial_stop(void)
{
    action_stop(trial.activity, STATE_CANCELLED, "interrupted");
}

static inline void trial_answer_step(void *self)
{
    (void)self;
    if (++trial.step_count == trial.stopping_step)
        trial_stop();
    FAKE_REQUIRE(!trial.end_count);
    trial.on_recorded(trial.asker, trial.step_count != trial.unstored_step);
}

static inline void trial_record_step(void *task, const char *step, const struct result *so_far,
                                     void (*on_recorded)(void *asker, bool is_stored), void *asker)
{
    (void)task;
    buffer_format(&trial.step_records, "%s%s:%s:%zu", trial.step_records.size ? " " : "", step,
                  state_name(so_far->state), so_far->steps_done);
    if (!on_recorded)
        return;
    trial.on_recorded = on_recorded;
    trial.asker = asker;
    timer_set(trial.timer, 0, trial_answer_step);
}

static inline void trial_nudge(uv_async_t *more_input)
{
    (void)more_input;
    action_nudge(trial.activity);
}

static inline void trial_on_more_input(void *self)
{
    (void)self;
    MUST(uv_async_send(&trial.more_input));
}

static inline void trial_begin(struct fake_script script)
{
    static const struct task_control control = {.ask_to_send = trial_ask_to_send,
                                                .record_wait = trial_record_wait,
                                                .record_step = trial_record_step,
                                                .log_in_again = trial_log_in,
                                                .log_out = trial_log_out};
    memset(&trial, 0, sizeof trial);
    assert_int_equal(uv_loop_init(&trial.loop), 0);
    assert_int_equal(uv_async_init(&trial.loop, &trial.more_input, trial_nudge), 0);
    trial.targets = fake_begin(1, script);
    fake.hook = trial_stop;
    trial.task.node = trial.targets.nodes;
    trial.timer = timer_new(&trial.loop, NULL);
    trial.place = (struct place){.loop = &trial.loop,
                                 .task = &trial.task,
                                 .dialer = dialer_new(NULL, &trial.loop, 1),
                                 .run_id = "run1",
                                 .targets = &trial.targets,
                                 .fanout = 1,
                                 .vault = vault_new(),
                                 .control = &control,
                                 .changes = &trial.changes};
}

static inline void trial_run(const struct action *action)
{
    static const struct link_events first_login = {.opened = trial_start};
    trial.action = action;
    if (trial.place.input)
        input_start(trial.place.input, trial_on_more_input, NULL);
    else
        uv_unref((uv_handle_t *)&trial.more_input);
    if (trial.place.earlier || action->type->logs_in_itself)
        trial_start(NULL);
    else
        trial_log_in(NULL, &first_login, NULL);
    /* A node that is not paused goes on within a turn, so idle turns would show its output. */
    while (trial.pauses && !trial.end_count) {
        for (int turn = 0; turn < 8; turn++)
            (void)uv_run(&trial.loop, UV_RUN_NOWAIT);
        trial.is_paused = false;
        action_nudge(trial.activity);
    }
    assert_int_equal(uv_run(&trial.loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(trial.end_count, 1);
}

/* Checks the outcome, what the node saw, and that nothing is left open. */
static inline void trial_finish(const char *name, const char *outcome, const char *log)
{
    assert_text(name, &trial.outcome, outcome);
    assert_text(name, &fake.nodes[0].log, log);
    input_free(trial.place.input);
    uv_close((uv_handle_t *)&trial.more_input, NULL);
    dialer_close(trial.place.dialer);
    vault_free(trial.place.vault);
    timer_free(trial.timer);
    assert_int_equal(uv_run(&trial.loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&trial.loop), 0);
    fake_finish();
    buffer_free(&trial.output[STREAM_OUT]);
    buffer_free(&trial.output[STREAM_ERR]);
    buffer_free(&trial.outcome);
    buffer_free(&trial.wait_record);
    buffer_free(&trial.step_records);
}

#endif
