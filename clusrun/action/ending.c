#include "clusrun/action/ending.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_SIGNAL "unknown" /* OpenSSH names 13, and calls the others SIG@openssh.com */

void ending_clear(struct ending *ending)
{
    free(ending->signal);
    free(ending->cause);
    free(ending->refusal);
    *ending = (struct ending){0};
}

void ending_note_exit(struct ending *ending, int status, const char *signal)
{
    ending->exited = true;
    ending->status = status;
    ending->signal = alloc_text(signal && strchr(signal, '@') ? UNKNOWN_SIGNAL : signal);
}

void ending_refuse(struct ending *ending, enum state state, const char *cause)
{
    if (ending->refusal)
        return;
    ending->refused_as = state;
    ending->refusal = alloc_text(cause);
}

struct result ending_result(const struct ending *ending, const struct command *command)
{
    struct result result = {.has_exit = ending->exited && !ending->signal,
                            .exit = ending->status,
                            .signal = ending->signal,
                            .error = ending->cause};
    if (ending->refusal) {
        result.state = ending->refused_as;
        result.error = ending->refusal;
        result.has_exit &= result.state == STATE_FAILED;
    } else if (!ending->was_sent) {
        result.state = ending->broke_link ? STATE_UNREACHABLE : STATE_DENIED;
        result.was_refused = !ending->broke_link;
    } else if (ending->cause || !ending->exited) {
        result.state = STATE_LOST;
        result.error =
            ending->cause ? ending->cause : "the node ended the session with no exit status";
    } else if (ending->signal) {
        result.state = STATE_SIGNALED;
        if (strcmp(ending->signal, UNKNOWN_SIGNAL) == 0)
            result.error = "killed by a signal that the SSH server has no name for, such as BUS, "
                           "XCPU or a real-time signal";
    } else {
        size_t status = (size_t)ending->status;
        bool accepted = status < COUNT_OF(command->ok_codes) && command->ok_codes[status];
        result.state = accepted ? STATE_OK : STATE_FAILED;
    }
    return result;
}
