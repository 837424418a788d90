/* A JSON object a node. Output is encoded piece by piece, since it may not fit in memory. */
#include "clusrun/model/json.h"
#include "clusrun/sink/screen.h"
#include "common/utf8.h"

#include <openssl/evp.h>

static const char *const keys[STREAM_COUNT] = {"stdout", "stderr"};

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

static bool add_output(struct screen *screen, const char *key, const struct spool *output,
                       struct error *err)
{
    struct encoder encoder = {.printer = screen->printers[STREAM_OUT]};
    bool ok = spool_read(screen->held.file, output, classify, &encoder, err);
    bool is_binary = encoder.left.size > 0;
    buffer_free(&encoder.left);

    printer_add_text(encoder.printer, key);
    printer_add_text(encoder.printer, is_binary ? "_base64\":\"" : "\":\"");
    ok = ok && spool_read(screen->held.file, output, is_binary ? encode_binary : encode_text,
                          &encoder, err);
    if (is_binary)
        encode_groups(&encoder, encoder.left.size);
    /* After a failure the string stays open, so that no reader takes it for the whole output. */
    if (ok)
        printer_add_text(encoder.printer, "\"");
    buffer_free(&encoder.left);
    buffer_free(&encoder.encoded);
    return ok;
}

static bool json_lines_end(void *self, const struct task *task, const struct result *result,
                           struct error *err)
{
    struct screen *screen = self;
    struct printer *printer = screen->printers[STREAM_OUT];
    struct buffer fields = {0};
    json_write(&fields, result_to_json(task->node->name, result), flags_for(printer));
    printer_add(printer, fields.data, fields.size - 1); /* the object stays open */
    buffer_free(&fields);

    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct spool *output = held_output_of(&screen->held, task, stream);
        printer_add_text(printer, ",\"");
        if (result->output_error && !output->size) {
            printer_add_text(printer, keys[stream]);
            printer_add_text(printer, "\":null");
        } else {
            ok = add_output(screen, keys[stream], output, err) && ok;
        }
        spool_clear(screen->held.file, output);
    }
    printer_add_text(printer, "}\n");
    return ok && screen_check(screen, err);
}

const struct format_type json_format = {
    .name = "json",
    .size = sizeof(struct screen),
    .sink = {.output = screen_hold,
             .end = json_lines_end,
             .flush = screen_flush,
             .finish = screen_finish,
             .free = screen_free},
};
