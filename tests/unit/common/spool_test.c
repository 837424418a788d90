#include "common/spool.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void collect(void *out, const char *data, size_t size)
{
    buffer_add(out, data, size);
}

static void expect_and_clear(struct spool_file *file, struct spool *spool, struct buffer *model)
{
    struct error err;
    struct buffer got = {0};
    assert_true(spool_read(file, spool, collect, &got, &err));
    assert_int_equal(spool->size, model->size);
    assert_int_equal(got.size, model->size);
    assert_memory_equal(buffer_text(&got), buffer_text(model), got.size);
    spool_clear(file, spool);
    buffer_free(model);
    buffer_free(&got);
}

static void spools_that_share_a_file_keep_their_own_bytes(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 99, SPOOL_BLOCK - 1, SPOOL_BLOCK, 3 * SPOOL_BLOCK + 1};
    struct error err;
    uint64_t seed = 1;
    char noise[4 * SPOOL_BLOCK];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)random_below(&seed, 256);

    struct spool_file *file = spool_file_new();
    struct spool spools[5] = {0};
    struct buffer models[5] = {0};
    for (int round = 0; round < 2000; round++) {
        size_t which = random_below(&seed, COUNT_OF(spools));
        size_t size = sizes[random_below(&seed, COUNT_OF(sizes))];
        const char *data = noise + random_below(&seed, SPOOL_BLOCK);
        assert_true(spool_add(file, &spools[which], data, size, &err));
        buffer_add(&models[which], data, size);
        if (random_below(&seed, 5) == 0)
            expect_and_clear(file, &spools[which], &models[which]);
    }
    for (size_t i = 0; i < COUNT_OF(spools); i++)
        expect_and_clear(file, &spools[i], &models[i]);
    spool_file_free(file);
}

static void a_failed_spill_leaves_no_gap(void **state)
{
    (void)state;
    static const char zeros[SPOOL_BLOCK + 1];
    struct error err;
    struct spool_file *file = spool_file_new();
    struct spool spool = {0};
    assert_int_equal(setenv("TMPDIR", "/dev/null/none", 1), 0);
    assert_false(spool_add(file, &spool, zeros, sizeof zeros, &err));
    assert_int_equal(err.code, ENOTDIR);
    assert_non_null(strstr(err.text, "TMPDIR"));
    assert_int_equal(unsetenv("TMPDIR"), 0);
    assert_true(spool_add(file, &spool, "more", 4, &err));
    assert_true(spool.cut);

    struct buffer model = {0};
    buffer_add(&model, zeros, SPOOL_BLOCK);
    expect_and_clear(file, &spool, &model);
    spool_file_free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spools_that_share_a_file_keep_their_own_bytes),
        cmocka_unit_test(a_failed_spill_leaves_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
