#include "clusrun/cli/verb.h"

#include "common/alloc.h"

#include <string.h>

static const struct verb *const verbs[] = {
    &run_verb,     &resume_verb, &rerun_verb,

    &put_verb,     &get_verb,

    &check_verb,   &shell_verb,

    &job_verb,     &usage_verb,

    &tune_verb,

    &nodes_verb,

    &history_verb, &report_verb,

    &keyscan_verb,
};

const struct verb *verb_at(size_t index)
{
    return index < COUNT_OF(verbs) ? verbs[index] : NULL;
}

const struct verb *verb_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
    return NULL;
}
