#include "common/queue.h"

#include "common/buffer.h"
#include "tests/unit/unit.h"

static void gives_back_what_was_added_in_order(void **state)
{
    (void)state;
    struct queue queue = {0};
    struct buffer model = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        char data[5000];
        size_t size = random_below(&seed, round % 2 ? sizeof data : 20);
        for (size_t i = 0; i < size; i++)
            data[i] = (char)random_below(&seed, 256);
        queue_add(&queue, data, size);
        buffer_add(&model, data, size);
        while (queue.size && random_below(&seed, 8)) {
            const char *front = queue_front(&queue, &size);
            assert_memory_equal(front, model.data, size);
            size = 1 + random_below(&seed, size);
            queue_consume(&queue, size);
            buffer_consume(&model, size);
        }
        assert_int_equal(queue.size, model.size);
    }
    queue_clear(&queue);
    assert_int_equal(queue.size, 0);
    buffer_free(&model);
}

static void wipes_what_has_left(void **state)
{
    (void)state;
    struct queue queue = {0};
    size_t size = 0;
    queue_add(&queue, "secret\ninput", 12);
    const char *front = queue_front(&queue, &size);
    queue_consume(&queue, 7);
    assert_memory_equal(front, "\0\0\0\0\0\0\0input", 12);
    queue_clear(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_back_what_was_added_in_order),
        cmocka_unit_test(wipes_what_has_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
