/*
 * What a run's controller and other processes tell each other. Each message is a lock on one byte
 * of the record's lock file. So it holds between machines, it ends with the process that gave it,
 * and no process id is ever stored or trusted.
 */
#ifndef RECORD_CONTROL_H
#define RECORD_CONTROL_H

#include "clusrun/record/folder.h"

/* For a controller that resumes: the lines in the journal's first `size` bytes are not its own. */
void control_mark_journal(struct folder *folder, size_t size);
size_t control_journal_mark(const struct folder *folder); /* that size, or 0 */

/*
 * For a controller: says that it looks for requests to stop. False for a folder that is not
 * private, since anyone who may write there could make one.
 */
bool control_listen(struct folder *folder);
bool control_is_listening(const struct folder *folder);

/* Returns whether a request stands, be it another's. This one lasts until the folder is freed. */
bool control_ask_to_stop(struct folder *folder, const char *run_id);
bool control_is_asked_to_stop(const struct folder *folder, const char *run_id);

#endif
