#include "clusrun/verbs/tune/options.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/verbs/tune/files.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/strlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    IMPORT_LIMIT = 64 << 20,
    INPUT_LIMIT = 1 << 20,
    USUAL_TOLERANCE = 10,
    USUAL_BUDGET = 60 * 60 * 1000
};

static bool import_run(const char *reference, struct start *start, struct error *err)
{
    struct buffer text = {0};
    struct past_run *run = past_run_open(reference, err);
    bool ok = run && tuned_read(run, &text, err) && tuned_read_start(reference, &text, start, err);
    if (!run)
        error_wrap(err, "'%s' is not a file, nor an earlier run", reference);
    buffer_free(&text);
    past_run_free(run);
    return ok;
}

static bool import_text(const char *path, const struct buffer *text, struct start *start,
                        struct error *err)
{
    if (buffer_text(text)[strspn(buffer_text(text), " \t\r\n")] == '{')
        return tuned_read_start(path, text, start, err);
    if (text->size > INPUT_LIMIT)
        return error_set(err, "%s is past 1 MiB, and so no HPL.dat", path);
    return hpl_dat_read(path, buffer_text(text), text->size, start, err);
}

static bool check_not_a_name(const char *file, struct error *err)
{
    char *run_id = bookmarks_named(file, &(struct error){0});
    bool ok = !run_id || error_set(err,
                                   "'%s' is both the name of run %s and a file: give that id for "
                                   "the first, or ./%s for the second",
                                   file, run_id, file);
    free(run_id);
    return ok;
}

static bool take_import(const char *source, struct tune_options *out, struct error *err)
{
    struct stat status;
    if (stat(source, &status) != 0 || S_ISDIR(status.st_mode))
        return import_run(source, &out->start, err);
    if (!check_not_a_name(source, err))
        return false;
    struct buffer text = {0};
    bool ok =
        file_read(source, IMPORT_LIMIT, &text, err) && import_text(source, &text, &out->start, err);
    buffer_free(&text);
    if (ok && out->start.cut_short)
        notice("%s lists several %s; of all but Ns, NBs and grids, only the first value is used",
               source, out->start.cut_short);
    return ok;
}

static bool add_number(struct choices *list, const char *word, unsigned most, struct error *err)
{
    uint64_t value = 0;
    if (list->count == MOST_CHOICES)
        return error_set(err, "a list has at most %d values", MOST_CHOICES);
    if (!number_parse(word, 1, most, &value, err))
        return false;
    list->values[list->count++] = (unsigned)value;
    return true;
}

static bool add_grid(struct start *start, char *word, struct error *err)
{
    char *cross = strpbrk(word, "xX");
    if (!cross)
        return error_set(err, "'%s' is not a grid; write PxQ, such as 4x8", word);
    *cross = '\0';
    return add_number(&start->rows, word, MOST_RANKS, err) &&
           add_number(&start->columns, cross + 1, MOST_RANKS, err);
}

static bool add_step(struct choices *steps, const char *word, struct error *err)
{
    if (steps->count == MOST_CHOICES)
        return error_set(err, "a tuning has at most %d steps", MOST_CHOICES);
    for (enum tuning_step step = 0; step < STEP_COUNT; step++) {
        if (strcasecmp(word, step_name(step)) == 0) {
            steps->values[steps->count++] = step;
            return true;
        }
    }
    return error_set(
        err, "'%s' is not one of consistency, block-size, grid, problem-size and measure", word);
}

/* Replaces `list`, which is the one in `out` that the option sets. */
static bool take_list(enum option_id id, const char *text, struct choices *list,
                      struct tune_options *out, struct error *err)
{
    struct strlist words = {0};
    strlist_split(&words, text, ", ");
    list->count = 0;
    bool ok = words.count || error_set(err, "the list is empty");
    for (size_t i = 0; ok && i < words.count; i++) {
        if (id == OPTION_STEPS)
            ok = add_step(list, words.items[i], err);
        else if (id == OPTION_GRID)
            ok = add_grid(&out->start, words.items[i], err);
        else
            ok = add_number(list, words.items[i], id == OPTION_BLOCK_SIZE ? MOST_BLOCK : MOST_SIZE,
                            err);
    }
    strlist_free(&words);
    return ok;
}

/* The whole number that `text` begins with, and what follows it; NULL if there is none. */
static const char *cut_number(const char *text, uint64_t most, uint64_t *value)
{
    struct error ignored;
    size_t length = strspn(text, "0123456789");
    char *digits = alloc_bytes(text, length);
    bool ok = number_parse(digits, 1, most, value, &ignored);
    free(digits);
    return ok ? text + length : NULL;
}

static bool take_memory(const char *text, struct tune_options *out, struct error *err)
{
    static const char prefixes[] = "KMGT";
    uint64_t value = 0;
    const char *unit = cut_number(text, 1 << 23, &value);
    const char *prefix = unit && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (unit && strcmp(unit, "%") == 0 && value <= 95)
        out->memory_percent = (unsigned)value;
    else if (prefix && (!unit[1] || !strcasecmp(unit + 1, "B") || !strcasecmp(unit + 1, "iB")))
        out->memory = value << (10 * (prefix - prefixes + 1));
    else
        return error_set(err, "'%s' is neither a share from 1%% to 95%% nor a size like 64G", text);
    return true;
}

static bool take_tolerance(const char *text, struct tune_options *out, struct error *err)
{
    uint64_t value = 0;
    const char *unit = cut_number(text, 100, &value);
    out->tolerance = (unsigned)value;
    return (unit && (!*unit || strcmp(unit, "%") == 0)) ||
           error_set(err, "'%s' is not a share from 1%% to 100%%", text);
}

bool tune_options_set(struct tune_options *out, enum option_id id, const char *text,
                      struct error *err)
{
    switch (id) {
    case OPTION_TUNE_FROM:
        return take_import(text, out, err);
    case OPTION_STEPS:
        return take_list(id, text, &out->steps, out, err);
    case OPTION_PROBLEM_SIZE:
        return take_list(id, text, &out->start.sizes, out, err);
    case OPTION_BLOCK_SIZE:
        return take_list(id, text, &out->start.blocks, out, err);
    case OPTION_GRID:
        out->is_grid_typed = true;
        out->start.columns.count = 0;
        return take_list(id, text, &out->start.rows, out, err);
    case OPTION_MEMORY:
        return take_memory(text, out, err);
    case OPTION_TOLERANCE:
        return take_tolerance(text, out, err);
    default:
        return machine_parse_factor(
            text, id == OPTION_GHZ ? &out->machine.ghz : &out->machine.flops_per_cycle, err);
    }
}

bool tune_options_read(const struct options *options, struct tune_options *out, struct error *err)
{
    /* --from comes first, so that the others override what it imports. */
    static const enum option_id order[] = {
        OPTION_TUNE_FROM, OPTION_STEPS,     OPTION_PROBLEM_SIZE,    OPTION_BLOCK_SIZE, OPTION_GRID,
        OPTION_MEMORY,    OPTION_TOLERANCE, OPTION_FLOPS_PER_CYCLE, OPTION_GHZ};
    *out = (struct tune_options){
        .steps = {{STEP_CONSISTENCY, STEP_BLOCK_SIZE, STEP_GRID, STEP_PROBLEM_SIZE}, 4},
        .start = start_default(),
        .machine.ranks = (unsigned)options_number(options, OPTION_RANKS_PER_NODE, 0),
        .tolerance = USUAL_TOLERANCE,
        .budget = options_number(options, OPTION_BUDGET, USUAL_BUDGET),
        .timeout = options_number(options, OPTION_TIMEOUT, 0),
    };
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const char *text = options_text(options, order[i]);
        const char *origin = options_origin(options, order[i]);
        if (text && !tune_options_set(out, order[i], text, err))
            return error_wrap(err, "%s%s%s", origin ? origin : "", origin ? ": " : "--",
                              option_spec(order[i])->name);
    }
    return true;
}
