#include "common/alloc.h"

#include "tests/unit/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void empty_requests_still_give_memory(void **state)
{
    (void)state;
    char *memory = alloc_zeroed(0, 0);
    assert_int_equal(memory[0], 0);
    memory[0] = 'x';
    memory = alloc_resize(memory, 0, 8);
    assert_int_equal(memory[0], 'x');
    free(memory);
}

static void growing_keeps_the_items_and_doubles(void **state)
{
    (void)state;
    size_t *items = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < 1000; i++) {
        items = alloc_grow(items, &capacity, i + 1, sizeof *items);
        items[i] = i;
    }
    assert_int_equal(capacity, 1024);
    items = alloc_grow(items, &capacity, 5000, sizeof *items);
    assert_int_equal(capacity, 5000);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(items[i], i);
    free(items);
}

static void copies_end_with_a_nul(void **state)
{
    (void)state;
    assert_null(alloc_text(NULL));
    char *bytes = alloc_bytes("a\0bc", 3);
    char *nothing = alloc_bytes(NULL, 0);
    char *formatted = alloc_format("%s-%03d", "n", 7);
    assert_memory_equal(bytes, "a\0b", 4);
    assert_string_equal(nothing, "");
    assert_string_equal(formatted, "n-007");
    free(bytes);
    free(nothing);
    free(formatted);
}

static void a_failed_must_aborts_and_names_the_call(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDERR_FILENO);
        MUST(1 - 1);
        MUST(3 + 4);
        _exit(0);
    }
    close(ends[1]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    char message[128] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    assert_string_equal(message, "clusrun: 3 + 4 failed with status 7\n");
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_requests_still_give_memory),
        cmocka_unit_test(growing_keeps_the_items_and_doubles),
        cmocka_unit_test(copies_end_with_a_nul),
        cmocka_unit_test(a_failed_must_aborts_and_names_the_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
