/*
 * The session that runs a script, started while another still stores it. It waits for its
 * go-ahead, which tells it where the script is, and its owner hears nothing of it before.
 */
#ifndef ACTION_SCRIPT_RUN_H
#define ACTION_SCRIPT_RUN_H

#include "clusrun/action/execution.h"
#include "clusrun/action/script_file.h"

struct script_run;

/*
 * Returns NULL where it is better started afterwards. `command` gives all but the text.
 * The arguments must last.
 */
struct script_run *script_run_new(const struct place *place, const struct script *script,
                                  const struct command *command);
void script_run_free(struct script_run *run); /* accepts NULL */

/*
 * Tells it where the script is, and appends what the login has printed to `login_output`. Returns
 * false if it is of no use, as when it has ended; the script has then not run.
 */
bool script_run_prepare(struct script_run *run, const char *directory, struct buffer *login_output);

/* Its plan is a prepared run. It starts once, at once, and frees that run at the close. */
extern const struct action_type script_run_action;

#endif
