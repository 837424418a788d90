#include "common/wire.h"

#include "tests/unit/unit.h"

#define MESSAGE                                                                                    \
    "\x0B"                                                                                         \
    "\x81\x02\x03\x04"                                                                             \
    "\0\0\0\7ssh-rsa"                                                                              \
    "\0\0\0\0"

static void writing_is_big_endian_with_lengths_first(void **state)
{
    (void)state;
    struct buffer out = {0};
    buffer_add_byte(&out, 11);
    wire_add_u32(&out, 0x81020304);
    wire_add_text(&out, "ssh-rsa");
    wire_add_string(&out, NULL, 0);
    assert_int_equal(out.size, sizeof MESSAGE - 1);
    assert_memory_equal(out.data, MESSAGE, out.size);
    buffer_free(&out);
}

static void reading_gives_the_fields(void **state)
{
    (void)state;
    struct wire wire = wire_of(MESSAGE, sizeof MESSAGE - 1);
    assert_int_equal(wire_byte(&wire), 11);
    assert_int_equal(wire_u32(&wire), 0x81020304);
    struct wire name = wire_string(&wire);
    assert_true(wire_is(name, "ssh-rsa"));
    assert_false(wire_is(name, "ssh-rs"));
    assert_false(wire_is(name, "ssh-rsa2"));
    assert_true(wire_is(wire_string(&wire), ""));
    assert_int_equal(wire.size, 0);
    assert_false(wire.failed);
}

static void a_message_cut_anywhere_fails(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof MESSAGE - 1; size++) {
        struct wire wire = wire_of(MESSAGE, size);
        wire_byte(&wire);
        wire_u32(&wire);
        wire_string(&wire);
        assert_false(wire_is(wire_string(&wire), ""));
        assert_true(wire.failed);
    }
}

static void a_length_past_the_end_fails_for_good(void **state)
{
    (void)state;
    struct wire wire = wire_of("\xFF\xFF\xFF\xFF\1\1\1\1\1", 9);
    assert_int_equal(wire_string(&wire).size, 0);
    assert_int_equal(wire_byte(&wire), 0);
    assert_int_equal(wire_u32(&wire), 0);
    assert_true(wire.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writing_is_big_endian_with_lengths_first),
        cmocka_unit_test(reading_gives_the_fields),
        cmocka_unit_test(a_message_cut_anywhere_fails),
        cmocka_unit_test(a_length_past_the_end_fails_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
