#include "clusrun/verbs/tune/options.h"

#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/outcome.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/number.h"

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
    bool ok =
        run && tuned_read(run, &text, err) && outcome_read_start(reference, &text, start, err);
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
        return outcome_read_start(path, text, start, err);
    if (text->size > INPUT_LIMIT)
        return error_set(err, "%s is past 1 MiB, and so no HPL.dat", path);
    struct lines *lines = lines_from(path, buffer_text(text), text->size, err);
    bool ok = lines && hpl_dat_read(lines, start, err);
    lines_free(lines);
    return ok;
}

static bool take_import(const char *source, struct tune_options *out, struct error *err)
{
    struct stat status;
    if (stat(source, &status) != 0 || S_ISDIR(status.st_mode))
        return import_run(source, &out->start, err);
    struct buffer text = {0};
    bool ok =
        file_read(source, IMPORT_LIMIT, &text, err) && import_text(source, &text, &out->start, err);
    buffer_free(&text);
    if (ok && out->start.cut_short)
        notice("%s lists several %s; of all but Ns, NBs and grids, only the first value is used",
               source, out->start.cut_short);
    return ok;
}

static bool take_steps(const char *text, struct tune_options *out, struct error *err)
{
    return steps_parse(text, &out->steps, err);
}

static bool take_sizes(const char *text, struct tune_options *out, struct error *err)
{
    return start_parse_numbers(text, MOST_SIZE, &out->start.sizes, err);
}

static bool take_blocks(const char *text, struct tune_options *out, struct error *err)
{
    return start_parse_numbers(text, MOST_BLOCK, &out->start.blocks, err);
}

static bool take_grids(const char *text, struct tune_options *out, struct error *err)
{
    out->is_grid_typed = true;
    return start_parse_grids(text, &out->start, err);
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

static bool take_flops(const char *text, struct tune_options *out, struct error *err)
{
    return machine_parse_factor(text, &out->machine.flops_per_cycle, err);
}

static bool take_clock(const char *text, struct tune_options *out, struct error *err)
{
    return machine_parse_factor(text, &out->machine.ghz, err);
}

/* The import comes first, so that the others change it. */
static const struct {
    enum option_id id;
    bool (*take)(const char *text, struct tune_options *out, struct error *err);
} takers[] = {
    {OPTION_TUNE_FROM, take_import},    {OPTION_STEPS, take_steps},
    {OPTION_PROBLEM_SIZE, take_sizes},  {OPTION_BLOCK_SIZE, take_blocks},
    {OPTION_GRID, take_grids},          {OPTION_MEMORY, take_memory},
    {OPTION_TOLERANCE, take_tolerance}, {OPTION_FLOPS_PER_CYCLE, take_flops},
    {OPTION_GHZ, take_clock},
};

bool tune_options_read(const struct options *options, struct tune_options *out, struct error *err)
{
    *out = (struct tune_options){
        .steps = {{STEP_CONSISTENCY, STEP_BLOCK_SIZE, STEP_GRID, STEP_PROBLEM_SIZE}, 4},
        .start = start_default(),
        .machine.ranks = (unsigned)options_number(options, OPTION_RANKS_PER_NODE, 0),
        .tolerance = USUAL_TOLERANCE,
        .budget = options_number(options, OPTION_BUDGET, USUAL_BUDGET),
        .timeout = options_number(options, OPTION_TIMEOUT, 0),
    };
    for (size_t i = 0; i < COUNT_OF(takers); i++) {
        const char *text = options_text(options, takers[i].id);
        const char *origin = options_origin(options, takers[i].id);
        if (text && !takers[i].take(text, out, err))
            return error_wrap(err, "%s%s%s", origin ? origin : "", origin ? ": " : "--",
                              option_spec(takers[i].id)->name);
    }
    return true;
}
