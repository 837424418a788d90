/* What --version prints. */
#ifndef CLI_VERSION_H
#define CLI_VERSION_H

#define CLUSRUN_VERSION "0.1.0"

char *version_text(void); /* whole lines, to free() */

#endif
