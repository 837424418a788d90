/* One text as each thing that `tune` reads: HPL.dat, tune.json, a list, and a node's output. */
#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/options.h"
#include "clusrun/verbs/tune/page.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_input(const struct buffer *text, struct start *start)
{
    struct error err;
    return hpl_dat_read("HPL.dat", buffer_text(text), text->size, start, &err);
}

static void check_round_trip(const struct start *start)
{
    struct start again;
    struct buffer text = {0};
    hpl_dat_write(&text,
                  (struct problem){start->sizes.values[0], start->blocks.values[0],
                                   start->rows.values[0], start->columns.values[0]},
                  &start->method);
    if (!read_input(&text, &again) || again.sizes.values[0] != start->sizes.values[0] ||
        memcmp(&again.method, &start->method, sizeof again.method) != 0)
        abort();
    buffer_free(&text);
}

static void check_page(const char *text)
{
    struct buffer page = {0};
    json_t *outcome = json_loads(text, 0, NULL);
    tuning_page(&page, outcome);
    if (strstr(page.data, "<script"))
        abort();
    json_decref(outcome);
    buffer_free(&page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer bytes = {0};
    struct start start;
    struct error err;
    buffer_add(&bytes, data, size);
    const char *text = buffer_text(&bytes);
    if (read_input(&bytes, &start))
        check_round_trip(&start);
    (void)tuned_read_start("tune.json", &bytes, &start, &err);
    (void)tune_options_set(&(struct tune_options){0}, OPTION_GRID, text, &err);
    (void)tune_options_set(&(struct tune_options){0}, OPTION_PROBLEM_SIZE, text, &err);
    (void)tune_options_set(&(struct tune_options){0}, OPTION_STEPS, text, &err);
    (void)tune_options_set(&(struct tune_options){0}, OPTION_MEMORY, text, &err);
    (void)machine_survey(&(struct machine){0}, text, &err);
    free(hpl_complaint(text, text));
    check_page(text);

    struct hpl_result result = hpl_read_output(text, (struct problem){400, 80, 1, 2});
    bool has_proof = result.gflops > 0 && strstr(text, "PASSED");
    if (result.verdict == VERDICT_PASSED ? !has_proof : !*result.cause || result.gflops > 0)
        abort();
    buffer_free(&bytes);
    return 0;
}
