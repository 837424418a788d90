/* The options and the nodes of a rerun: those of a recorded run, but for what was typed. */
#ifndef VERBS_RERUN_CHOICE_H
#define VERBS_RERUN_CHOICE_H

#include "clusrun/record/past_run.h"
#include "clusrun/run/select.h"

/* A plain value. Release it with rerun_choice_free, also after a failure. */
struct rerun_choice {
    const struct node *nodes;
    size_t node_count;
    struct selection *selection; /* NULL if none was needed */
    struct node *kept;           /* copies that share the run's strings */
};

/* Fills in the call's options, and chooses the nodes. `verb` is the one that made the run. */
bool rerun_choose(const struct invocation *call, const struct past_run *run,
                  const struct verb *verb, struct rerun_choice *choice, struct error *err);
void rerun_choice_free(struct rerun_choice *choice);

#endif
