/* Who is running this program, and where. */
#ifndef RECORD_ORIGIN_H
#define RECORD_ORIGIN_H

#include "clusrun/record/manifest.h"

struct origin origin_now(int64_t started, struct strlist *texts); /* `texts` keeps its strings */

#endif
