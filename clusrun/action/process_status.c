#include "clusrun/action/process_status.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_SIGNAL "unknown" /* OpenSSH names 13, and calls the others SIG@openssh.com */

void process_status_clear(struct process_status *status)
{
    free(status->signal);
    free(status->cause);
    free(status->refusal);
    *status = (struct process_status){0};
}

void process_status_set_exit(struct process_status *status, int code, const char *signal)
{
    status->has_exited = true;
    status->exit = code;
    status->signal = alloc_text(signal && strchr(signal, '@') ? UNKNOWN_SIGNAL : signal);
}

void process_status_refuse(struct process_status *status, enum state state, const char *cause)
{
    if (status->refusal)
        return;
    status->refused_as = state;
    status->refusal = alloc_text(cause);
}

struct result process_status_result(const struct process_status *status,
                                    const struct command *command)
{
    struct result result = {.has_exit = status->has_exited && !status->signal,
                            .exit = status->exit,
                            .signal = status->signal,
                            .error = status->cause};
    if (status->refusal) {
        result.state = status->refused_as;
        result.error = status->refusal;
        result.has_exit &= result.state == STATE_FAILED;
    } else if (status->never_opened) {
        result.state = status->broke_link ? STATE_UNREACHABLE : STATE_DENIED;
        result.was_refused = !status->broke_link;
    } else if (status->cause || !status->has_exited) {
        result.state = STATE_LOST;
        result.error =
            status->cause ? status->cause : "the node ended the session with no exit status";
    } else if (status->signal) {
        result.state = STATE_SIGNALED;
        if (strcmp(status->signal, UNKNOWN_SIGNAL) == 0)
            result.error = "killed by a signal that the SSH server has no name for, such as BUS, "
                           "XCPU or a real-time signal";
    } else {
        size_t code = (size_t)status->exit;
        bool accepted = code < COUNT_OF(command->ok_codes) && command->ok_codes[code];
        result.state = accepted ? STATE_OK : STATE_FAILED;
    }
    return result;
}
