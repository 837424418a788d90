/* What --version prints. */
#ifndef ENGINE_VERSION_H
#define ENGINE_VERSION_H

#define CLUSRUN_VERSION "0.1.0"

char *version_text(void); /* whole lines, to free() */

#endif
