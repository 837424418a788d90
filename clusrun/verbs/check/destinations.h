/* Where a check's reports go: stdout, and the files of --output and --write. */
#ifndef VERBS_CHECK_DESTINATIONS_H
#define VERBS_CHECK_DESTINATIONS_H

#include "clusrun/run/run.h"
#include "clusrun/verbs/check/matrix.h"

struct destinations;

/* NULL means bad input. The options must outlive it. */
struct destinations *destinations_new(const struct options *options, struct error *err);
void destinations_free(struct destinations *destinations); /* accepts NULL */

/*
 * Whether each file can be written, and is not another of them, one of the checks' `sources` or a
 * part of a record. The run must have been prepared.
 */
bool destinations_probe(const struct destinations *destinations, const struct strlist *sources,
                        const struct run *run, struct error *err);

/* Both are for a round that has ended. After a failure, the other files are still written. */
bool destinations_store(const struct destinations *destinations, const struct matrix *matrix,
                        struct error *err);
void destinations_show(const struct destinations *destinations, const struct matrix *matrix,
                       size_t round);

#endif
