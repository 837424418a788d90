/* What is known of a process of process.h, and the result that follows from it. A plain value. */
#ifndef ACTION_PROCESS_STATUS_H
#define ACTION_PROCESS_STATUS_H

#include "clusrun/action/remote.h"
#include "clusrun/model/result.h"

/* It owns its strings. */
struct process_status {
    char token[REMOTE_TOKEN_SIZE];
    long pid;        /* 0 before the start mark, and for a raw command */
    bool has_begun;  /* the command itself has started */
    bool has_exited; /* its output may still be open */
    bool has_ended;  /* no more events will come */
    int exit;
    char *signal;

    bool never_opened; /* the node did not act on the request for a session */
    bool broke_link;
    char *cause; /* of a channel that did not close in order */

    char *refusal; /* why the command did not start in a session that did open, or NULL */
    enum state refused_as;
};

void process_status_clear(struct process_status *status);
void process_status_set_exit(struct process_status *status, int code, const char *signal);

/* Only the first refusal counts. */
void process_status_refuse(struct process_status *status, enum state state, const char *cause);

/* The strings are the status's. */
struct result process_status_result(const struct process_status *status,
                                    const struct command *command);

#endif
