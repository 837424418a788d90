#include "clusrun/cli/option_table.h"

#include "clusrun/model/sweep.h"
#include "common/alloc.h"
#include "common/spelling.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* Shorthands for the rows. FOR_USUAL is in each FOR_ set but the first. */
enum {
    FOR_COMMANDS = FOR_RUN | FOR_RESUME,
    FOR_ROLLING = FOR_USUAL | FOR_RUN | FOR_SHELL | FOR_RESUME,
    FOR_STARTING = FOR_ROLLING | FOR_JOB,
    FOR_EXECUTING = FOR_STARTING | FOR_CHECK | FOR_TUNE,
    FOR_CONNECTING = FOR_EXECUTING | FOR_KEYSCAN,
    FOR_SELECTING = (FOR_CONNECTING & ~FOR_RESUME) | FOR_NODES,
    FOR_HOOKS = FOR_COMMANDS | FOR_USUAL,
    FOR_NAMING = FOR_RUN | FOR_USUAL | FOR_JOB | FOR_TUNE | FOR_CHECK,
    FOR_SHOWING = FOR_STARTING | FOR_REPORT | FOR_ATTACH,

    TRAITS_OF_SELECTOR = TRAIT_REPEATS | TRAIT_TYPED_ONLY,
    TRAITS_OF_SUM = TRAIT_REPEATS | TRAIT_ADDS_UP,
    TRAITS_OF_ONE_CALL = TRAIT_TYPED_ONLY | TRAIT_UNRECORDED,

    MOST_NODES = 10000000
};

static const struct option_spec specs[OPTION_COUNT] = {
#define OPTION(id, ...) [id] = {__VA_ARGS__},
#include "clusrun/cli/option_rows.def"
#undef OPTION
};

const struct option_spec *option_spec(enum option_id id)
{
    return &specs[id];
}

enum option_id option_by_name(const char *name, unsigned verbs)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(specs[id].verbs & verbs && strcmp(specs[id].name, name) == 0))
        id++;
    return id;
}

enum option_id option_by_letter(char letter, unsigned verbs)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(specs[id].verbs & verbs && letter && specs[id].letter == letter))
        id++;
    return id;
}

static bool can_switch_off(enum option_id id)
{
    if (id == OPTION_READY || id == OPTION_VERBOSE || id == OPTION_MAX_PER)
        return true;
    return specs[id].section != SECTION_SELECT && id != OPTION_CONFIG && id != OPTION_SCRIPT &&
           id != OPTION_RUNBOOK && !(specs[id].traits & (TRAIT_ADDS_UP | TRAIT_UNRECORDED));
}

enum option_id option_by_opposite(const char *name, unsigned verbs)
{
    char *opposite = text_starts_with(name, "no-") ? alloc_text(name + strlen("no-"))
                                                   : alloc_format("no-%s", name);
    enum option_id id = option_by_name(opposite, verbs);
    free(opposite);
    return id != OPTION_COUNT && can_switch_off(id) ? id : OPTION_COUNT;
}

const char *option_nearest(const char *name, unsigned verbs)
{
    struct spelling spelling = {.typed = name};
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (specs[id].verbs & verbs)
            spelling_offer(&spelling, specs[id].name);
    return spelling.nearest;
}
