#include "clusrun/verbs/tune/hpl_output.h"
#include "clusrun/verbs/tune/machine.h"
#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#define ROW "WR11C2R4   400   80   1   2   0.13   3.318e-01\n"
#define CHECK "||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=  "
#define PASSED CHECK "0.0091369 ...... PASSED\n"

#define SIZES "6 device\n2\n100 200 300 Ns\n1\n64\n1 PMAP\n2\n1 2\n4 2\n"
#define METHOD "16.0\n2\n0 1\n1\n8\n1\n3\n1\n2\n1\n5\n1\n0\n1\n96\n1\n1\n0\n16\n"

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

static bool read_text(const char *text, struct start *start, struct error *err)
{
    return hpl_dat_read("f", text, strlen(text), start, err);
}

static void test_input_is_read_whatever_its_titles(void **state)
{
    static const char *const texts[] = {
        "title\nplace\nHPL.out\n" SIZES METHOD, "\n\nHPL.out\n" SIZES METHOD,
        "2024 run\n7 racks\nHPL.out\n" SIZES METHOD,
        "\xef\xbb\xbf# ours\r\n\r\ntitle\r\nplace\r\nHPL.out\r\n" SIZES "\n" METHOD};
    static const struct hpl_method method = {{1, 0, 8, 3, 2, 5, 0, 1, 96, 1, 1, 0, 16}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct start start = {0};
        struct error err;
        assert_true(read_text(texts[i], &start, &err));
        assert_int_equal(start.sizes.count, 2);
        assert_int_equal(start.sizes.values[1], 200);
        assert_int_equal(start.blocks.values[0], 64);
        assert_int_equal(start.columns.values[1], 2);
        assert_memory_equal(&start.method, &method, sizeof method);
        assert_string_equal(start.cut_short, "PFACTs");

        struct buffer written = {0};
        hpl_dat_write(&written, (struct problem){9, 8, 7, 6}, &method);
        assert_true(read_text(written.data, &start, &err));
        assert_int_equal(start.rows.values[0], 7);
        assert_memory_equal(&start.method, &method, sizeof method);
        buffer_free(&written);
    }
}

static void test_bad_input_names_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"", "f is no HPL.dat"},
        {"a\nb\nc\n" SIZES, "f ends before its line for the threshold"},
        {"a\nb\nc\n6\n3\n100 200 Ns\n", "f:6: Ns: the count before it is 3, but the line has 2"},
        {"a\nb\nc\n6\n21\n", "f:5: the number of Ns"},
        {"a\nb\nc\n6\n1\n0\n", "f:6: Ns"},
        {"a\nb\nc\n6\n1\n10,000\n", "f:6: Ns"},
        {"a\nb\nc\n" SIZES "Qs\n", "f:13: threshold"},
        {"a\nb\nc\n" SIZES "16\n1\n3\n", "f:15: PFACTs"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(read_text(cases[i][0], &(struct start){0}, &err));
        assert_has(err.text, cases[i][1]);
    }
}

static void test_only_a_checked_result_passes(void **state)
{
    static const struct {
        const char *output;
        enum verdict verdict;
        const char *cause;
    } cases[] = {
        {"WALL 200 200 80 1 2 0.00 PASSED 0.5\n" ROW "HPL_pdgesv() start\n" PASSED, VERDICT_PASSED,
         ""},
        {"WC00C2R2 400 80 1 2 0.13 3.318e-01 ( 1.6e-01)\r\n" PASSED, VERDICT_PASSED, ""},
        {ROW CHECK "2.1e+09 ...... FAILED\n", VERDICT_WRONG, "residual check (2.1e+09)"},
        {ROW PASSED CHECK "17.5 ...... FAILED\n" PASSED, VERDICT_WRONG, "17.5"},
        {ROW CHECK "-nan ...... PASSED\n", VERDICT_WRONG, "-nan"},
        {"", VERDICT_ERROR, "no result row"},
        {ROW, VERDICT_ERROR, "no residual check"},
        {PASSED ROW, VERDICT_ERROR, "no residual check"},
        {ROW PASSED ROW PASSED, VERDICT_ERROR, "several results"},
        {"WR11C2R4 400 80 1 2 0.00 inf\n" PASSED, VERDICT_ERROR, "no usable time and rate"},
        {"WR11C2R4 400 80 1 2 0.13 0.000e+00\n" PASSED, VERDICT_ERROR, "no usable"},
        {"WR11C2R4 400 80 1 2 0.13\n" PASSED, VERDICT_ERROR, "no usable"},
        {"WR11C2R4 2560 80 1 2 0.13 1\n" PASSED, VERDICT_ERROR, "it solved N=2560"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct hpl_result result =
            hpl_read_output(cases[i].output, (struct problem){400, 80, 1, 2});
        assert_int_equal(result.verdict, cases[i].verdict);
        assert_has(result.cause, cases[i].cause);
        assert_int_equal((int)(result.gflops * 10000 + 0.5), *cases[i].cause ? 0 : 3318);
    }
}

static void test_complaint_is_the_first_passage(void **state)
{
    (void)state;
    char *text = hpl_complaint("", "------\nmpirun cannot\nrun as root.\n-----\nMore.\n");
    assert_string_equal(text, "mpirun cannot run as root.");
    free(text);
    text = hpl_complaint("HPL ERROR\n>>> Need at least 4 processes <<<\n", "aborted\n");
    assert_string_equal(text, "Need at least 4 processes");
    free(text);
}

static void test_peak_prefers_the_user_then_the_inventory(void **state)
{
    static const struct attribute attributes[] = {
        {"cores", "2"}, {"ghz", "3"}, {"flops_per_cycle", "64"}};
    const struct node node = {.name = "n1", .attributes = attributes, .attribute_count = 3};
    struct machine machine = {.flops_per_cycle = 4};
    struct error err;
    (void)state;
    assert_true(machine_describe(&machine, &node, &err));
    assert_true(machine_survey(&machine, "motd\nclusrun-machine 1024 48 2500 16 96\n", &err));
    assert_int_equal((int)machine_peak(&machine), 24);
    assert_int_equal(machine.memory, 1 << 20);
    assert_false(machine.is_guessed);

    machine = (struct machine){0};
    assert_true(machine_survey(&machine, "clusrun-machine 1024 48 2500 16 96\n", &err));
    assert_int_equal((int)machine_peak(&machine), 1920);
    assert_true(machine.is_guessed);
    assert_false(machine_survey(&(struct machine){0}, "clusrun-machine 0 48 0 0 48\n", &err));
    assert_has(err.text, "MemAvailable");
    assert_false(machine_survey(&(struct machine){0}, "clusrun-machine 9 0 0 0 0\n", &err));
    assert_has(err.text, "cores=N");
}

static void test_hardware_threads_are_no_cores(void **state)
{
    static const struct {
        struct attribute attributes[2];
        unsigned cores;
        unsigned ranks;
    } cases[] = {
        {{{"cores", "96"}, {"cpu", "x"}}, 48, 48},
        {{{"cores", "96"}, {"slots", "4"}}, 48, 4},
        {{{"cores", "64"}, {"cpu", "x"}}, 64, 64},
        {{{"cores", "96"}, {"physical_cores", "96"}}, 96, 96},
        {{{"cores", "8"}, {"physical_cores", "48"}}, 8, 8},
        {{{"cores", "64"}, {"physical_cores", "32"}}, 32, 32},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct node node = {.name = "n1", .attributes = cases[i].attributes, .attribute_count = 2};
        struct machine machine = {0};
        struct error err;
        assert_true(machine_describe(&machine, &node, &err));
        assert_true(machine_survey(&machine, "clusrun-machine 1024 48 2500 16 96\n", &err));
        assert_int_equal(machine.cores, cases[i].cores);
        assert_int_equal(machine.ranks, cases[i].ranks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_input_is_read_whatever_its_titles),
        cmocka_unit_test(test_bad_input_names_its_line),
        cmocka_unit_test(test_only_a_checked_result_passes),
        cmocka_unit_test(test_complaint_is_the_first_passage),
        cmocka_unit_test(test_hardware_threads_are_no_cores),
        cmocka_unit_test(test_peak_prefers_the_user_then_the_inventory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
