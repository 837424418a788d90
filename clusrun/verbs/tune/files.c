#include "clusrun/verbs/tune/files.h"

#include "clusrun/cli/verb.h"
#include "clusrun/verbs/tune/page.h"
#include "hostlists/nodeset.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

bool tuned_store(struct record *record, const struct tuned_files *files, struct error *err)
{
    bool in_history = record_add_file(record, COPY_HISTORY, TUNED_RESULT, &files->result, err);
    return record_add_file(record, COPY_DIRECTORY, TUNED_RESULT, &files->result, err) &&
           (!files->input.size ||
            record_add_file(record, COPY_DIRECTORY, TUNED_INPUT, &files->input, err)) &&
           record_add_file(record, COPY_DIRECTORY, TUNED_PAGE, &files->page, err) && in_history;
}

bool tuned_read(const struct past_run *run, struct buffer *result, struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    if (!manifest->verb || strcmp(manifest->verb, "tune") != 0)
        return error_set(err, "run %s was no tuning", manifest->run_id);
    return past_run_read_file(run, TUNED_RESULT, result, err);
}

static json_t *parse(const char *name, const struct buffer *text, struct error *err)
{
    json_error_t why;
    json_t *root = json_loadb(buffer_text(text), text->size, 0, &why);
    if (!root)
        error_set(err, "%s:%d: %s", name, why.line, why.text);
    return root;
}

bool tuned_read_start(const char *name, const struct buffer *text, struct start *start,
                      struct error *err)
{
    json_t *root = parse(name, text, err);
    if (!root)
        return false;
    const char *input = json_string_value(json_object_get(root, "hpl_dat"));
    bool ok = input ? hpl_dat_read(name, input, strlen(input), start, err)
                    : error_set(err, "%s holds no winning values (hpl_dat) to start from", name);
    json_decref(root);
    return ok;
}

int tuned_report(const struct past_run *run, struct error *err)
{
    struct buffer text = {0};
    json_t *root = tuned_read(run, &text, err) ? parse(TUNED_RESULT, &text, err) : NULL;
    buffer_free(&text);
    if (!root)
        return STATUS_NOT_STORED;
    const char *state = json_string_value(json_object_get(root, "state"));
    int status = state && strcmp(state, "ok") == 0 ? STATUS_OK : STATUS_NODES_FAILED;
    tuning_page(&text, root);
    (void)fputs(text.data, stdout);
    buffer_free(&text);
    json_decref(root);
    *err = (struct error){0};
    return status;
}

/* The journal has only the node that launched a trial, which is the first of its nodes. */
static bool visit_trial(const struct attempt_walk *walk, const struct manifest *manifest,
                        const json_t *trial, size_t number, struct error *err)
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
                                   .kind = "trial",
                                   .duration =
                                       (uint64_t)llround(json_number_value(seconds) * 1000)};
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

bool tuned_visit_attempts(const struct past_run *run, struct attempt_walk *walk, struct error *err)
{
    struct buffer text = {0};
    walk->needs_transport = true; /* a verdict on a node is written like a result */
    bool ok = attempts_visit(run, walk, err) && tuned_read(run, &text, err);
    json_t *root = ok ? json_loadb(buffer_text(&text), text.size, 0, NULL) : NULL;
    const json_t *trials = json_object_get(root, "trials");
    ok = ok && (json_is_array(trials) || error_set(err, TUNED_RESULT " has no list of trials"));
    for (size_t i = 0; ok && i < json_array_size(trials); i++)
        ok = visit_trial(walk, past_run_manifest(run), json_array_get(trials, i), i + 1, err) ||
             error_wrap(err, "trial %zu in " TUNED_RESULT, i + 1);
    json_decref(root);
    buffer_free(&text);
    return ok;
}
