/* The progress line. A thread of its own draws it, so it moves on while the nodes are silent. */
#include "clusrun/sink/progress_line.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/terminal.h"
#include "common/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_DRAW_MS = 500, /* a quick run shows no line at all */
    SHORTEST_GAP_MS = 40,
    TICK_MS = 250,
    MARGIN = 3 /* columns, so that an echoed ^C does not wrap */
};

struct progress_slot {
    const char *name; /* NULL in a free slot */
    uint64_t since;
    bool has_started;
};

struct progress_sink {
    const struct meter *meter;
    bool colored;
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    uint64_t began;
    struct progress_snapshot ended; /* lacks the running tasks, the time and the bytes */
    struct progress_slot *slots;
    size_t slot_count;
    bool is_stale; /* output may have erased the line */
    bool awaits_change;
    bool is_over;
};

static struct progress_snapshot take_snapshot(const struct progress_sink *progress)
{
    uint64_t now = clock_steady_ms();
    struct progress_snapshot snapshot = progress->ended;
    snapshot.elapsed = now - progress->began;
    snapshot.bytes = meter_read(progress->meter);
    for (size_t i = 0; i < progress->slot_count; i++) {
        const struct progress_slot *task = &progress->slots[i];
        if (task->name)
            snapshot_add_running(&snapshot, (struct running_task){task->name, now - task->since,
                                                                  !task->has_started});
    }
    return snapshot;
}

static void draw(const struct progress_snapshot *snapshot, bool colored)
{
    struct buffer line = {0};
    size_t width = terminal_width(STDERR_FILENO);
    progress_line(&line, snapshot, width > MARGIN ? width - MARGIN : 0, colored);
    terminal_show_status(buffer_text(&line));
    buffer_free(&line);
}

/* Call it with the lock. It wakes early at the end, and with `until_change` also after output. */
static void sleep_for(struct progress_sink *progress, long milliseconds, bool until_change)
{
    struct timespec until;
    MUST(clock_gettime(CLOCK_MONOTONIC, &until));
    until.tv_nsec += milliseconds * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    progress->awaits_change = until_change;
    while (!progress->is_over && !(until_change && progress->is_stale))
        if (pthread_cond_timedwait(&progress->changed, &progress->lock, &until) != 0)
            break;
    progress->awaits_change = false;
}

static void *keep_drawing(void *self)
{
    struct progress_sink *progress = self;
    MUST(pthread_mutex_lock(&progress->lock));
    sleep_for(progress, FIRST_DRAW_MS, false);
    while (!progress->is_over) {
        struct progress_snapshot snapshot = take_snapshot(progress);
        progress->is_stale = false;
        /* Draw without the lock: Ctrl-S can block the write, and the run must go on. */
        MUST(pthread_mutex_unlock(&progress->lock));
        if (snapshot.done < snapshot.total)
            draw(&snapshot, progress->colored);
        MUST(pthread_mutex_lock(&progress->lock));
        sleep_for(progress, SHORTEST_GAP_MS, false);
        sleep_for(progress, TICK_MS - SHORTEST_GAP_MS, true);
    }
    MUST(pthread_mutex_unlock(&progress->lock));
    return NULL;
}

/* Returns with the lock held. */
static struct progress_slot *lock_slot(struct progress_sink *progress, const struct task *task)
{
    MUST(pthread_mutex_lock(&progress->lock));
    size_t known = progress->slot_count;
    if (task->slot >= known) {
        progress->slots = alloc_grow(progress->slots, &progress->slot_count, task->slot + 1,
                                     sizeof *progress->slots);
        memset(progress->slots + known, 0,
               (progress->slot_count - known) * sizeof *progress->slots);
    }
    return &progress->slots[task->slot];
}

static void progress_begin(void *self, const struct task *task)
{
    struct progress_sink *progress = self;
    *lock_slot(progress, task) = (struct progress_slot){task->node->name, clock_steady_ms(), false};
    MUST(pthread_mutex_unlock(&progress->lock));
}

static bool progress_start(void *self, const struct task *task, const char *transport,
                           struct error *err)
{
    struct progress_sink *progress = self;
    (void)transport;
    (void)err;
    lock_slot(progress, task)->has_started = true;
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_end(void *self, const struct task *task, const struct result *result,
                         struct error *err)
{
    struct progress_sink *progress = self;
    struct progress_slot *slot = lock_slot(progress, task);
    (void)err;
    progress->ended.done++;
    progress->ended.failed += result->state != STATE_OK && result->state != STATE_SKIPPED;
    if (slot->name && slot->has_started) {
        progress->ended.timed++;
        progress->ended.timed_time += clock_steady_ms() - slot->since;
    }
    *slot = (struct progress_slot){0};
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_withdraw(void *self, const struct task *task, const struct result *result,
                              struct error *err)
{
    struct progress_sink *progress = self;
    (void)result;
    (void)err;
    *lock_slot(progress, task) = (struct progress_slot){0};
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_flush(void *self, struct error *err)
{
    struct progress_sink *progress = self;
    (void)err;
    MUST(pthread_mutex_lock(&progress->lock));
    progress->is_stale = true;
    if (progress->awaits_change)
        MUST(pthread_cond_signal(&progress->changed));
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static void stop_drawing(struct progress_sink *progress)
{
    if (!progress->has_thread)
        return;
    MUST(pthread_mutex_lock(&progress->lock));
    progress->is_over = true;
    MUST(pthread_cond_signal(&progress->changed));
    MUST(pthread_mutex_unlock(&progress->lock));
    MUST(pthread_join(progress->thread, NULL));
    progress->has_thread = false;
    terminal_take(); /* erases the line */
    terminal_give();
}

static bool progress_finish(void *self, const struct tally *tally, struct error *err)
{
    (void)tally;
    (void)err;
    stop_drawing(self);
    return true;
}

static void progress_free(void *self)
{
    struct progress_sink *progress = self;
    stop_drawing(progress);
    MUST(pthread_cond_destroy(&progress->changed));
    MUST(pthread_mutex_destroy(&progress->lock));
    free(progress->slots);
    free(progress);
}

static const struct sink_type progress_type = {
    .begin = progress_begin,
    .start = progress_start,
    .end = progress_end,
    .withdraw = progress_withdraw,
    .flush = progress_flush,
    .finish = progress_finish,
    .free = progress_free,
};

static bool is_wanted(const struct view *view, bool reads_stdin)
{
    if (view->progress == PROGRESS_NEVER || !terminal_is_capable(STDERR_FILENO))
        return false;
    /* A program that reads our pipe, or a user who types the input, would write over the line. */
    struct stat out;
    bool is_piped =
        fstat(STDOUT_FILENO, &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode));
    bool is_typed_in = reads_stdin && isatty(STDIN_FILENO);
    return view->progress == PROGRESS_ALWAYS || !(is_piped || is_typed_in || view->failures_only);
}

struct sink progress_open(const struct view *view, struct progress_setup setup)
{
    static const struct sink_type silent = {0};
    if (!is_wanted(view, setup.reads_stdin))
        return (struct sink){&silent, NULL};
    struct progress_sink *progress = alloc_zeroed(1, sizeof *progress);
    progress->meter = setup.meter;
    progress->colored = screen_wants_color(view, STDERR_FILENO);
    progress->began = clock_steady_ms();
    progress->ended =
        (struct progress_snapshot){.total = setup.task_count, .timeout = setup.timeout};

    thread_init_condition(&progress->changed);
    MUST(pthread_mutex_init(&progress->lock, NULL));
    /* If no thread can be had, the run goes on without the line. */
    progress->has_thread = pthread_create(&progress->thread, NULL, keep_drawing, progress) == 0;
    return (struct sink){&progress_type, progress};
}
