#include "clusrun/verbs/get/unpack.h"
#include "tests/unit/clusrun/ssh/scratch.h"

/* What a node sends for two sources: no records, and archives with long names and much padding. */
static struct buffer make_stream(void)
{
    assert_true(shell(
        "rm -rf tree out; mkdir tree out; long=$(printf %%0200d 0)\n"
        "mkdir -p tree/$long/$long/$long; seq 9000 >single\n"
        "for size in 0 1 511 512 513 32768 70000; do\n"
        "  head -c $size /dev/urandom >tree/$long/$long/$long/$size\n"
        "  ln -s $long/$long/$long/$size tree/$long$size; done\n"
        "{ printf 'k 5\\0n tree\\0n single\\0\\0'; tar -cf - ./tree; head -c 204800 /dev/zero\n"
        "  tar -cf - ./single; } >stream"));
    struct buffer stream = {0};
    struct error err;
    assert_true(file_read("stream", SIZE_MAX, &stream, &err));
    return stream;
}

static bool receive(const struct buffer *stream, size_t size, uint64_t *seed)
{
    static const size_t largest[] = {7, 600, 40000, 200000};
    struct get_plan plan = {.directory = "out"};
    strlist_add(&plan.node_folders, "n1");
    struct unpack *unpack = unpack_new(&plan, 0, ".stage");
    struct buffer reply = {0};
    struct error err;
    size_t most = largest[random_below(seed, COUNT_OF(largest))];
    bool ok = true;
    for (size_t at = 0, piece = 0; ok && at < size; at += piece) {
        piece = 1 + random_below(seed, size - at < most ? size - at : most);
        ok = unpack_feed(unpack, stream->data + at, piece, &reply, &err);
    }
    ok = ok && unpack_finish(unpack, true, &err);
    assert_int_equal(reply.size, 0);
    unpack_free(unpack);
    strlist_free(&plan.node_folders);
    return ok;
}

static void test_pieces_of_any_size_give_the_same_files(void **state)
{
    (void)state;
    struct buffer stream = make_stream();
    uint64_t seed = 1;
    for (int round = 0; round < 12; round++) {
        assert_true(receive(&stream, stream.size, &seed));
        assert_true(shell("diff -r tree out/n1/tree; cmp single out/n1/single; rm -r out/n1"));
    }
    buffer_free(&stream);
}

static void test_stream_that_ends_inside_a_file_leaves_nothing(void **state)
{
    (void)state;
    struct buffer stream = make_stream();
    const char *last_line = memmem(stream.data, stream.size, "\n9000\n", strlen("\n9000\n"));
    uint64_t seed = 2;
    for (int round = 0; round < 12; round++) {
        size_t size = (size_t)(last_line - stream.data) - random_below(&seed, 40000);
        assert_false(receive(&stream, size, &seed));
        assert_int_not_equal(access("out/n1", F_OK), 0);
    }
    buffer_free(&stream);
}

static void test_damaged_header_leaves_nothing(void **state)
{
    (void)state;
    struct buffer stream = make_stream();
    char *header = memmem(stream.data, stream.size, "./single", strlen("./single"));
    uint64_t seed = 3;
    for (int round = 0; round < 12; round++) {
        size_t at = random_below(&seed, 148); /* the fields before its checksum */
        header[at] ^= 4;
        assert_false(receive(&stream, stream.size, &seed));
        assert_int_not_equal(access("out/n1", F_OK), 0);
        header[at] ^= 4;
    }
    buffer_free(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pieces_of_any_size_give_the_same_files),
        cmocka_unit_test(test_stream_that_ends_inside_a_file_leaves_nothing),
        cmocka_unit_test(test_damaged_header_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
