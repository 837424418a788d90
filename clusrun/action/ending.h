/* What is known of how a session ended, and the result that follows from it. A plain value. */
#ifndef ACTION_ENDING_H
#define ACTION_ENDING_H

#include "clusrun/model/command.h"
#include "clusrun/model/result.h"

/* It owns its strings. */
struct ending {
    bool exited;
    int status;
    char *signal;
    bool was_sent;
    bool broke_link;
    char *cause;           /* of a channel that did not close in order */
    enum state refused_as; /* when `refusal` says why the command did not start */
    char *refusal;
};

void ending_clear(struct ending *ending);

void ending_note_exit(struct ending *ending, int status, const char *signal);
void ending_refuse(struct ending *ending, enum state state,
                   const char *cause); /* the first counts */

/* The strings are the ending's. */
struct result ending_result(const struct ending *ending, const struct command *command);

#endif
