/* What a node has to offer HPL: from the user, else the inventory, else the node itself. */
#ifndef VERBS_TUNE_MACHINE_H
#define VERBS_TUNE_MACHINE_H

#include "hostlists/node.h"

#include <stdint.h>

/* 0 is "not known". */
struct machine {
    uint64_t memory; /* bytes that are available */
    unsigned cores;
    unsigned ranks;
    double ghz;
    double flops_per_cycle;  /* of one core */
    bool is_guessed;         /* the survey has supplied one of those two */
    bool may_count_threads;  /* the inventory's `cores` may be hardware threads */
    bool ranks_follow_cores; /* nobody gave `ranks`, so there is one for each core */
};

bool machine_parse_factor(const char *text, double *value, struct error *err); /* like 2.45 */

/*
 * Both fill in what is still 0. After the second, only the factors of the peak may be unknown, and
 * an inventory's count of hardware threads has become that of the cores.
 */
bool machine_describe(struct machine *machine, const struct node *node, struct error *err);
bool machine_survey(struct machine *machine, const char *output, struct error *err);

double machine_peak(const struct machine *machine); /* GFLOPS, or 0 */

#endif
