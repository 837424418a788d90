/* `attach` shows the record as it grows. Whoever holds the run fills it, or else a collector. */
#include "clusrun/cli/conflicts.h"
#include "clusrun/record/run_name.h"
#include "clusrun/record/stop_request.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/showing.h"
#include "clusrun/verbs/attach/collector.h"
#include "common/clock.h"
#include "common/notice.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

enum {
    LEAST_PAUSE_MS = 100,
    MOST_PAUSE_MS = 5000,
    PAUSE_PER_WORK = 4,    /* so that a huge record takes only a fifth of a CPU */
    TAKE_OVER_MS = 1000,   /* for another `attach` to collect a run that this one cannot */
    STOP_UNHEARD_MS = 5000 /* for a controller to begin to listen, or to end */
};

enum {
    GO_ON = -1 /* in place of an exit status */
};

struct attachment {
    const struct invocation *call;
    struct past_run *first; /* the sinks borrow from it */
    struct past_run *run;   /* as last read */
    struct showing *showing;
    struct replay *replay; /* NULL if nothing is shown before the end */

    pid_t collector;    /* or 0 */
    bool has_collected; /* one try is all: it goes on for as long as --reconnect-for allows */
    bool could_not_store;
    uint64_t refused_since;

    struct stop_request *stop; /* or NULL */
    uint64_t unheard_since;
};

/* Whether `limit` has passed since the first call with `*since` at 0. */
static bool has_lasted(uint64_t *since, uint64_t limit)
{
    *since = *since ? *since : clock_steady_ms();
    return clock_steady_ms() - *since >= limit;
}

static bool read_again(struct attachment *self, struct error *err)
{
    struct past_run *now = past_run_open_again(self->run, err);
    if (!now)
        return false;
    if (self->run != self->first)
        past_run_free(self->run);
    self->run = now;
    return true;
}

static void reap_collector(struct attachment *self, int flags)
{
    int status = 0;
    if (!self->collector || waitpid(self->collector, &status, flags) == 0)
        return;
    self->collector = 0;
    self->could_not_store = WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_STORED;
}

static bool ask_to_stop(struct attachment *self, struct error *err)
{
    if (stop_request_make(self->stop))
        self->unheard_since = 0;
    return !has_lasted(&self->unheard_since, STOP_UNHEARD_MS) ||
           error_set(err,
                     "run %s was not stopped, as its clusrun takes no requests from here: send "
                     "that SIGTERM (the run was started on %s)",
                     past_run_manifest(self->run)->run_id, past_run_origin(self->run)->host);
}

static int finish(struct attachment *self, struct error *err)
{
    int status = showing_finish(self->showing, self->run, err);
    return self->could_not_store && status < STATUS_SIGNAL_BASE ? STATUS_NOT_STORED : status;
}

/* In the child, it returns that one's exit status. */
static int start_collector(struct attachment *self, struct error *err)
{
    int status = GO_ON;
    pid_t child = collector_fork(self->call, self->run, &status, err);
    if (child < 0 && has_lasted(&self->refused_since, TAKE_OVER_MS)) {
        notice("cannot collect run %s: %s", past_run_manifest(self->run)->run_id, err->text);
        return finish(self, err);
    }
    self->collector = child > 0 ? child : 0;
    self->has_collected = child > 0;
    return status;
}

static int take_turn(struct attachment *self, struct error *err)
{
    reap_collector(self, WNOHANG);
    if (self->replay)
        replay_measure(self->replay, self->run);
    if (past_run_is_out_of_date(self->run) && !read_again(self, err))
        return STATUS_NOT_STORED;
    bool is_held = past_run_in_progress(self->run);
    bool needs_collector = past_run_needs_collector(self->run) && !self->has_collected;
    bool waits = is_held && !options_has(self->call->options, OPTION_NO_WAIT);
    if (!self->collector && !needs_collector && !waits)
        return finish(self, err);
    if (is_held)
        self->refused_since = 0;
    if (is_held && self->stop && !self->collector && !ask_to_stop(self, err))
        return STATUS_RUNNING;
    /* Before the output, which may wait for a slow reader. */
    int status = needs_collector ? start_collector(self, err) : GO_ON;
    if (status == GO_ON && self->replay && !replay_advance(self->replay, self->run, err))
        return showing_fail(err);
    return status;
}

static int follow(struct attachment *self, struct error *err)
{
    for (;;) {
        clock_t before = clock();
        int status = take_turn(self, err);
        if (status != GO_ON)
            return status;
        clock_t pause = (clock() - before) / (CLOCKS_PER_SEC / 1000) * PAUSE_PER_WORK;
        pause = pause < LEAST_PAUSE_MS ? LEAST_PAUSE_MS : pause;
        (void)poll(NULL, 0, pause < MOST_PAUSE_MS ? (int)pause : MOST_PAUSE_MS);
    }
}

static bool prepare(struct attachment *self, struct error *err)
{
    const struct options *options = self->call->options;
    bool goes_on = past_run_in_progress(self->run) || past_run_needs_collector(self->run);
    bool stops = options_has(options, OPTION_STOP);
    bool waits = !options_has(options, OPTION_NO_WAIT);
    if (goes_on && stops) {
        self->stop = stop_request_new(self->run, err);
        if (!self->stop)
            return false;
    }
    self->showing = showing_new(options, self->run, goes_on && waits, err);
    if (!self->showing)
        return false;
    self->replay = waits ? showing_live_replay(self->showing) : NULL;
    if (stops)
        notice(goes_on ? "stopping it" : "it has ended, so there is nothing to stop");
    else if (goes_on && waits && !view_from_options(options).no_summary)
        notice("following it; Ctrl-C leaves it going");
    return true;
}

static int attach(const struct invocation *call, struct error *err)
{
    const char *reference = call->arguments.count ? call->arguments.items[0] : NULL;
    if (!run_name_check_reference(reference, err))
        return STATUS_BAD_INPUT;
    struct attachment self = {.call = call};
    self.run = self.first =
        conflicts_check(call->options, err) ? past_run_open(reference, err) : NULL;
    int status = self.run && prepare(&self, err) ? follow(&self, err) : STATUS_BAD_INPUT;
    if (self.collector)
        (void)kill(self.collector, SIGKILL);
    reap_collector(&self, 0);
    showing_free(self.showing);
    stop_request_free(self.stop);
    if (self.run != self.first)
        past_run_free(self.run);
    past_run_free(self.first);
    return status;
}

const struct verb attach_verb = {
    .name = "attach",
    .option_sets = FOR_ATTACH,
    .summary = "follow a run to its end, or stop it",
    .usage = "[options] [RUN]",
    .description =
        "Shows a run's output from its start, follows it, and ends with its summary and\n"
        "exit status. It collects a durable run that no clusrun holds. RUN is an id, a\n"
        "name or an output directory; the default is the last run. Ctrl-C leaves the run\n"
        "going, and any number of people may watch at once.\n",
    .examples = "  clusrun attach\n"
                "  clusrun attach --no-wait -q burn-in\n"
                "  clusrun attach --stop /shared/logs\n",
    .most_arguments = 1,
    .ignores_defaults = true,
    .run = attach,
};
