#include "common/buffer.h"

#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

static void an_empty_buffer_allows_every_call(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_add(&buffer, NULL, 0);
    buffer_consume(&buffer, 0);
    buffer_truncate(&buffer, 0);
    assert_string_equal(buffer_text(&buffer), "");
    char *text = buffer_take(&buffer);
    assert_string_equal(text, "");
    free(text);
    buffer_wipe(&buffer);
}

static void taking_gives_what_was_not_consumed(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_add_text(&buffer, "node");
    buffer_format(&buffer, "%02d", 7);
    buffer_add_byte(&buffer, '!');
    buffer_consume(&buffer, 2);
    char *text = buffer_take(&buffer);
    assert_string_equal(text, "de07!");
    assert_null(buffer.data);
    assert_int_equal(buffer.size, 0);
    free(text);
}

static void only_committed_bytes_count(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    memset(buffer_reserve(&buffer, 100), 'x', 100);
    buffer_commit(&buffer, 3);
    assert_string_equal(buffer_text(&buffer), "xxx");
    buffer_consume(&buffer, 1);
    buffer_wipe(&buffer);
    assert_int_equal(buffer.size, 0);
}

static void a_queue_does_not_grow_with_its_traffic(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_add_text(&buffer, "always some left");
    for (int i = 0; i < 100000; i++) {
        buffer_add_text(&buffer, "0123456789");
        buffer_consume(&buffer, 10);
    }
    assert_string_equal(buffer_text(&buffer), "4567890123456789");
    assert_in_range(buffer.capacity, 27, 128);
    buffer_free(&buffer);
}

static void random_edits_agree_with_a_plain_array(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct buffer buffer = {0};
    char model[4096];
    size_t size = 0;
    for (int step = 0; step < 20000; step++) {
        size_t choice = random_below(&seed, 8);
        size_t amount = random_below(&seed, 200);
        if (choice < 4 && size + amount < sizeof model) {
            for (size_t i = 0; i < amount; i++)
                model[size + i] = (char)random_below(&seed, 256);
            buffer_add(&buffer, model + size, amount);
            size += amount;
        } else if (choice < 7 && amount <= size) {
            buffer_consume(&buffer, amount);
            size -= amount;
            memmove(model, model + amount, size);
        } else {
            buffer_truncate(&buffer, amount * 8);
            size = amount * 8 < size ? amount * 8 : size;
        }
        model[size] = '\0';
        assert_int_equal(buffer.size, size);
        assert_memory_equal(buffer_text(&buffer), model, size + 1);
    }
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_buffer_allows_every_call),
        cmocka_unit_test(taking_gives_what_was_not_consumed),
        cmocka_unit_test(only_committed_bytes_count),
        cmocka_unit_test(a_queue_does_not_grow_with_its_traffic),
        cmocka_unit_test(random_edits_agree_with_a_plain_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
