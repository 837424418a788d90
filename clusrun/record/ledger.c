#include "clusrun/record/ledger.h"

#include "clusrun/model/json.h"
#include "clusrun/record/sweep_ledger.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define RUNNING "running"
#define CLOSED_FILES "files"

static const char *const size_keys[STREAM_COUNT] = {"stdout_bytes", "stderr_bytes"};
static const char *const offset_keys[STREAM_COUNT] = {"stdout_offset", "stderr_offset"};

static void put_sizes(json_t *object, const uint64_t *sizes)
{
    for (enum stream stream = 0; sizes && stream < STREAM_COUNT; stream++)
        json_put(object, size_keys[stream], json_integer((json_int_t)sizes[stream]));
}

static void add_line(struct buffer *out, json_t *line, struct extent extent)
{
    for (enum stream stream = 0; extent.offsets && stream < STREAM_COUNT; stream++)
        json_put(line, offset_keys[stream], json_integer((json_int_t)extent.offsets[stream]));
    put_sizes(line, extent.sizes);
    json_write(out, line, 0);
    buffer_add_byte(out, '\n');
}

void ledger_add_running(struct buffer *out, const char *node, const struct result *result,
                        struct extent extent)
{
    json_t *line = result_to_json(node, result);
    json_put_text(line, "state", RUNNING);
    /* Apart, since earlier releases would take sizes here to mean that both files must exist. */
    if (extent.sizes) {
        json_t *files = json_object();
        put_sizes(files, extent.sizes);
        json_put(line, CLOSED_FILES, files);
    }
    add_line(out, line, (struct extent){.offsets = extent.offsets});
}

void ledger_add_result(struct buffer *out, const char *node, const struct result *result,
                       struct extent extent)
{
    add_line(out, result_to_json(node, result), extent);
}

/* A repeated run drops its older lines, so there the last one must tell all by itself. */
static void note_holdings(struct holdings *holdings, const json_t *line, bool running)
{
    const json_t *sizes = running ? json_object_get(line, CLOSED_FILES) : line;
    holdings->is_whole = json_object_get(sizes, size_keys[STREAM_OUT]) != NULL;
    bool is_of_round = json_object_get(line, offset_keys[STREAM_OUT]) != NULL;
    holdings->has_output = running || holdings->unfinished || (is_of_round && holdings->is_whole);
    holdings->unfinished = running;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const json_t *size = json_object_get(sizes, size_keys[stream]);
        holdings->sizes[stream] = (uint64_t)json_integer_value(size);
        holdings->offsets[stream] =
            (uint64_t)json_integer_value(json_object_get(line, offset_keys[stream]));
        bool has_bytes = holdings->sizes[stream] || holdings->offsets[stream];
        if ((running && !size) || (is_of_round && (stream == STREAM_OUT || has_bytes)))
            holdings->may_own[stream] = true;
        else if (size && stream == STREAM_ERR && !has_bytes)
            holdings->may_own[stream] = false;
    }
}

/* Records from before there was `waiting` tell of a stopped --verify only in the error's words. */
static bool was_stopped_in_verify(const struct result *result)
{
    return result->state == STATE_CANCELLED && result->error &&
           strstr(result->error, " while waiting for --verify to pass");
}

static bool enter(struct ledger *ledger, const struct manifest_file *file, json_t *line,
                  struct error *err)
{
    size_t rank = 0;
    const char *node = json_string_value(json_object_get(line, "node"));
    if (!node || !manifest_file_find(file, node, &rank))
        return error_set(err, "\"node\" is not a node of this run");

    const char *state = json_string_value(json_object_get(line, "state"));
    bool running = state && strcmp(state, RUNNING) == 0;
    if (running) {
        json_put_text(line, "state", state_name(STATE_LOST));
        json_put_text(line, "error",
                      json_is_true(json_object_get(line, "waiting"))
                          ? "the command has run, and the wait for the node was not finished"
                          : LEDGER_NO_RESULT);
    }
    struct strlist texts = {0};
    struct result result;
    bool ok = result_from_json(line, &texts, &result, err);
    result.is_waiting |= ok && was_stopped_in_verify(&result);
    struct holdings *holdings = &ledger->holdings[rank];
    if (ok && ledger->steps)
        ok = sweep_ledger_enter(ledger->steps, rank, &result, running, &holdings, err);
    else if (ok)
        tally_set(ledger->tally, rank, &result);
    if (ok && holdings)
        note_holdings(holdings, line, running);
    strlist_free(&texts);
    return ok;
}

/* Reads the line at whole_size. One that is torn leaves whole_size where it is. */
static bool read_line(struct ledger *ledger, const struct manifest_file *file, const char *data,
                      size_t size, struct error *err)
{
    const char *newline = memchr(data, '\n', size);
    size_t length = newline ? (size_t)(newline + 1 - data) : size;
    if (length > LEDGER_LINE_LIMIT)
        return error_set(err, "it is longer than the limit of %d bytes", LEDGER_LINE_LIMIT);
    if (newline && (length == 1 || (length == 2 && data[0] == '\r'))) {
        ledger->whole_size += length;
        return true;
    }
    json_error_t fault;
    json_t *line = json_loadb(data, length, JSON_REJECT_DUPLICATES, &fault);
    if (!line)
        return !newline || error_set(err, "it is not JSON: %s", fault.text);
    bool ok = enter(ledger, file, line, err);
    json_decref(line);
    ledger->whole_size += length;
    return ok;
}

bool ledger_parse(struct ledger *ledger, const struct manifest_file *file, const char *data,
                  size_t size, struct error *err)
{
    const struct manifest *manifest = &file->manifest;
    *ledger = (struct ledger){
        .tally = tally_new(manifest->nodes, manifest->node_count),
        .holdings = alloc_zeroed(manifest->node_count, sizeof *ledger->holdings),
        .steps = manifest->sweep.count ? sweep_ledger_new(manifest) : NULL,
    };
    for (size_t number = 1; ledger->whole_size < size; number++) {
        size_t at = ledger->whole_size;
        if (!read_line(ledger, file, data + at, size - at, err))
            return error_wrap(err, "line %zu", number);
        if (ledger->whole_size == at)
            break;
    }
    if (ledger->steps) {
        tally_free(ledger->tally);
        ledger->tally = sweep_ledger_tally(ledger->steps, NULL);
    }
    return true;
}

void ledger_release(struct ledger *ledger)
{
    tally_free(ledger->tally);
    sweep_ledger_free(ledger->steps);
    free(ledger->holdings);
    *ledger = (struct ledger){0};
}
