/* A function that is called at intervals, on a thread of its own. */
#ifndef COMMON_TICKER_H
#define COMMON_TICKER_H

#include "common/error.h"

#include <stdint.h>

struct ticker;

/* The calls end when `tick` returns false. NULL means that there is no room for a thread. */
struct ticker *ticker_start(uint64_t interval_ms, bool (*tick)(void *context), void *context,
                            struct error *err);
void ticker_free(struct ticker *ticker); /* accepts NULL; waits for a call that is under way */

#endif
