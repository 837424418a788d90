#include "clusrun/record/attempts.h"

#include "clusrun/model/json.h"
#include "clusrun/record/copies.h"
#include "clusrun/record/tuned.h"
#include "common/alloc.h"
#include "hostlists/nodeset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of one node, or of one step on one node. */
struct track {
    size_t starts;
    bool is_running;
    bool is_waiting; /* its last line says so */
};

struct walk {
    const struct manifest_file *manifest;
    struct table *tracks;
    struct attempt_gaps *gaps;
    bool (*visit)(void *context, const struct past_attempt *attempt, struct error *err);
    void *context;
};

static struct track *track_of(struct walk *walk, const struct past_attempt *attempt, size_t round)
{
    const uint64_t key[] = {attempt->rank, attempt->index};
    void **slot = table_slot(walk->tracks, key, sizeof key);
    if (!*slot) {
        *slot = alloc_zeroed(1, sizeof(struct track));
        walk->gaps->lacks_rounds |= round > 1;
    }
    return *slot;
}

static bool was_sent(enum state state, bool was_running)
{
    return state == STATE_OK || state == STATE_FAILED || state == STATE_SIGNALED ||
           state == STATE_TIMEOUT || state == STATE_LOST ||
           (state == STATE_CANCELLED && was_running);
}

/* Whether the line ends an attempt. The ledger has vouched for it. */
static bool read_line(struct walk *walk, json_t *line, struct past_attempt *attempt)
{
    const json_t *index = json_object_get(line, "index");
    const char *node = json_string_value(json_object_get(line, "node"));
    const char *state = json_string_value(json_object_get(line, "state"));
    bool is_start = state && strcmp(state, "running") == 0;
    if (is_start)
        json_put_text(line, "state", state_name(STATE_LOST));
    struct strlist texts = {0};
    struct result result;
    bool ok = node && manifest_file_find(walk->manifest, node, &attempt->rank) &&
              result_from_json(line, &texts, &result, &(struct error){0});
    /* A tuning's verdict on a node is written like a command, but nothing carried it there. */
    bool is_verdict = ok && tuned_is_kind(&walk->manifest->manifest) && !result.transport;
    strlist_free(&texts);
    if (!ok || is_verdict)
        return false;

    attempt->has_index = index != NULL;
    attempt->index = (uint64_t)json_integer_value(index);
    struct track *track = track_of(walk, attempt, result.round);
    bool was_running = track->is_running;
    bool begins_wait = is_start && was_running && result.is_waiting && !track->is_waiting;
    track->is_waiting = result.is_waiting;
    if (begins_wait)
        return false;
    bool is_end = !is_start && was_sent(result.state, was_running);
    track->is_running = is_start;
    track->starts += is_start || (is_end && !was_running);
    walk->gaps->unfinished += is_start;
    walk->gaps->unfinished -= !is_start && was_running;
    attempt->number = result.round ? result.round : track->starts;
    attempt->started = result.started;
    attempt->duration = result.duration;
    return is_end;
}

/* The journal has only the node that launched a trial, which is the first of them. */
static bool visit_trial(const struct walk *walk, const json_t *trial, size_t number,
                        struct error *err)
{
    const char *text = json_string_value(json_object_get(trial, "nodes"));
    const json_t *seconds = json_object_get(trial, "seconds");
    if (!text || !json_is_number(seconds) || json_number_value(seconds) < 0 ||
        json_number_value(seconds) >= 1e10)
        return error_set(err, "it needs nodes and seconds");
    struct nodeset *set = nodeset_parse(text, NULL, err);
    if (!set)
        return false;
    struct past_attempt attempt = {.number = number,
                                   .is_trial = true,
                                   .duration =
                                       (uint64_t)llround(json_number_value(seconds) * 1000)};
    const struct manifest *manifest = &walk->manifest->manifest;
    size_t found = 0;
    bool ok = true;
    for (; ok && attempt.rank < manifest->node_count; attempt.rank++)
        if (nodeset_has(set, manifest->nodes[attempt.rank].name) && found++)
            ok = walk->visit(walk->context, &attempt, err);
    ok =
        ok && (found == nodeset_count(set) || error_set(err, "it names a node that the run lacks"));
    nodeset_free(set);
    return ok;
}

static bool visit_trials(const struct walk *walk, const struct past_run *run, struct error *err)
{
    struct buffer text = {0};
    bool ok = tuned_read(run, &text, err);
    json_t *root = ok ? json_loadb(buffer_text(&text), text.size, 0, NULL) : NULL;
    const json_t *trials = json_object_get(root, "trials");
    ok = ok && (json_is_array(trials) || error_set(err, TUNED_RESULT " has no list of trials"));
    for (size_t i = 0; ok && i < json_array_size(trials); i++)
        ok = visit_trial(walk, json_array_get(trials, i), i + 1, err) ||
             error_wrap(err, "trial %zu in " TUNED_RESULT, i + 1);
    json_decref(root);
    buffer_free(&text);
    return ok;
}

bool attempts_visit(const struct past_run *run,
                    bool (*visit)(void *context, const struct past_attempt *attempt,
                                  struct error *err),
                    void *context, struct attempt_gaps *gaps, struct error *err)
{
    const struct stored *stored = run->results;
    *gaps = (struct attempt_gaps){0};
    if (!stored->has_journal)
        return error_set(err, "its results are missing, so what ran is unknown");
    struct walk walk = {&stored->file, table_new(), gaps, visit, context};
    const char *data = buffer_text(&stored->journal);
    bool ok = true;
    for (size_t at = 0, size = stored->ledger.whole_size; ok && at < size;) {
        const char *newline = memchr(data + at, '\n', size - at);
        size_t length = newline ? (size_t)(newline + 1 - (data + at)) : size - at;
        json_t *line = json_loadb(data + at, length, 0, NULL);
        struct past_attempt attempt = {0};
        ok = !line || !read_line(&walk, line, &attempt) || visit(context, &attempt, err);
        json_decref(line);
        at += length;
    }
    table_free(walk.tracks, free);
    return ok && (!tuned_is_kind(&stored->file.manifest) || visit_trials(&walk, run, err));
}
