/*
 * Finds the lines that would mislead those after them, where each line gets a shell of its own.
 * It knows the outline of sh's grammar and no more: the node's shell still judges the line.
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
