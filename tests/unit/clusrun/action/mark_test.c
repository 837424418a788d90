#include "clusrun/action/mark.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <string.h>

#define TOKEN "0123456789abcdef"

static void marks_are_told_from_text_that_holds_the_token(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct mark mark;
    } cases[] = {
        {"", {MARK_NONE, 0, 0, 0, false}},
        {TOKEN " 42\nrest", {MARK_STARTED, 0, 20, 42, false}},
        {"motd" TOKEN " 42\r\n", {MARK_STARTED, 4, 21, 42, false}},
        {TOKEN " password:", {MARK_PASSWORD, 0, 26, 0, false}},
        {"a\n[sudo: " TOKEN " password:] Password: ", {MARK_PASSWORD, 2, 33, 0, true}},
        {"a\n[sud", {MARK_NONE, 2, 0, 0, false}},
        {"a\n[sudo: " TOKEN " passw", {MARK_NONE, 2, 0, 0, false}},
        {TOKEN " granted\n", {MARK_GRANTED, 0, 25, 0, false}},
        {TOKEN " again\r\n", {MARK_AGAIN, 0, 24, 0, false}},
        {TOKEN " workdir\n", {MARK_NO_WORKDIR, 0, 25, 0, false}},
        {TOKEN " stdin\n", {MARK_NO_INPUT, 0, 23, 0, false}},
        {"echo " TOKEN " $$\n", {MARK_NONE, 25, 0, 0, false}},
        {"-p '" TOKEN " password:'\n", {MARK_NONE, 32, 0, 0, false}},
        {TOKEN " 99999999999\n", {MARK_NONE, 29, 0, 0, false}},
        {TOKEN "\n" TOKEN " 7\n", {MARK_STARTED, 17, 19, 7, false}},
        {"text 0123", {MARK_NONE, 5, 0, 0, false}},
        {"text " TOKEN " 4", {MARK_NONE, 5, 0, 0, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        buffer_add_text(&text, cases[i].text);
        struct mark mark = mark_find(&text, TOKEN);
        assert_int_equal(mark.kind, cases[i].mark.kind);
        assert_int_equal(mark.before, cases[i].mark.before);
        assert_int_equal(mark.size, cases[i].mark.size);
        assert_int_equal(mark.pid, cases[i].mark.pid);
        assert_int_equal(mark.has_tail, cases[i].mark.has_tail);
        buffer_free(&text);
    }
}

static void a_mark_is_found_however_it_is_split(void **state)
{
    (void)state;
    static const char noise[] = "a\0b 012 0123\n0";
    static const char stream[] = "a\0b 012 0123\n0" TOKEN " 4194304\r\noutput";
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        struct buffer held = {0};
        struct buffer passed = {0};
        struct mark mark = {.kind = MARK_NONE};
        for (size_t at = 0; mark.kind == MARK_NONE;) {
            size_t size = 1 + random_below(&seed, 5);
            assert_true(at + size < sizeof stream);
            buffer_add(&held, stream + at, size);
            at += size;
            mark = mark_find(&held, TOKEN);
            buffer_add(&passed, held.data, mark.before);
            buffer_consume(&held, mark.before + mark.size);
        }
        assert_int_equal(mark.pid, 4194304);
        assert_int_equal(passed.size, sizeof noise - 1);
        assert_memory_equal(passed.data, noise, passed.size);
        assert_int_equal(strncmp(held.data, "output", held.size), 0);
        buffer_free(&held);
        buffer_free(&passed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_are_told_from_text_that_holds_the_token),
        cmocka_unit_test(a_mark_is_found_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
