/* A JSON object a node. Output is encoded piece by piece, since it may not fit in memory. */
#include "clusrun/model/json.h"
#include "clusrun/sink/archive.h"
#include "clusrun/sink/comparison.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/utf8.h"

#include <openssl/evp.h>
#include <stdlib.h>

static const char *const keys[STREAM_COUNT] = {"stdout", "stderr"};

/* Some of a task's output: all of it, or one step's. */
struct part {
    const char *step;
    uint64_t from[STREAM_COUNT];
    uint64_t to[STREAM_COUNT];
};

struct step_parts {
    struct part *items;
    size_t count;
    size_t capacity;
};

struct json_lines {
    struct screen screen;
    struct step_parts *parts; /* by slot: of the steps that have printed something */
    size_t slot_count;
};

/* One pass over a spool, whose pieces may end inside a character or a base64 group. */
struct encoder {
    struct printer *printer;
    struct buffer left; /* the bytes not used yet */
    struct buffer encoded;
    bool is_binary;
};

/* jansson escapes the first 32 control characters, but a terminal obeys U+0080 to U+009F too. */
static size_t flags_for(const struct printer *printer)
{
    return printer_is_terminal(printer) ? JSON_ENSURE_ASCII : 0;
}

static void classify(void *context, const char *data, size_t size)
{
    struct encoder *encoder = context;
    if (encoder->is_binary)
        return;
    buffer_add(&encoder->left, data, size);
    buffer_consume(&encoder->left, utf8_span(encoder->left.data, encoder->left.size));
    encoder->is_binary = encoder->left.size >= UTF8_LONGEST;
}

static void encode_text(void *context, const char *data, size_t size)
{
    struct encoder *encoder = context;
    buffer_add(&encoder->left, data, size);
    size_t whole = utf8_span(encoder->left.data, encoder->left.size);
    buffer_truncate(&encoder->encoded, 0);
    json_write(&encoder->encoded, json_stringn_nocheck(encoder->left.data, whole),
               flags_for(encoder->printer));
    printer_add(encoder->printer, encoder->encoded.data + 1,
                encoder->encoded.size - 2); /* no quotes */
    buffer_consume(&encoder->left, whole);
}

static void encode_groups(struct encoder *encoder, size_t size)
{
    char *room = buffer_reserve(&encoder->encoded, (size / 3 + 1) * 4);
    int length = EVP_EncodeBlock((unsigned char *)room,
                                 (const unsigned char *)buffer_text(&encoder->left), (int)size);
    printer_add(encoder->printer, room, (size_t)length);
    buffer_consume(&encoder->left, size);
}

static void encode_binary(void *context, const char *data, size_t size)
{
    struct encoder *encoder = context;
    buffer_add(&encoder->left, data, size);
    encode_groups(encoder, encoder->left.size - encoder->left.size % 3);
}

static bool add_output(struct screen *screen, const struct task *task, const struct part *part,
                       enum stream stream, struct error *err)
{
    const struct text text = {.file = screen->held.file,
                              .spool = held_output_of(&screen->held, task, stream)};
    struct encoder encoder = {.printer = screen->printers[STREAM_OUT]};
    bool ok = text_read(&text, part->from[stream], part->to[stream], classify, &encoder, err);
    bool is_binary = encoder.left.size > 0;
    buffer_free(&encoder.left);

    printer_add_text(encoder.printer, ",\"");
    printer_add_text(encoder.printer, keys[stream]);
    printer_add_text(encoder.printer, is_binary ? "_base64\":\"" : "\":\"");
    ok = ok && text_read(&text, part->from[stream], part->to[stream],
                         is_binary ? encode_binary : encode_text, &encoder, err);
    if (is_binary)
        encode_groups(&encoder, encoder.left.size);
    /* After a failure the string stays open, so that no reader takes it for the whole output. */
    if (ok)
        printer_add_text(encoder.printer, "\"");
    buffer_free(&encoder.left);
    buffer_free(&encoder.encoded);
    return ok;
}

static struct step_parts *parts_of(struct json_lines *lines, const struct task *task)
{
    size_t known = lines->slot_count;
    lines->parts =
        alloc_grow(lines->parts, &lines->slot_count, task->slot + 1, sizeof *lines->parts);
    while (known < lines->slot_count)
        lines->parts[known++] = (struct step_parts){0};
    return &lines->parts[task->slot];
}

static void measure(struct screen *screen, const struct task *task, uint64_t sizes[STREAM_COUNT])
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        sizes[stream] = held_output_of(&screen->held, task, stream)->size;
}

static bool json_lines_output(void *self, const struct task *task, enum stream stream,
                              const char *data, size_t size, struct error *err)
{
    if (!task->step || !size)
        return screen_hold_exact(self, task, stream, data, size, err);
    struct step_parts *parts = parts_of(self, task);
    if (!parts->count || parts->items[parts->count - 1].step != task->step) {
        struct part begun = {.step = task->step};
        measure(self, task, begun.from);
        APPEND(parts->items, parts->count, parts->capacity, begun);
    }
    bool ok = screen_hold_exact(self, task, stream, data, size, err);
    measure(self, task, parts->items[parts->count - 1].to);
    return ok;
}

/* Prints an object without its closing brace, and releases it. */
static void open_object(struct printer *printer, json_t *object)
{
    struct buffer fields = {0};
    json_write(&fields, object, flags_for(printer));
    printer_add(printer, fields.data, fields.size - 1);
    buffer_free(&fields);
}

static bool add_steps(struct screen *screen, const struct task *task,
                      const struct step_parts *parts, struct error *err)
{
    struct printer *printer = screen->printers[STREAM_OUT];
    bool ok = true;
    printer_add_text(printer, ",\"steps\":[");
    for (size_t i = 0; i < parts->count; i++) {
        json_t *object = json_object();
        json_put_text(object, "name", parts->items[i].step);
        printer_add_text(printer, i ? "," : "");
        open_object(printer, object);
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            ok = add_output(screen, task, &parts->items[i], stream, err) && ok;
        printer_add_text(printer, "}");
    }
    printer_add_text(printer, "]");
    return ok;
}

static void put_comparison(json_t *object, const struct comparison *comparison, size_t index)
{
    const struct compared_node *node = comparison_node(comparison, index);
    const struct transition *transition = transition_of(node->group);
    const struct result *old = node->results[SIDE_OLD];
    json_t *differs = json_array();
    if (transition->outcome_differs)
        MUST(json_array_append_new(differs, json_string("outcome")));
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (transition->text_differs[stream])
            MUST(json_array_append_new(differs, json_string(keys[stream])));
    json_put(object, "differs", differs);
    json_put(object, "since",
             old ? result_to_json(comparison_display(comparison, SIDE_OLD)->run_id, node->name, old)
                 : json_null());
}

static bool json_lines_end(void *self, const struct task *task, const struct result *result,
                           struct error *err)
{
    struct screen *screen = self;
    struct printer *printer = screen->printers[STREAM_OUT];
    json_t *object = result_to_json(screen->display->run_id, task->node->name, result);
    if (screen->display->since)
        put_comparison(object, screen->display->since, task->rank);
    open_object(printer, object);

    bool ok = true;
    struct part whole = {0};
    measure(screen, task, whole.to);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        if (result->output_error && !whole.to[stream]) {
            printer_add_text(printer, ",\"");
            printer_add_text(printer, keys[stream]);
            printer_add_text(printer, "\":null");
        } else {
            ok = add_output(screen, task, &whole, stream, err) && ok;
        }
    }
    struct step_parts *parts = parts_of(self, task);
    if (result->step)
        ok = add_steps(screen, task, parts, err) && ok;
    printer_add_text(printer, "}\n");

    parts->count = 0;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        spool_clear(screen->held.file, held_output_of(&screen->held, task, stream));
    return ok && screen_check(screen, err);
}

/* A node that is only in the old run has the usual keys, with null for all that it lacks. */
static void add_gone_node(const struct screen *screen, size_t index)
{
    static const char *const lacking[] = {"state", "seconds", "stdout", "stderr"};
    struct printer *printer = screen->printers[STREAM_OUT];
    const struct display *display = screen->display;
    json_t *object = result_to_json(display->run_id, comparison_node(display->since, index)->name,
                                    &(struct result){0});
    put_comparison(object, display->since, index);
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        json_put(object, lacking[i], json_null());
    open_object(printer, object);
    printer_add_text(printer, "}\n");
}

static bool json_lines_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct screen *screen = self;
    const struct comparison *since = screen->display->since;
    for (size_t i = screen->display->node_count; since && i < comparison_node_count(since); i++)
        if (comparison_shows(since, comparison_node(since, i)->group))
            add_gone_node(screen, i);
    return screen_finish(self, tally, err);
}

static void json_lines_free(void *self)
{
    struct json_lines *lines = self;
    for (size_t slot = 0; slot < lines->slot_count; slot++)
        free(lines->parts[slot].items);
    free(lines->parts);
    screen_free(self);
}

const struct format_type json_format = {
    .name = "json",
    .size = sizeof(struct json_lines),
    .sink = {.output = json_lines_output,
             .end = json_lines_end,
             .flush = screen_flush,
             .finish = json_lines_finish,
             .free = json_lines_free},
};
