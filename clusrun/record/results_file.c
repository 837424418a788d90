#include "clusrun/record/results_file.h"

#include "clusrun/model/json.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define RUNNING "running"
#define CLOSED_FILES "files"
#define STEP_OUTPUT "output"
#define SPOOL_OUTPUT "spool_output"

struct index_result {
    size_t rank; /* of the node of its latest attempt */
    struct result result;
};

struct index_start {
    size_t rank;
    uint64_t index;
};

static const char *const size_keys[STREAM_COUNT] = {"stdout_bytes", "stderr_bytes"};
static const char *const offset_keys[STREAM_COUNT] = {"stdout_offset", "stderr_offset"};

static void put_sizes(json_t *object, const uint64_t *sizes)
{
    for (enum stream stream = 0; sizes && stream < STREAM_COUNT; stream++)
        json_put(object, size_keys[stream], json_integer((json_int_t)sizes[stream]));
}

static void put_offsets(json_t *object, const uint64_t *offsets)
{
    for (enum stream stream = 0; offsets && stream < STREAM_COUNT; stream++)
        json_put(object, offset_keys[stream], json_integer((json_int_t)offsets[stream]));
}

static void add_line(struct buffer *out, json_t *line, struct output_extent extent)
{
    put_offsets(line, extent.offsets);
    put_sizes(line, extent.sizes);
    json_write(out, line, 0);
    buffer_add_byte(out, '\n');
}

void results_file_add_running(struct buffer *out, const char *run_id, const char *node,
                              const struct result *result, struct output_extent extent)
{
    json_t *line = result_to_json(run_id, node, result);
    json_put_text(line, "state", RUNNING);
    /* In an object of their own: to earlier releases, sizes in the line mean that the files exist.
     */
    if (extent.sizes) {
        json_t *files = json_object();
        put_sizes(files, extent.sizes);
        json_put(line, CLOSED_FILES, files);
    }
    add_line(out, line, (struct output_extent){.offsets = extent.offsets});
}

void results_file_add_result(struct buffer *out, const char *run_id, const char *node,
                             const struct result *result, struct output_extent extent)
{
    add_line(out, result_to_json(run_id, node, result), extent);
}

void results_file_add_step(struct buffer *out, const char *run_id, const struct task *task,
                           const struct result *so_far, const uint64_t *offsets,
                           const struct spool_extent *spool)
{
    json_t *line = result_to_json(run_id, task->node->name, so_far);
    json_put_text(line, "state", RUNNING);
    json_put_text(line, RESULTS_OUTCOME, state_name(so_far->state));
    /* In an object of their own: offsets in the line would mean that a round begins there. */
    if (offsets) {
        json_t *output = json_object();
        json_put_text(output, "step", task->step);
        put_offsets(output, offsets);
        json_put(line, STEP_OUTPUT, output);
    }
    if (so_far->spool) {
        json_t *output = json_object();
        put_sizes(output, spool->bytes);
        put_offsets(output, spool->offsets);
        json_put(output, "followed", json_boolean(spool->is_followed));
        json_put(line, SPOOL_OUTPUT, output);
    }
    add_line(out, line, (struct output_extent){0});
}

/* A repeated run drops its older lines, so each of its lines must be enough by itself. */
static void note_files(struct task_files *files, const json_t *line, bool running)
{
    const json_t *sizes = running ? json_object_get(line, CLOSED_FILES) : line;
    files->is_whole = json_object_get(sizes, size_keys[STREAM_OUT]) != NULL;
    bool is_of_round = json_object_get(line, offset_keys[STREAM_OUT]) != NULL;
    files->has_output = running || files->unfinished || (is_of_round && files->is_whole);
    files->unfinished = running;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const json_t *size = json_object_get(sizes, size_keys[stream]);
        files->sizes[stream] = (uint64_t)json_integer_value(size);
        files->offsets[stream] =
            (uint64_t)json_integer_value(json_object_get(line, offset_keys[stream]));
        bool has_bytes = files->sizes[stream] || files->offsets[stream];
        if ((running && !size) || (is_of_round && (stream == STREAM_OUT || has_bytes)))
            files->may_own[stream] = true;
        else if (size && stream == STREAM_ERR && !has_bytes)
            files->may_own[stream] = false;
    }
}

static void note_spool(struct spool_extent *spool, const json_t *output)
{
    spool->is_followed = json_is_true(json_object_get(output, "followed"));
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        spool->bytes[stream] =
            (uint64_t)json_integer_value(json_object_get(output, size_keys[stream]));
        spool->offsets[stream] =
            (uint64_t)json_integer_value(json_object_get(output, offset_keys[stream]));
    }
}

static void keep_steps(struct task_files *files, size_t count)
{
    while (files->step_count > count)
        free(files->steps[--files->step_count].step);
}

/* Not so for a step that printed nothing, or one whose file has since become shorter. */
static bool is_before(const struct step_output *one, const struct step_output *next)
{
    return one->offsets[STREAM_OUT] <= next->offsets[STREAM_OUT] &&
           one->offsets[STREAM_ERR] <= next->offsets[STREAM_ERR] &&
           memcmp(one->offsets, next->offsets, sizeof one->offsets) != 0;
}

static void note_step(struct task_files *files, const struct results_reader *line)
{
    if (line->is_running && !json_object_get(line->json, RESULTS_OUTCOME))
        keep_steps(files, 0); /* a try without steps begins its files anew */
    const json_t *output = json_object_get(line->json, STEP_OUTPUT);
    const char *name = json_string_value(json_object_get(output, "step"));
    if (!name)
        return;
    struct step_output begun = {.step = alloc_text(name)};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        begun.offsets[stream] =
            (uint64_t)json_integer_value(json_object_get(output, offset_keys[stream]));
    while (files->step_count && !is_before(&files->steps[files->step_count - 1], &begun))
        keep_steps(files, files->step_count - 1);
    APPEND(files->steps, files->step_count, files->step_capacity, begun);
}

bool task_files_fit(const struct task_files *files, enum stream stream, uint64_t length)
{
    if (length < files->spool.offsets[stream])
        return false;
    if (files->is_whole)
        return length == files->sizes[stream];
    return !files->step_count || length >= files->steps[files->step_count - 1].offsets[stream];
}

/* Records of earlier releases lack `waiting`, and show a stopped --verify only in the error. */
static bool was_stopped_in_verify(const struct result *result)
{
    return result->state == STATE_CANCELLED && result->error &&
           strstr(result->error, " while waiting for --verify to pass");
}

static bool decode_line(struct results_reader *reader, struct error *err)
{
    json_t *line = reader->json;
    const char *node = json_string_value(json_object_get(line, "node"));
    if (!node || !manifest_file_find(reader->file, node, &reader->rank))
        return error_set(err, "\"node\" is not a node of this run");

    const char *state = json_string_value(json_object_get(line, "state"));
    reader->is_running = state && strcmp(state, RUNNING) == 0;
    const char *outcome = json_string_value(json_object_get(line, RESULTS_OUTCOME));
    if (reader->is_running && outcome && strcmp(outcome, state_name(STATE_OK)) != 0) {
        json_put_text(line, "state", outcome);
    } else if (reader->is_running) {
        json_put_text(line, "state", state_name(STATE_LOST));
        json_put_text(line, "error",
                      json_is_true(json_object_get(line, "waiting"))
                          ? "the command has run, and the wait for the node was not finished"
                          : RESULTS_NO_RESULT);
    }
    return result_from_json(line, &reader->texts, &reader->result, err);
}

void results_reader_release(struct results_reader *reader)
{
    json_decref(reader->json);
    reader->json = NULL;
    strlist_free(&reader->texts);
}

bool results_reader_next(struct results_reader *reader, struct error *err)
{
    results_reader_release(reader);
    while (reader->offset < reader->size) {
        const char *line = reader->data + reader->offset;
        size_t left = reader->size - reader->offset;
        const char *newline = memchr(line, '\n', left);
        size_t length = newline ? (size_t)(newline + 1 - line) : left;
        reader->number++;
        reader->has_failed = length > RESULTS_LINE_LIMIT;
        if (reader->has_failed)
            return error_set(err, "it is longer than the limit of %d bytes", RESULTS_LINE_LIMIT);
        if (newline && (length == 1 || (length == 2 && line[0] == '\r'))) {
            reader->offset += length;
            continue;
        }
        json_error_t fault;
        reader->json = json_loadb(line, length, JSON_REJECT_DUPLICATES, &fault);
        if (!reader->json && !newline)
            return false;
        reader->offset += length;
        reader->has_failed = !(reader->json ? decode_line(reader, err)
                                            : error_set(err, "it is not JSON: %s", fault.text));
        return !reader->has_failed;
    }
    return false;
}

static bool take_line(struct results_file *results, struct results_reader *line, struct error *err)
{
    struct result *result = &line->result;
    result->is_waiting |= was_stopped_in_verify(result);
    if (!results->indexes && !result->changes.is_known) /* the line that starts a try has none */
        result->changes = tally_result(results->tally, line->rank)->changes;
    tally_set(results->indexes ? results->last_lines : results->tally, line->rank, result);
    size_t position = line->rank;
    if (results->indexes) {
        if (!result->has_index)
            return true; /* the node has dropped out */
        if (!sweep_find(&results->manifest.sweep, result->index, &position))
            return error_set(err, "\"index\" is not an index of this sweep");
        results->indexes[position] =
            (struct index_result){line->rank, *tally_result(results->last_lines, line->rank)};
    }
    if (results->indexes && line->is_running)
        APPEND(results->starts, results->start_count, results->start_capacity,
               (struct index_start){line->rank, result->index});
    note_files(&results->files[position], line->json, line->is_running);
    note_spool(&results->files[position].spool, json_object_get(line->json, SPOOL_OUTPUT));
    note_step(&results->files[position], line);
    return true;
}

bool results_file_parse(struct results_file *results, const struct manifest_file *file,
                        const char *data, size_t size, struct error *err)
{
    const struct manifest *manifest = &file->manifest;
    *results = (struct results_file){
        .manifest = *manifest,
        .files = alloc_zeroed(manifest_task_count(manifest), sizeof *results->files),
    };
    if (manifest->sweep.count)
        results->indexes = alloc_zeroed(manifest->sweep.count, sizeof *results->indexes);
    *(results->indexes ? &results->last_lines : &results->tally) =
        tally_new(manifest->nodes, manifest->node_count);
    if (results->tally)
        tally_name_steps(results->tally, &manifest->steps);

    struct results_reader reader = {.file = file, .data = data, .size = size};
    bool ok = true;
    while (ok && results_reader_next(&reader, err))
        ok = take_line(results, &reader, err);
    results_reader_release(&reader);
    if (!ok || reader.has_failed)
        return error_wrap(err, "line %zu", reader.number);
    results->whole_size = reader.offset;
    results_file_count_again(results, NULL);
    return true;
}

void results_file_release(struct results_file *results)
{
    tally_free(results->tally);
    tally_free(results->last_lines);
    for (size_t i = 0; results->files && i < manifest_task_count(&results->manifest); i++) {
        keep_steps(&results->files[i], 0);
        free(results->files[i].steps);
    }
    free(results->files);
    free(results->indexes);
    free(results->starts);
    *results = (struct results_file){0};
}

const struct result *results_file_at(const struct results_file *results, size_t position,
                                     struct task *task)
{
    const struct index_result *entry = results->indexes ? &results->indexes[position] : NULL;
    size_t rank = entry ? entry->rank : position;
    *task = (struct task){.node = &results->manifest.nodes[rank],
                          .rank = rank,
                          .has_index = entry != NULL,
                          .index = sweep_index(&results->manifest.sweep, position)};
    return entry ? &entry->result : tally_result(results->tally, rank);
}

void results_file_amend(struct results_file *results, size_t position, const struct result *result)
{
    if (results->indexes)
        results->indexes[position].result = *result;
    else
        tally_set(results->tally, position, result);
}

struct tally *results_file_count(const struct results_file *results, const bool *only)
{
    const struct manifest *manifest = &results->manifest;
    struct tally *tally = tally_new(manifest->nodes, manifest->node_count);
    tally_expect_sweep(tally, &manifest->sweep);
    for (size_t position = 0; position < manifest_task_count(manifest); position++) {
        struct task task;
        const struct result *result = results_file_at(results, position, &task);
        if (!only || only[position])
            tally_set(tally, task.rank, result);
    }
    /* The nodes that dropped out. A resumed run tries them again, so there they do not count. */
    for (size_t rank = 0; results->indexes && !only && rank < manifest->node_count; rank++)
        if (!tally_result(results->last_lines, rank)->has_index)
            tally_set(tally, rank, tally_result(results->last_lines, rank));
    return tally;
}

void results_file_count_again(struct results_file *results, const bool *only)
{
    if (!results->indexes)
        return;
    tally_free(results->tally);
    results->tally = results_file_count(results, only);
}

bool results_file_next_owner(const struct results_file *results, enum stream stream, size_t *next,
                             struct task *task)
{
    /* An index may have been started on several nodes, and its files are named after the node. */
    if (*next < results->start_count) {
        struct index_start start = results->starts[(*next)++];
        *task = (struct task){.rank = start.rank, .has_index = true, .index = start.index};
        return true;
    }
    while (!results->indexes && *next < results->manifest.node_count) {
        *task = (struct task){.rank = (*next)++};
        if (results->files[task->rank].may_own[stream])
            return true;
    }
    return false;
}
