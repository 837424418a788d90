/* Asks the keeper about its connections, for `clusrun connections`. */
#ifndef TRANSPORT_KEPT_QUERY_H
#define TRANSPORT_KEPT_QUERY_H

#include "common/error.h"

#include <jansson.h>

/*
 * Blocks. Gives an array with an object for each connection, which is empty if no keeper runs; or
 * NULL. With `closes`, the idle ones are closed now, and the others when their calls end.
 */
json_t *keeper_query(bool closes, struct error *err);

#endif
