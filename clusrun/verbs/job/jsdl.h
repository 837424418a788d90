/* The parts of the JSDL reader. An element that is not in the file is passed as NULL. */
#ifndef VERBS_JOB_JSDL_H
#define VERBS_JOB_JSDL_H

#include "clusrun/verbs/job/reader.h"
#include "clusrun/verbs/job/xml.h"

/* `application` is the element that holds Executable. */
bool jsdl_read_resources(struct jobfile *file, const struct element *resources,
                         const struct element *application, struct error *err);
bool jsdl_read_stagings(struct jobfile *file, const struct element *description, struct error *err);

/* A copy of a child's text. It stays NULL if the child is absent or empty. */
bool jsdl_text(const struct element *parent, const char *name, char **text, struct error *err);

/* JSDL's numbers are doubles, such as `4.0`. */
bool jsdl_count(struct element *element, uint64_t most, uint64_t *count, struct error *err);

bool jsdl_is_true(const char *text); /* accepts NULL */

#endif
