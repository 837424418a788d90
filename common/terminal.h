/*
 * The status line at the foot of the terminal on stderr, and taking turns with it. Any thread may
 * call these. A thread that writes to the terminal does so between terminal_take and terminal_give.
 */
#ifndef COMMON_TERMINAL_H
#define COMMON_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

bool terminal_is_capable(int fd); /* a terminal that obeys control sequences */
size_t terminal_width(int fd);    /* 80 where it is not known */
bool terminal_is_full(int fd);    /* a write would wait, be it a terminal or a pipe */

bool terminal_is_attached(void); /* the process has a controlling terminal that still works */

/* Erases the status line, and keeps it and other threads' text away. Calls may nest. */
void terminal_take(void);
void terminal_give(void);

/*
 * Replaces the status line with `text`, which must fit on one row. It shows nothing while the
 * process is in the background, a password is being typed, or output is stopped.
 */
void terminal_show_status(const char *text);

#endif
