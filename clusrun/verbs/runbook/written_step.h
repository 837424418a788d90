/* One step as a runbook has it, before any file that it names is looked at. */
#ifndef VERBS_RUNBOOK_WRITTEN_STEP_H
#define VERBS_RUNBOOK_WRITTEN_STEP_H

#include "clusrun/action/step.h"
#include "clusrun/cli/options.h"
#include "common/yaml.h"

enum {
    STEP_LONGEST_NAME = 60 /* bytes */
};

enum step_kind {
    STEP_RUN,
    STEP_SCRIPT,
    STEP_LOCAL,
    STEP_PUT,
    STEP_GET,
    STEP_CHECK,
    STEP_KIND_COUNT
};

/* A plain value that owns its strings and options. */
struct written_step {
    const struct yaml_item *item;
    enum when when;

    enum step_kind kind;
    char *name;
    bool is_named;        /* else the name is the first word of what it does */
    char *long_name;      /* then a fuller one, for where steps would share the name */
    struct strlist words; /* the arguments that its verb would get; local paths are absolute */
    struct options *options;
    char *conditions[STEP_CONDITION_COUNT];
    uint64_t retry_for;
};

/* Set `item` and `when` first, and call written_step_release whatever the answer. */
bool written_step_read(struct written_step *step, const char *directory, struct error *err);
void written_step_release(struct written_step *step);

const char *step_kind_name(enum step_kind kind);
unsigned step_kind_options(enum step_kind kind); /* bits of enum option_set */

#endif
