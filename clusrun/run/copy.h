/* What the verbs that copy files share. Their arguments are one or more sources, and a target. */
#ifndef RUN_COPY_H
#define RUN_COPY_H

#include "clusrun/cli/verb.h"

int copy_run(const struct invocation *call, struct error *err); /* fits struct verb */

bool copy_check_paths(const struct strlist *paths, const struct verb *verb, struct error *err);
bool copy_check_remote_path(const char *path, struct error *err);

/* To free(). `cwd` is as in struct action_request. */
char *copy_local_path(const char *cwd, const char *path);

#endif
