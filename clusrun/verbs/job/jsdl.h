/* The JSDL reader. An element that is not in the file is passed as NULL. */
#ifndef VERBS_JOB_JSDL_H
#define VERBS_JOB_JSDL_H

#include "clusrun/verbs/job/jobfile.h"
#include "clusrun/verbs/job/xml.h"

bool jsdl_read(struct jobfile *file, const char *data, size_t size, struct error *err);

/* Its parts. `program` is the element that holds Executable. */
void jsdl_read_resources(struct jobfile *file, const struct element *resources,
                         const struct element *program);
void jsdl_read_stagings(struct jobfile *file, const struct element *description);

#endif
