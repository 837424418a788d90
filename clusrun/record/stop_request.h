/* Both sides of `attach --stop`: the request, and the controller that looks for it. */
#ifndef RECORD_STOP_REQUEST_H
#define RECORD_STOP_REQUEST_H

#include "clusrun/record/record.h"
#include "common/ticker.h"

#include <stdatomic.h>

struct stop_request;

/* NULL if the record is not the user's own. `run` must outlive it. */
struct stop_request *stop_request_new(const struct past_run *run, struct error *err);
void stop_request_free(struct stop_request *request); /* accepts NULL; takes the request back */

/* Makes it, or does nothing if it stands. Returns whether a controller looks for requests. */
bool stop_request_make(struct stop_request *request);

/*
 * Until ticker_free, which must come before record_free, a request raises SIGTERM, once, even if
 * that is blocked. It waits while `*is_caught` is false. NULL where requests cannot be taken.
 */
struct ticker *stop_request_listen(struct record *record, const atomic_bool *is_caught);

#endif
