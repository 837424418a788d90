/* Lines from stdin. On a terminal they are edited and remembered, through libedit. */
#ifndef VERBS_SHELL_PROMPT_H
#define VERBS_SHELL_PROMPT_H

#include "common/buffer.h"
#include "common/error.h"

struct shell_prompt;

/* `wait` returns 0 once `fd` is readable, or the signal that came first. */
struct shell_prompt *prompt_new(int (*wait)(void *owner, int fd), void *owner);
void prompt_free(struct shell_prompt *prompt);

bool prompt_is_interactive(const struct shell_prompt *prompt);

enum prompt_answer {
    PROMPT_LINE,
    PROMPT_END,
    PROMPT_SIGNAL, /* what was typed so far is dropped */
    PROMPT_FAILED
};

/* Replaces `line`, which gets no line ending. No byte of the next line is read. */
enum prompt_answer prompt_read(struct shell_prompt *prompt, const char *label, struct buffer *line,
                               struct error *err);
int prompt_signal(const struct shell_prompt *prompt); /* after PROMPT_SIGNAL */

/* Throws away what was pasted or typed ahead on the terminal. Returns whether there was any. */
bool prompt_drop_waiting(struct shell_prompt *prompt);

#endif
