/* A JSON object a node. Output is encoded piece by piece, since it may not fit in memory. */
#include "clusrun/model/json.h"
#include "clusrun/sink/screen.h"
#include "common/utf8.h"

#include <openssl/evp.h>

static const char *const keys[STREAM_COUNT] = {"stdout", "stderr"};

/* One pass over a spool, whose pieces may end inside a character or a base64 group. */
struct pass {
    struct outlet *outlet;
    struct buffer left; /* the bytes not used yet */
    struct buffer encoded;
    bool is_binary;
};

/* jansson escapes the first 32 control characters, but a terminal obeys U+0080 to U+009F too. */
static size_t flags_for(const struct outlet *outlet)
{
    return outlet_is_terminal(outlet) ? JSON_ENSURE_ASCII : 0;
}

static void classify(void *context, const char *data, size_t size)
{
    struct pass *pass = context;
    if (pass->is_binary)
        return;
    buffer_add(&pass->left, data, size);
    buffer_consume(&pass->left, utf8_span(pass->left.data, pass->left.size));
    pass->is_binary = pass->left.size >= UTF8_LONGEST;
}

static void encode_text(void *context, const char *data, size_t size)
{
    struct pass *pass = context;
    buffer_add(&pass->left, data, size);
    size_t whole = utf8_span(pass->left.data, pass->left.size);
    buffer_truncate(&pass->encoded, 0);
    json_write(&pass->encoded, json_stringn_nocheck(pass->left.data, whole),
               flags_for(pass->outlet));
    outlet_add(pass->outlet, pass->encoded.data + 1, pass->encoded.size - 2); /* no quotes */
    buffer_consume(&pass->left, whole);
}

static void encode_groups(struct pass *pass, size_t size)
{
    char *room = buffer_reserve(&pass->encoded, (size / 3 + 1) * 4);
    int length = EVP_EncodeBlock((unsigned char *)room,
                                 (const unsigned char *)buffer_text(&pass->left), (int)size);
    outlet_add(pass->outlet, room, (size_t)length);
    buffer_consume(&pass->left, size);
}

static void encode_binary(void *context, const char *data, size_t size)
{
    struct pass *pass = context;
    buffer_add(&pass->left, data, size);
    encode_groups(pass, pass->left.size - pass->left.size % 3);
}

static bool add_output(struct screen *screen, const char *key, const struct spool *output,
                       struct error *err)
{
    struct pass pass = {.outlet = screen->outlets[STREAM_OUT]};
    bool ok = spool_read(screen->held.file, output, classify, &pass, err);
    bool is_binary = pass.left.size > 0;
    buffer_free(&pass.left);

    outlet_add_text(pass.outlet, key);
    outlet_add_text(pass.outlet, is_binary ? "_base64\":\"" : "\":\"");
    ok = ok &&
         spool_read(screen->held.file, output, is_binary ? encode_binary : encode_text, &pass, err);
    if (is_binary)
        encode_groups(&pass, pass.left.size);
    /* After a failure the string stays open, so that no reader takes it for the whole output. */
    if (ok)
        outlet_add_text(pass.outlet, "\"");
    buffer_free(&pass.left);
    buffer_free(&pass.encoded);
    return ok;
}

static bool json_lines_end(void *self, const struct task *task, const struct result *result,
                           struct error *err)
{
    struct screen *screen = self;
    struct outlet *outlet = screen->outlets[STREAM_OUT];
    struct buffer fields = {0};
    json_write(&fields, result_to_json(task->node->name, result), flags_for(outlet));
    outlet_add(outlet, fields.data, fields.size - 1); /* the object stays open */
    buffer_free(&fields);

    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct spool *output = holding_of(&screen->held, task, stream);
        outlet_add_text(outlet, ",\"");
        if (result->output_error && !output->size) {
            outlet_add_text(outlet, keys[stream]);
            outlet_add_text(outlet, "\":null");
        } else {
            ok = add_output(screen, keys[stream], output, err) && ok;
        }
        spool_clear(screen->held.file, output);
    }
    outlet_add_text(outlet, "}\n");
    return ok && screen_check(screen, err);
}

const struct format json_format = {
    .name = "json",
    .size = sizeof(struct screen),
    .sink = {.output = screen_hold,
             .end = json_lines_end,
             .flush = screen_flush,
             .finish = screen_finish,
             .free = screen_free},
};
