#include "clusrun/model/json.h"

#include "common/alloc.h"
#include "common/utf8.h"

#include <limits.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TIME_FORMAT "%Y-%m-%dT%H:%M:%S"
#define LONGEST_SECONDS 1e10

enum {
    SECONDS_DIGITS = 13 /* enough for milliseconds, too few to show binary rounding */
};

static int collect(const char *data, size_t size, void *out)
{
    buffer_add(out, data, size);
    return 0;
}

void json_write(struct buffer *out, json_t *value, size_t flags)
{
    flags |= JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(SECONDS_DIGITS);
    MUST(json_dump_callback(value, collect, out, flags));
    json_decref(value);
}

void json_put(json_t *object, const char *key, json_t *value)
{
    MUST(json_object_set_new(object, key, value));
}

static json_t *readable(const char *text, size_t size)
{
    struct buffer out = {0};
    for (size_t at = 0; at < size; at++) {
        size_t whole = utf8_span(text + at, size - at);
        buffer_add(&out, text + at, whole);
        at += whole;
        if (at < size)
            buffer_add_text(&out, JSON_REPLACEMENT);
    }
    json_t *string = json_string(buffer_text(&out));
    buffer_free(&out);
    return string;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    if (!text || utf8_span(text, size) == size) {
        json_put(object, key, text ? json_stringn_nocheck(text, size) : json_null());
        return;
    }
    char *exact_key = alloc_format("%s_base64", key);
    unsigned char *encoded = alloc_zeroed(size / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)size);
    json_put(object, key, readable(text, size));
    json_put(object, exact_key, json_string((const char *)encoded));
    free(encoded);
    free(exact_key);
}

static bool decode(const json_t *exact, struct strlist *keep, const char **text)
{
    if (!json_is_string(exact))
        return false;
    size_t size = json_string_length(exact);
    char *bytes = alloc_zeroed(size + 1, 1);
    strlist_adopt(keep, bytes);
    *text = bytes;
    /* Padding is decoded as NULs, which end the text. */
    return EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)json_string_value(exact),
                           (int)size) >= 0;
}

bool json_get_text(const json_t *object, const char *key, struct strlist *keep, const char **text,
                   struct error *err)
{
    const json_t *value = json_object_get(object, key);
    *text = json_string_value(value);
    if (!*text)
        return !value || json_is_null(value) || error_set(err, "\"%s\" is not a string", key);
    if (!strstr(*text, JSON_REPLACEMENT))
        return true;
    char *exact_key = alloc_format("%s_base64", key);
    const json_t *exact = json_object_get(object, exact_key);
    free(exact_key);
    return !exact || decode(exact, keep, text) ||
           error_set(err, "\"%s_base64\" is not base64", key);
}

void json_put_time(json_t *object, const char *key, int64_t wall_ms)
{
    char text[64];
    struct tm parts;
    time_t seconds = wall_ms / 1000;
    if (wall_ms > 0 && gmtime_r(&seconds, &parts) &&
        strftime(text, sizeof text, TIME_FORMAT, &parts))
        json_put(object, key, json_sprintf("%s.%03dZ", text, (int)(wall_ms % 1000)));
    else
        json_put(object, key, json_null());
}

bool json_get_time(const json_t *object, const char *key, int64_t *wall_ms, struct error *err)
{
    const json_t *value = json_object_get(object, key);
    *wall_ms = 0;
    if (!value || json_is_null(value))
        return true;
    struct tm parts = {0};
    const char *rest =
        json_is_string(value) ? strptime(json_string_value(value), TIME_FORMAT ".", &parts) : NULL;
    if (!rest || strspn(rest, "0123456789") != 3 || strcmp(rest + 3, "Z") != 0)
        return error_set(err, "\"%s\" is not a time like 2026-01-31T23:59:59.999Z", key);
    *wall_ms = (int64_t)timegm(&parts) * 1000 + strtol(rest, NULL, 10);
    return true;
}

static void put_changes(json_t *object, const struct result *result)
{
    if (result->changes.is_known)
        json_put(object, "changed", json_boolean(result_is_changed(result)));
    if (result->changes.would_change)
        json_put(object, "would_change", json_true());
    if (result->changes.is_on_change_due)
        json_put(object, "on_change_due", json_true());
    if (result->changes.is_due_in_always)
        json_put(object, "always_on_change_due", json_true());
}

static struct node_changes get_changes(const json_t *object)
{
    const json_t *changed = json_object_get(object, "changed");
    bool would_change = json_is_true(json_object_get(object, "would_change"));
    return (struct node_changes){
        .is_known = json_is_boolean(changed),
        .has_changed = json_is_true(changed) && !would_change,
        .would_change = would_change,
        .is_on_change_due = json_is_true(json_object_get(object, "on_change_due")),
        .is_due_in_always = json_is_true(json_object_get(object, "always_on_change_due"))};
}

json_t *result_to_json(const char *run_id, const char *node, const struct result *result)
{
    json_t *object = json_object();
    json_put_text(object, "node", node);
    if (result->has_index)
        json_put(object, "index", json_integer((json_int_t)result->index));
    json_put_text(object, "state", state_name(result->state));
    json_put(object, "exit", result->has_exit ? json_integer(result->exit) : json_null());
    json_put_text(object, "signal", result->signal);
    json_put_text(object, "error", result->error);
    json_put_time(object, "started", result->started);
    json_put(object, "seconds", json_real((double)result->duration / 1000));
    json_put_text(object, "transport", result->transport);
    json_put_text(object, "run", run_id);
    if (result->step) {
        json_put_text(object, "step", result->step);
        json_put(object, "steps_done", json_integer((json_int_t)result->steps_done));
    }
    if (result->step_unsent)
        json_put(object, "step_unsent", json_true());
    put_changes(object, result);
    if (result->round)
        json_put(object, "round", json_integer((json_int_t)result->round));
    if (result->unchanged)
        json_put(object, "unchanged", json_true());
    if (result->is_earlier)
        json_put(object, "earlier", json_true());
    if (result->note)
        json_put_text(object, "note", result->note);
    if (result->still_running)
        json_put(object, "still_running", json_true());
    if (result->is_waiting)
        json_put(object, "waiting", json_true());
    if (result->boot_id)
        json_put_text(object, "boot_id", result->boot_id);
    if (result->spool)
        json_put_text(object, "spool", result->spool);
    if (result->collected_as != STATE_SKIPPED)
        json_put_text(object, "collected", state_name(result->collected_as));
    if (result->output_open)
        json_put(object, "output_open", json_true());
    if (result->output_error)
        json_put_text(object, "output_error", result->output_error);
    return object;
}

static bool get_numbers(const json_t *object, struct result *result, struct error *err)
{
    const json_t *status = json_object_get(object, "exit");
    json_int_t number = json_integer_value(status);
    result->has_exit = status && !json_is_null(status);
    if (result->has_exit && (!json_is_integer(status) || number < INT_MIN || number > INT_MAX))
        return error_set(err, "\"exit\" is not an exit status");
    result->exit = (int)number;

    double seconds = json_number_value(json_object_get(object, "seconds"));
    if (seconds < 0 || seconds > LONGEST_SECONDS)
        return error_set(err, "\"seconds\" is not a duration");
    result->duration = (uint64_t)llround(seconds * 1000);

    json_int_t round = json_integer_value(json_object_get(object, "round"));
    result->round = round > 0 ? (size_t)round : 0;

    json_int_t steps_done = json_integer_value(json_object_get(object, "steps_done"));
    result->steps_done = steps_done > 0 ? (size_t)steps_done : 0;

    const json_t *index = json_object_get(object, "index");
    if (index && (!json_is_integer(index) || json_integer_value(index) < 0))
        return error_set(err, "\"index\" is not an index");
    result->has_index = index != NULL;
    result->index = (uint64_t)json_integer_value(index);
    return true;
}

bool result_from_json(const json_t *object, struct strlist *keep, struct result *result,
                      struct error *err)
{
    *result = (struct result){
        .output_open = json_is_true(json_object_get(object, "output_open")),
        .is_waiting = json_is_true(json_object_get(object, "waiting")),
        .still_running = json_is_true(json_object_get(object, "still_running")),
        .step_unsent = json_is_true(json_object_get(object, "step_unsent")),
        .changes = get_changes(object),
    };
    const char *state = json_string_value(json_object_get(object, "state"));
    if (!state || !state_parse(state, &result->state))
        return error_set(err, "\"state\" is not one of the states");
    const char *collected = json_string_value(json_object_get(object, "collected"));
    if (collected && !state_parse(collected, &result->collected_as))
        return error_set(err, "\"collected\" is not one of the states");
    return get_numbers(object, result, err) &&
           json_get_text(object, "signal", keep, &result->signal, err) &&
           json_get_text(object, "error", keep, &result->error, err) &&
           json_get_text(object, "note", keep, &result->note, err) &&
           json_get_text(object, "transport", keep, &result->transport, err) &&
           json_get_text(object, "output_error", keep, &result->output_error, err) &&
           json_get_text(object, "boot_id", keep, &result->boot_id, err) &&
           json_get_text(object, "step", keep, &result->step, err) &&
           json_get_text(object, "spool", keep, &result->spool, err) &&
           json_get_time(object, "started", &result->started, err);
}
