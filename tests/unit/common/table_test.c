#include "common/table.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdbool.h>
#include <stdlib.h>

static void keys_are_bytes_with_a_length(void **state)
{
    (void)state;
    struct table *table = table_new();
    *table_slot(table, "a\0b", 3) = alloc_text("first");
    *table_slot(table, "a", 1) = alloc_text("second");
    *table_slot(table, NULL, 0) = alloc_text("empty");
    assert_string_equal(table_get(table, "a\0b", 3), "first");
    assert_string_equal(table_get(table, "abc", 1), "second");
    assert_string_equal(table_get(table, "", 0), "empty");
    assert_null(table_get(table, "a\0c", 3));
    assert_null(table_get(table, "a", 2));
    assert_int_equal(table_count(table), 3);
    assert_string_equal(table_key_at(table, 1), "a");
    table_free(table, free);
    table_free(NULL, free);
}

enum {
    KEY_COUNT = 5000
};

static void random_keys_keep_their_values_and_their_order(void **state)
{
    (void)state;
    uint64_t seed = 1;
    bool seen[KEY_COUNT] = {false};
    size_t order[KEY_COUNT];
    size_t count = 0;
    struct table *table = table_new();
    for (int step = 0; step < 2 * KEY_COUNT; step++) {
        size_t key = random_below(&seed, KEY_COUNT);
        void **slot = table_slot(table, &key, sizeof key);
        assert_ptr_equal(*slot, seen[key] ? &seen[key] : NULL);
        if (!seen[key])
            order[count++] = key;
        seen[key] = true;
        *slot = &seen[key];
    }
    assert_int_equal(table_count(table), count);
    for (size_t i = 0; i < count; i++) {
        assert_memory_equal(table_key_at(table, i), &order[i], sizeof order[i]);
        assert_ptr_equal(table_value_at(table, i), &seen[order[i]]);
    }
    for (size_t key = 0; key < KEY_COUNT; key++)
        assert_ptr_equal(table_get(table, &key, sizeof key), seen[key] ? &seen[key] : NULL);
    table_free(table, NULL);
}

static void a_value_is_made_once_and_starts_as_zero(void **state)
{
    (void)state;
    struct table *table = table_new();
    int *count = table_ensure(table, "a", 1, sizeof *count);
    assert_int_equal(*count, 0);
    assert_ptr_equal(table_ensure(table, "a", 1, sizeof *count), count);
    assert_ptr_not_equal(table_ensure(table, "b", 1, sizeof *count), count);
    table_free(table, free);
}

static void a_set_tells_new_keys_and_keeps_one_copy_of_each(void **state)
{
    (void)state;
    struct table *table = table_new();
    const char *kept = table_intern(table, "a");
    assert_string_equal(kept, "a");
    assert_true(table_add(table, "b", 1));
    assert_false(table_add(table, "a", 1));
    assert_ptr_equal(table_intern(table, "a"), kept);
    assert_int_equal(table_count(table), 2);
    table_free(table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_bytes_with_a_length),
        cmocka_unit_test(random_keys_keep_their_values_and_their_order),
        cmocka_unit_test(a_value_is_made_once_and_starts_as_zero),
        cmocka_unit_test(a_set_tells_new_keys_and_keeps_one_copy_of_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
