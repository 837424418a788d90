/* A run's id, like 20261225-185554-07ba7f3c. Ids sort by time, which is UTC. */
#ifndef RECORD_RUN_ID_H
#define RECORD_RUN_ID_H

#include <stdbool.h>
#include <stdint.h>

char *run_id_new(void);           /* to free() */
char *run_id_at(int64_t wall_ms); /* the id of a run that starts then, to free() */

int64_t run_id_time(const char *run_id); /* the clock_wall_ms that it was made from, or 0 */

/* Whether `text` has the form of an id, which makes it safe as a file name. */
bool run_id_is_valid(const char *text);

#endif
