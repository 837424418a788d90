#include "tests/unit/clusrun/verbs/check/suites.h"

#include "clusrun/verbs/check/script.h"
#include "common/file.h"

#include <stdio.h>
#include <unistd.h>

#define MARK "0123456789abcdef"

/* Every frame in the stream, as text. The stream is cut into pieces of up to `most` bytes. */
static char *transcript(const struct buffer *stream, size_t most, uint64_t seed)
{
    struct frames frames = {.mark = MARK};
    struct buffer out = {0};
    for (size_t at = 0, size = 0; at < stream->size; at += size) {
        size = 1 + random_below(&seed, most);
        size = size < stream->size - at ? size : stream->size - at;
        frames_add(&frames, stream->data + at, size);
        struct check_answer answer;
        for (enum frame_kind kind; (kind = frames_next(&frames, &answer)) != FRAME_NONE;) {
            assert_int_not_equal(kind, FRAME_GARBLED);
            if (kind == FRAME_ANSWER)
                buffer_format(&out, "<%s|%d|%s|%s%s>", answer.out, answer.status, answer.err,
                              answer.is_flood ? "flood" : "", answer.was_held ? "held" : "");
        }
    }
    frames_reset(&frames);
    return buffer_take(&out);
}

static void run_script(const char *shell, const char *script, struct buffer *stream)
{
    struct error err;
    int fd = file_temporary(&err);
    assert_true(file_write(fd, script, strlen(script), "script", &err));
    /* It would hold its answers for ten minutes, if their end did not release them. */
    char *command = alloc_format("LC_ALL=C %s -s 600 0 2 3 4 </proc/%d/fd/%d", shell, getpid(), fd);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
    assert_true(file_read_descriptor(fileno(pipe), shell, 1 << 20, stream, &err));
    assert_int_equal(pclose(pipe), 0);
    free(command);
    (void)close(fd);
}

static void test_shells_agree_however_the_stream_is_cut(void **state)
{
    (void)state;
    static const char *const shells[] = {"sh", "bash --posix"};
    struct error err;
    struct suite *suite = suite_from("checks:\n"
                                     "- {name: a, run: \"echo 'a\\nb'; echo e >&2; exit 3\"}\n"
                                     "- {name: left-out, run: echo no}\n"
                                     "- {name: b, run: printf '0123456\\0 %%s'}\n"
                                     "- {name: c, run: head -c 300000 /dev/zero | tr '\\0' x}\n"
                                     "- {name: d, run: 'true'}\n",
                                     &err);
    char *script = script_text(suite, MARK);
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        struct buffer stream = {0};
        run_script(shells[i], script, &stream);
        for (size_t most = 1; most < 1000; most *= 3) {
            char *seen = transcript(&stream, most, most);
            assert_string_equal(seen,
                                "<a\nb\n|3|e|held><0123456 %s|0||held><|-1||floodheld><|0||held>");
            free(seen);
        }
        buffer_free(&stream);
    }
    free(script);
    suite_free(suite);
}

static void test_times_count_from_the_start(void **state)
{
    (void)state;
    static const char stream[] = MARK "11\n52.00\n50.00" MARK MARK "24\n50.25\nx" MARK "0" MARK MARK
                                      "23\n53.00\n" MARK "1" MARK;
    struct frames frames = {.mark = MARK};
    struct check_answer answer;
    frames_add(&frames, stream, strlen(stream));
    assert_int_equal(frames_next(&frames, &answer), FRAME_BEGIN);
    assert_int_equal(frames.released, 2000);
    assert_int_equal(frames_next(&frames, &answer), FRAME_ANSWER);
    assert_true(answer.started == 0 && answer.ended == 250 && answer.was_held);
    assert_int_equal(frames_next(&frames, &answer), FRAME_ANSWER);
    assert_true(answer.started == 250 && answer.ended == 3000 && !answer.was_held);
    frames_reset(&frames);

    static const char untimed[] = MARK "1\n\n" MARK MARK "19\n\n7" MARK "0" MARK;
    frames_add(&frames, untimed, strlen(untimed));
    assert_int_equal(frames_next(&frames, &answer), FRAME_BEGIN);
    assert_int_equal(frames_next(&frames, &answer), FRAME_ANSWER);
    assert_false(answer.is_timed);
    assert_string_equal(answer.out, "7");
    frames_reset(&frames);
}

static void test_endless_frame_is_garbled(void **state)
{
    (void)state;
    struct frames frames = {.mark = MARK};
    struct check_answer answer;
    frames_add(&frames, MARK "999999\n", strlen(MARK "999999\n"));
    assert_int_equal(frames_next(&frames, &answer), FRAME_GARBLED);
    frames_reset(&frames);
}

/* Wherever another process prints, an answer is exact or does not come. */
static void test_noise_changes_no_answer(void **state)
{
    (void)state;
    static const char stream[] =
        MARK "1\n\n" MARK MARK "21\n\n7\n" MARK "3\n" MARK MARK "21\n\n8\n" MARK "0\n" MARK;
    static const char *const noises[] = {"hi\n", "0", "\n", "1\n"};
    for (size_t i = 0; i < COUNT_OF(noises); i++) {
        size_t whole_runs = 0;
        for (size_t at = 0; at < sizeof stream; at++) {
            struct frames frames = {.mark = MARK};
            frames_add(&frames, stream, at);
            frames_add(&frames, noises[i], strlen(noises[i]));
            frames_add(&frames, stream + at, strlen(stream + at));
            struct check_answer answer;
            size_t count = 0;
            bool has_begun = frames_next(&frames, &answer) == FRAME_BEGIN;
            for (; has_begun && frames_next(&frames, &answer) == FRAME_ANSWER; count++) {
                assert_string_equal(answer.out, count ? "8\n" : "7\n");
                assert_int_equal(answer.status, count ? 0 : 3);
            }
            whole_runs += count == 2;
            frames_reset(&frames);
        }
        assert_true(whole_runs >= 4); /* before, between and after the frames */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shells_agree_however_the_stream_is_cut),
        cmocka_unit_test(test_times_count_from_the_start),
        cmocka_unit_test(test_noise_changes_no_answer),
        cmocka_unit_test(test_endless_frame_is_garbled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
