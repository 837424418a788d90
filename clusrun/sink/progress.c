/* The progress line. A thread of its own draws it, so it moves on while the nodes are silent. */
#include "clusrun/sink/progress_line.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/terminal.h"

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

struct under_way {
    const char *name; /* NULL in a free slot */
    uint64_t since;
    bool was_sent;
};

struct progress {
    const struct meter *meter;
    bool colored;
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    uint64_t began;
    struct standing ended; /* all but what concerns the tasks under way */
    struct under_way *slots;
    size_t slot_count;
    bool is_stale; /* output may have erased the line */
    bool awaits_change;
    bool is_over;
};

static struct standing standing_now(const struct progress *progress)
{
    uint64_t now = clock_steady_ms();
    struct standing standing = progress->ended;
    standing.elapsed = now - progress->began;
    standing.bytes = meter_read(progress->meter);
    for (size_t i = 0; i < progress->slot_count; i++) {
        const struct under_way *task = &progress->slots[i];
        if (task->name)
            standing_add_running(
                &standing, (struct straggler){task->name, now - task->since, !task->was_sent});
    }
    return standing;
}

static void draw(const struct standing *standing, bool colored)
{
    struct buffer line = {0};
    size_t width = terminal_width(STDERR_FILENO);
    progress_line(&line, standing, width > MARGIN ? width - MARGIN : 0, colored);
    terminal_show_status(buffer_text(&line));
    buffer_free(&line);
}

static void rest(struct progress *progress, long milliseconds, bool until_change)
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
    struct progress *progress = self;
    MUST(pthread_mutex_lock(&progress->lock));
    rest(progress, FIRST_DRAW_MS, false);
    while (!progress->is_over) {
        struct standing standing = standing_now(progress);
        progress->is_stale = false;
        /* The terminal may be stopped with Ctrl-S, and the run must go on. */
        MUST(pthread_mutex_unlock(&progress->lock));
        if (standing.done < standing.total)
            draw(&standing, progress->colored);
        MUST(pthread_mutex_lock(&progress->lock));
        rest(progress, SHORTEST_GAP_MS, false);
        rest(progress, TICK_MS - SHORTEST_GAP_MS, true);
    }
    MUST(pthread_mutex_unlock(&progress->lock));
    return NULL;
}

/* Takes the lock. */
static struct under_way *lock_slot(struct progress *progress, const struct task *task)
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
    struct progress *progress = self;
    *lock_slot(progress, task) = (struct under_way){task->node->name, clock_steady_ms(), false};
    MUST(pthread_mutex_unlock(&progress->lock));
}

static bool progress_start(void *self, const struct task *task, const char *transport,
                           struct error *err)
{
    struct progress *progress = self;
    (void)transport;
    (void)err;
    lock_slot(progress, task)->was_sent = true;
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_end(void *self, const struct task *task, const struct result *result,
                         struct error *err)
{
    struct progress *progress = self;
    struct under_way *slot = lock_slot(progress, task);
    (void)err;
    progress->ended.done++;
    progress->ended.failed += result->state != STATE_OK && result->state != STATE_SKIPPED;
    if (slot->name && slot->was_sent) {
        progress->ended.timed++;
        progress->ended.timed_time += clock_steady_ms() - slot->since;
    }
    *slot = (struct under_way){0};
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_withdraw(void *self, const struct task *task, const struct result *result,
                              struct error *err)
{
    struct progress *progress = self;
    (void)result;
    (void)err;
    *lock_slot(progress, task) = (struct under_way){0};
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static bool progress_flush(void *self, struct error *err)
{
    struct progress *progress = self;
    (void)err;
    MUST(pthread_mutex_lock(&progress->lock));
    progress->is_stale = true;
    if (progress->awaits_change)
        MUST(pthread_cond_signal(&progress->changed));
    MUST(pthread_mutex_unlock(&progress->lock));
    return true;
}

static void stop_drawing(struct progress *progress)
{
    if (!progress->has_thread)
        return;
    MUST(pthread_mutex_lock(&progress->lock));
    progress->is_over = true;
    MUST(pthread_cond_signal(&progress->changed));
    MUST(pthread_mutex_unlock(&progress->lock));
    MUST(pthread_join(progress->thread, NULL));
    progress->has_thread = false;
    terminal_take();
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
    struct progress *progress = self;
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
    /* The reader of a pipe, and a user who types the input, write to the terminal out of turn. */
    struct stat out;
    bool is_piped =
        fstat(STDOUT_FILENO, &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode));
    bool is_typed_in = reads_stdin && isatty(STDIN_FILENO);
    return view->progress == PROGRESS_ALWAYS || !(is_piped || is_typed_in);
}

struct sink progress_open(const struct view *view, struct progress_setup setup)
{
    static const struct sink_type silent = {0};
    if (!is_wanted(view, setup.reads_stdin))
        return (struct sink){&silent, NULL};
    struct progress *progress = alloc_zeroed(1, sizeof *progress);
    progress->meter = setup.meter;
    progress->colored = screen_wants_color(view, STDERR_FILENO);
    progress->began = clock_steady_ms();
    progress->ended = (struct standing){.total = setup.task_count, .timeout = setup.timeout};

    pthread_condattr_t steady;
    MUST(pthread_condattr_init(&steady));
    MUST(pthread_condattr_setclock(&steady, CLOCK_MONOTONIC));
    MUST(pthread_cond_init(&progress->changed, &steady));
    MUST(pthread_condattr_destroy(&steady));
    MUST(pthread_mutex_init(&progress->lock, NULL));
    /* Where threads are short, the run matters more than its line. */
    progress->has_thread = pthread_create(&progress->thread, NULL, keep_drawing, progress) == 0;
    return (struct sink){&progress_type, progress};
}
