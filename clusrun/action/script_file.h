/* A local script, made ready to run on nodes. Once loaded it is only read, so threads share it. */
#ifndef ACTION_SCRIPT_FILE_H
#define ACTION_SCRIPT_FILE_H

#include "clusrun/model/sweep.h"
#include "clusrun/model/task.h"
#include "common/error.h"
#include "common/strlist.h"

struct mentions;
struct script;

/*
 * Takes a private copy of the file ("-" is stdin), so that every node gets the same bytes. The copy
 * has no byte order mark, and no CRLF if the first line ends in one. NULL means bad input.
 */
struct script *script_load(const char *path, const struct strlist *arguments, struct error *err);
struct script *script_from_text(const char *name, const char *text, struct error *err); /* for sh */
void script_free(struct script *script); /* accepts NULL */

int script_descriptor(const struct script *script); /* of the copy, for pread */
size_t script_size(const struct script *script);
const struct mentions *script_mentions(const struct script *script); /* for struct command */

/* A piece for action/dialogue.h. It answers `ready`, reads the copy, and answers `at DIRECTORY`. */
char *script_upload(const struct script *script);

char *script_command(const struct script *script, const char *directory,
                     const struct task *task); /* to free() */

#define SCRIPT_DIRECTORY_VARIABLE "CLUSRUN_SCRIPT_DIR"

/* The same with the directory in that variable. NULL for a newline, which csh cannot quote. */
char *script_command_by_variable(const struct script *script, const struct task *task);

#endif
