#include "clusrun/sink/changes.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"
#include "common/spool.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

/* What a round shows, and when. */
enum show_mode {
    SHOW_LIVE,          /* everything, as it comes */
    SHOW_CHANGED_NODES, /* a node that has changed, when it ends */
    SHOW_CHANGED_ROUND  /* all nodes when the round ends, if any has changed */
};

struct node_history {
    unsigned char digests[STREAM_COUNT][SHA256_DIGEST_LENGTH]; /* of its last round */
    char *outcome;                                             /* likewise */
    EVP_MD_CTX *digesting[STREAM_COUNT];                       /* NULL while there is no output */
    struct spool held[STREAM_COUNT];
    bool was_started;
    bool has_changed;
};

struct changes {
    const struct display *display;
    struct console console;
    enum show_mode later_mode;
    struct node_history *histories; /* by rank */
    struct spool_file *file;

    /* Of the round under way. */
    size_t number;
    time_t began;
    enum show_mode mode;
    struct sink format; /* opened when there is something to show */
    bool is_announced;
    bool has_new_outcome;
    size_t changed_count;
};

static enum show_mode mode_of(const char *format)
{
    if (format_compares(format))
        return SHOW_CHANGED_ROUND;
    return format_is_complete(format) ? SHOW_LIVE : SHOW_CHANGED_NODES;
}

struct changes *changes_new(const struct display *display, struct console console,
                            bool shows_unchanged)
{
    struct changes *changes = alloc_zeroed(1, sizeof *changes);
    *changes = (struct changes){
        .display = display,
        .console = console,
        .later_mode = shows_unchanged ? SHOW_LIVE : mode_of(display->view.format),
        .histories = alloc_zeroed(display->node_count, sizeof *changes->histories),
        .file = spool_file_new(),
    };
    return changes;
}

void changes_free(struct changes *changes)
{
    for (size_t rank = 0; rank < changes->display->node_count; rank++)
        free(changes->histories[rank].outcome);
    free(changes->histories);
    spool_file_free(changes->file);
    free(changes);
}

void changes_announce_round(size_t number, time_t when)
{
    struct buffer text = {0};
    clock_add_local(&text, (int64_t)when * 1000);
    notice("round %zu, %s", number, buffer_text(&text));
    buffer_free(&text);
}

static void announce(struct changes *changes, bool has_failure)
{
    if (changes->is_announced || !view_sums_up(&changes->display->view, has_failure))
        return;
    changes->is_announced = true;
    changes_announce_round(changes->number, changes->began);
}

static struct sink format_of(struct changes *changes)
{
    struct error never;
    if (!changes->format.type) {
        announce(changes, false);
        MUST(!format_open(changes->display, changes->console, &changes->format, &never));
    }
    return changes->format;
}

static bool changes_start(void *self, const struct task *task, const char *transport,
                          struct error *err)
{
    struct changes *changes = self;
    changes->histories[task->rank].was_started = true;
    return changes->mode != SHOW_LIVE || sink_start(format_of(changes), task, transport, err);
}

static bool changes_output(void *self, const struct task *task, enum stream stream,
                           const char *data, size_t size, struct error *err)
{
    struct changes *changes = self;
    struct node_history *history = &changes->histories[task->rank];
    if (!history->digesting[stream]) {
        history->digesting[stream] = EVP_MD_CTX_new();
        MUST(!history->digesting[stream] ||
             !EVP_DigestInit_ex(history->digesting[stream], EVP_sha256(), NULL));
    }
    MUST(!EVP_DigestUpdate(history->digesting[stream], data, size));
    return changes->mode == SHOW_LIVE
               ? sink_output(format_of(changes), task, stream, data, size, err)
               : spool_add(changes->file, &history->held[stream], data, size, err);
}

/* Notes whether the node differs from its last round, and keeps this round for the next time. */
static void compare(struct changes *changes, struct node_history *history,
                    const struct result *result)
{
    struct buffer outcome = {0};
    buffer_format(&outcome, "%s %d%d%d ", state_name(result->state), result->still_running,
                  result->output_open, result->output_error != NULL);
    result_add_cause(&outcome, result);
    history->has_changed = !history->outcome || strcmp(history->outcome, outcome.data) != 0;
    changes->has_new_outcome |= history->has_changed;
    alloc_replace(&history->outcome, buffer_take(&outcome));

    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
        if (history->digesting[stream])
            MUST(!EVP_DigestFinal_ex(history->digesting[stream], digest, NULL));
        EVP_MD_CTX_free(history->digesting[stream]);
        history->digesting[stream] = NULL;
        history->has_changed |= memcmp(digest, history->digests[stream], sizeof digest) != 0;
        memcpy(history->digests[stream], digest, sizeof digest);
    }
    history->has_changed &= !changes->display->view.failures_only || result->state != STATE_OK;
    changes->changed_count += history->has_changed;
}

struct playback {
    struct sink format;
    const struct task *task;
    enum stream stream;
    struct error *err;
    bool ok;
};

static void play_piece(void *context, const char *data, size_t size)
{
    struct playback *playback = context;
    playback->ok = playback->ok && sink_output(playback->format, playback->task, playback->stream,
                                               data, size, playback->err);
}

/* Frees the task's held output, after showing it if `is_shown`. */
static bool release(struct changes *changes, const struct task *task, const struct result *result,
                    bool is_shown, struct error *err)
{
    struct node_history *history = &changes->histories[task->rank];
    struct playback playback = {.task = task, .err = err, .ok = true};
    if (is_shown) {
        playback.format = format_of(changes);
        playback.ok =
            !history->was_started || sink_start(playback.format, task, result->transport, err);
    }
    for (; playback.stream < STREAM_COUNT; playback.stream++) {
        struct spool *held = &history->held[playback.stream];
        if (is_shown && !spool_read(changes->file, held, play_piece, &playback, err))
            playback.ok = false;
        spool_clear(changes->file, held);
    }
    return (!is_shown || sink_end(playback.format, task, result, err)) && playback.ok;
}

static bool changes_end(void *self, const struct task *task, const struct result *result,
                        struct error *err)
{
    struct changes *changes = self;
    struct node_history *history = &changes->histories[task->rank];
    compare(changes, history, result);
    if (result->state != STATE_OK && (history->has_changed || changes->mode == SHOW_LIVE))
        announce(changes, true);
    if (changes->mode != SHOW_LIVE)
        return changes->mode == SHOW_CHANGED_ROUND ||
               release(changes, task, result, history->has_changed, err);
    struct result shown = *result;
    shown.unchanged = !history->has_changed;
    return sink_end(format_of(changes), task, &shown, err);
}

static bool changes_flush(void *self, struct error *err)
{
    const struct changes *changes = self;
    return !changes->format.type || sink_flush(changes->format, err);
}

static void name_changed(const struct changes *changes)
{
    struct node_group changed = {0};
    for (size_t rank = 0; rank < changes->display->node_count; rank++)
        if (changes->histories[rank].has_changed)
            node_group_add(&changed, changes->display->nodes[rank].name);
    char *folded = node_group_take(&changed);
    notice("changed: %s", folded);
    free(folded);
}

static bool changes_finish(void *self, const struct tally *tally, struct error *err)
{
    struct changes *changes = self;
    bool ok = true;
    for (size_t rank = 0; changes->mode == SHOW_CHANGED_ROUND && rank < tally_size(tally); rank++) {
        struct task task = {.node = tally_node(tally, rank), .rank = rank};
        ok = release(changes, &task, tally_result(tally, rank), changes->changed_count, err) && ok;
    }
    ok = (!changes->format.type || sink_finish(changes->format, tally, err)) && ok;
    sink_free(changes->format);
    changes->format = (struct sink){0};

    if (changes->number > 1 && changes->changed_count &&
        view_sums_up(&changes->display->view, true))
        name_changed(changes);
    if (changes->has_new_outcome) {
        announce(changes, tally_status(tally) != 0);
        struct sink summary = summary_open(&changes->display->view, changes->console, NULL);
        ok = sink_finish(summary, tally, err) && ok;
        sink_free(summary);
    }
    return ok;
}

struct sink changes_round(struct changes *changes, size_t number)
{
    static const struct sink_type type = {.start = changes_start,
                                          .output = changes_output,
                                          .end = changes_end,
                                          .flush = changes_flush,
                                          .finish = changes_finish};
    changes->number = number;
    changes->began = time(NULL);
    changes->mode = number == 1 ? SHOW_LIVE : changes->later_mode;
    changes->is_announced = changes->has_new_outcome = false;
    changes->changed_count = 0;
    for (size_t rank = 0; rank < changes->display->node_count; rank++)
        changes->histories[rank].was_started = false;
    return (struct sink){&type, changes};
}
