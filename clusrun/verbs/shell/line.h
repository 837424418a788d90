/*
 * Each line gets a shell of its own, so a line that goes on in the next, or that only sets
 * something up for the next, would not do what its author means. This finds such lines. It knows
 * only the outline of sh's grammar, and leaves syntax errors to the node's shell.
 */
#ifndef VERBS_SHELL_LINE_H
#define VERBS_SHELL_LINE_H

enum line_kind {
    LINE_WHOLE,
    LINE_UNFINISHED, /* sh would read on: an open quote, `if` or here-document, a last \ or && */
    LINE_IN_VAIN     /* it ends by changing its own shell, as `cd /tmp || exit` and `DIR=/tmp` do */
};

enum line_kind shell_line_kind(const char *line);

#endif
