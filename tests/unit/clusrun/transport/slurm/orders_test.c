#include "clusrun/transport/slurm/orders.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

static void assert_lines(struct order_queue *orders, const char *expected)
{
    struct buffer lines = {0};
    orders_take(orders, &lines);
    assert_string_equal(buffer_text(&lines), expected);
    buffer_free(&lines);
}

static void add_write(struct order_queue *orders, size_t task, const char *text)
{
    orders_add(orders, task,
               &(struct agent_order){AGENT_WRITE, 1, text, strlen(text), false, false});
}

static void add_open(struct order_queue *orders, size_t task, const char *command)
{
    orders_add(orders, task, &(struct agent_order){AGENT_OPEN, 1, command, 0, true, false});
}

static void test_equal_orders_merge_and_keep_their_turn(void **state)
{
    (void)state;
    struct order_queue *orders = orders_new(3);
    add_write(orders, 0, "a");
    add_write(orders, 1, "b");
    add_write(orders, 2, "a");
    add_write(orders, 1, "a");
    add_write(orders, 0, "a");
    assert_lines(orders, ",0,2, w 1 4;YQ==\n,1, w 1 4;Yg==\n,1,0, w 1 4;YQ==\n");
    assert_lines(orders, "");
    orders_free(orders);
}

static void test_commands_go_as_edits(void **state)
{
    (void)state;
    struct order_queue *orders = orders_new(3);
    add_open(orders, 0, "N=n9 R=0;\\\n");
    add_open(orders, 1, "N=n10 R=;\\\n");
    add_open(orders, 2, "N=n9 R=0;\\\n*");
    assert_lines(orders, ",all, p 0 19;N=n9 R=0;\\0134\\0012\n"
                         ",0, o 1 0 1 0;\n"
                         ",1, o 1 0 1 0 2:2:n10 3:1:;\n"
                         ",all, p 1 20;N=n9 R=0;\\0134\\0012*\n"
                         ",2, o 1 0 1 1;\n");
    orders_free(orders);
}

static void test_a_reused_pattern_is_not_taken_for_the_old(void **state)
{
    (void)state;
    struct order_queue *orders = orders_new(17);
    struct buffer command = {0};
    for (size_t task = 0; task < 17; task++) {
        buffer_add_byte(&command, ';');
        add_open(orders, task, command.data);
    }
    buffer_truncate(&command, 0);
    orders_take(orders, &command);
    assert_non_null(strstr(command.data, ";\n,0, o 1 0 1 0;\n"));
    assert_non_null(strstr(command.data, "p 0 17;;;;;;;;;;;;;;;;;;\n,16, o 1 0 1 0;\n"));
    buffer_free(&command);
    orders_free(orders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_orders_merge_and_keep_their_turn),
        cmocka_unit_test(test_commands_go_as_edits),
        cmocka_unit_test(test_a_reused_pattern_is_not_taken_for_the_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
