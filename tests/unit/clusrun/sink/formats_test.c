#include "clusrun/sink/formats.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/spool.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE "--------------------------"

static const struct node nodes[] = {{.name = "n1"}, {.name = "n2"}};
static const struct task tasks[] = {{.node = &nodes[0]}, {.node = &nodes[1], .rank = 1, .slot = 7}};
static const struct result success = {.state = STATE_OK, .has_exit = true};

/* A format whose stdout and stderr are one file, as after 2>&1. */
struct shown {
    struct display display;
    struct sink sink;
    int fd;
    struct error err;
};

static void open_on(struct shown *shown, const char *format, int fd)
{
    *shown = (struct shown){.display = {.view.format = format, .run_id = "id"}, .fd = fd};
    struct sink sink;
    assert_true(format_open(&shown->display, (struct console){fd, fd}, &sink, &shown->err));
    shown->sink = sink;
}

static void open_on_file(struct shown *shown, const char *format)
{
    open_on(shown, format, file_temporary(&shown->err));
}

static void send_bytes(struct shown *shown, size_t task, enum stream stream, const char *data,
                       size_t size)
{
    assert_true(
        shown->sink.type->output(shown->sink.self, &tasks[task], stream, data, size, &shown->err));
}

static void send_text(struct shown *shown, size_t task, enum stream stream, const char *text)
{
    send_bytes(shown, task, stream, text, strlen(text));
}

static void end(struct shown *shown, size_t task, const struct result *result)
{
    assert_true(shown->sink.type->end(shown->sink.self, &tasks[task], result, &shown->err));
}

static struct buffer finish(struct shown *shown)
{
    struct buffer text = {0};
    assert_true(shown->sink.type->finish(shown->sink.self, NULL, &shown->err));
    sink_free(shown->sink);
    assert_int_equal(lseek(shown->fd, 0, SEEK_SET), 0);
    assert_true(file_read_descriptor(shown->fd, "the file", SIZE_MAX, &text, &shown->err));
    close(shown->fd);
    return text;
}

static void expect(struct shown *shown, const char *expected)
{
    struct buffer text = finish(shown);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void prefix_keeps_lines_whole_and_in_order(void **state)
{
    (void)state;
    struct shown shown;
    open_on_file(&shown, NULL);
    send_text(&shown, 0, STREAM_OUT, "a");
    send_text(&shown, 1, STREAM_OUT, "x\n\ny");
    send_text(&shown, 0, STREAM_ERR, "oops\n");
    send_text(&shown, 0, STREAM_OUT, "b\nc\n");
    end(&shown, 1, &success);
    end(&shown, 0, &success);
    expect(&shown, "n2: x\nn2: \nn1: oops\nn1: ab\nn1: c\nn2: y\n");
}

/* Takes the lines of one source back out of the mixed text. */
static void pick_lines(const struct buffer *text, const char *start, struct buffer *out)
{
    for (const char *line = text->data; *line; line = strchr(line, '\n') + 1)
        if (strncmp(line, start, strlen(start)) == 0)
            buffer_add(out, line + strlen("n1: "), strcspn(line, "\n") + 1 - strlen("n1: "));
}

static void prefix_never_mixes_lines_however_they_are_cut(void **state)
{
    (void)state;
    static const char *const starts[] = {"n1: a", "n1: b", "n2: c", "n2: d"};
    static const size_t lengths[] = {1, 80, 80, 80, SPOOL_BLOCK, 70000, 300000};
    uint64_t seed = 1;
    struct buffer sources[4] = {0};
    size_t sent[4] = {0};
    for (int line = 0; line < 120; line++) {
        size_t length = lengths[random_below(&seed, COUNT_OF(lengths))];
        memset(buffer_reserve(&sources[line % 4], length), 'a' + line % 4, length);
        buffer_commit(&sources[line % 4], length);
        buffer_add_byte(&sources[line % 4], '\n');
    }
    struct shown shown;
    open_on_file(&shown, "prefix");
    for (int round = 0; round < 2000; round++) {
        size_t which = random_below(&seed, 4);
        size_t size = random_below(&seed, 32768);
        size = size < sources[which].size - sent[which] ? size : sources[which].size - sent[which];
        send_bytes(&shown, which / 2, which % 2, sources[which].data + sent[which], size);
        sent[which] += size;
    }
    struct buffer text = finish(&shown);
    for (size_t i = 0; i < 4; i++) {
        struct buffer picked = {0};
        pick_lines(&text, starts[i], &picked);
        assert_int_equal(picked.size, sources[i].size);
        assert_memory_equal(picked.data, sources[i].data, picked.size);
        buffer_free(&picked);
        buffer_free(&sources[i]);
    }
    buffer_free(&text);
}

static void blocks_say_returns_0_only_for_success(void **state)
{
    (void)state;
    struct shown shown;
    open_on_file(&shown, "blocks");
    send_text(&shown, 0, STREAM_ERR, "warning");
    send_text(&shown, 1, STREAM_OUT, "two\n");
    send_text(&shown, 0, STREAM_OUT, "one");
    end(&shown, 0, &success);
    end(&shown, 1, &(struct result){.state = STATE_FAILED, .has_exit = true, .exit = 3});
    end(&shown, 1, &(struct result){.state = STATE_FAILED, .has_exit = true});
    end(&shown, 1, &(struct result){.state = STATE_DENIED, .error = "two\nlines"});
    end(&shown, 1, &(struct result){.state = STATE_SKIPPED});
    expect(&shown,
           RULE " n1 returns 0 " RULE "\none\nwarning\n" RULE " n2 returns 3 " RULE "\ntwo\n" RULE
                " n2 failed: exit 0 " RULE "\n" RULE " n2 denied: two\\x0alines " RULE "\n");
}

static void json_has_the_documented_fields(void **state)
{
    (void)state;
    struct shown shown;
    open_on_file(&shown, "json");
    send_bytes(&shown, 0, STREAM_OUT, "\"\0\n", 3);
    send_text(&shown, 0, STREAM_ERR, "\xc3");
    end(&shown, 0,
        &(struct result){.state = STATE_SIGNALED,
                         .signal = "KILL",
                         .error = "caf\xe9",
                         .transport = "native",
                         .started = 86400007,
                         .duration = 1100});
    expect(&shown, "{\"node\":\"n1\",\"state\":\"signaled\",\"exit\":null,\"signal\":\"KILL\","
                   "\"error\":\"caf\xef\xbf\xbd\",\"error_base64\":\"Y2Fm6Q==\","
                   "\"started\":\"1970-01-02T00:00:00.007Z\",\"seconds\":1.1,"
                   "\"transport\":\"native\",\"run\":\"id\",\"stdout\":\"\\\"\\u0000\\n\","
                   "\"stderr_base64\":\"ww==\"}\n");
}

static void json_is_exact_across_spilled_blocks(void **state)
{
    (void)state;
    struct buffer text = {0};
    while (text.size < 4 * SPOOL_BLOCK)
        buffer_add_text(&text, "\xe2\x82\xac\xf0\x9f\x99\x82\n\\");
    struct shown shown;
    open_on_file(&shown, "json");
    send_text(&shown, 0, STREAM_OUT, text.data);
    send_text(&shown, 0, STREAM_ERR, text.data);
    send_text(&shown, 0, STREAM_ERR, "\xff");
    end(&shown, 0, &success);

    struct buffer line = finish(&shown);
    json_t *object = json_loads(line.data, 0, NULL);
    assert_string_equal(json_string_value(json_object_get(object, "stdout")), text.data);
    buffer_add_text(&text, "\xff");
    unsigned char *encoded = alloc_zeroed(text.size, 2);
    EVP_EncodeBlock(encoded, (unsigned char *)text.data, (int)text.size);
    assert_string_equal(json_string_value(json_object_get(object, "stderr_base64")),
                        (char *)encoded);
    free(encoded);
    json_decref(object);
    buffer_free(&line);
    buffer_free(&text);
}

static void a_failed_write_keeps_errno(void **state)
{
    (void)state;
    static const char *const formats[] = {"prefix", "blocks", "json"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct shown shown;
        open_on(&shown, formats[i], open("/dev/full", O_WRONLY));
        send_text(&shown, 0, STREAM_OUT, "text\n");
        end(&shown, 0, &success);
        assert_false(shown.sink.type->flush(shown.sink.self, &shown.err));
        assert_int_equal(shown.err.code, ENOSPC);
        assert_false(shown.sink.type->finish(shown.sink.self, NULL, &shown.err));
        sink_free(shown.sink);
        close(shown.fd);
    }
}

static void finishing_formats_keep_errno(void **state)
{
    (void)state;
    static const char *const formats[] = {"gather", "diff", "stats"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct shown shown;
        open_on(&shown, formats[i], open("/dev/full", O_WRONLY));
        send_text(&shown, 0, STREAM_OUT, "1\n");
        end(&shown, 0, &success);
        end(&shown, 1, &success);
        assert_false(shown.sink.type->finish(shown.sink.self, NULL, &shown.err));
        assert_int_equal(shown.err.code, ENOSPC);
        sink_free(shown.sink);
        close(shown.fd);
    }
}

static void an_unknown_format_is_refused_with_the_choices(void **state)
{
    (void)state;
    struct error err;
    assert_false(format_check("xml", &err));
    assert_string_equal(
        err.text, "unknown format 'xml': use one of prefix, blocks, gather, lines, files, diff, "
                  "stats, json, html, none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefix_keeps_lines_whole_and_in_order),
        cmocka_unit_test(prefix_never_mixes_lines_however_they_are_cut),
        cmocka_unit_test(blocks_say_returns_0_only_for_success),
        cmocka_unit_test(json_has_the_documented_fields),
        cmocka_unit_test(json_is_exact_across_spilled_blocks),
        cmocka_unit_test(a_failed_write_keeps_errno),
        cmocka_unit_test(finishing_formats_keep_errno),
        cmocka_unit_test(an_unknown_format_is_refused_with_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
