#include "common/errand.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
    MANY = 100
};

struct tally {
    sem_t gate;
    atomic_int worked;
    int done;
    int freed;
};

static void work(void *data)
{
    struct tally *tally = data;
    MUST(sem_wait(&tally->gate));
    tally->worked++;
}

static void done(void *owner, void *data)
{
    (void)data;
    ((struct tally *)owner)->done++;
}

static void count_free(void *data)
{
    ((struct tally *)data)->freed++;
}

static void an_abandoned_errand_is_freed_and_not_begun(void **state)
{
    (void)state;
    static const struct errand_type type = {work, done, count_free};
    struct tally tally = {0};
    uv_loop_t loop = {0};
    MUST(sem_init(&tally.gate, 0, 0));
    MUST(uv_loop_init(&loop));
    struct errand *last = NULL;
    for (int i = 0; i < MANY; i++)
        last = errand_start(&loop, &type, &tally, &tally);
    errand_abandon(last);
    for (int i = 0; i < MANY; i++)
        MUST(sem_post(&tally.gate));
    assert_int_equal(uv_run(&loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(tally.worked, MANY - 1);
    assert_int_equal(tally.done, MANY - 1);
    assert_int_equal(tally.freed, MANY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abandoned_errand_is_freed_and_not_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
