/* The lines of a pssh host file. */
#ifndef READERS_PSSH_H
#define READERS_PSSH_H

#include "hostlists/target.h"

/* A blank line or a comment gives an empty host. */
bool pssh_parse_line(const char *line, struct target *target, struct error *err);

#endif
