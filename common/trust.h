/* Whether only this user and root could have written a file. These may wait for a directory
 * service. */
#ifndef COMMON_TRUST_H
#define COMMON_TRUST_H

#include "common/error.h"

/* Judges the file alone, as ssh does. A missing file passes. */
bool trust_check_file(const char *path, struct error *err);

/* Also judges the folders and links on the way, through which it could have been replaced. */
bool trust_check_path(const char *path, struct error *err);

#endif
