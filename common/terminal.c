/*
 * The stderr stream holds all the state. Its lock gives the turns, and while a status line shows,
 * the sequence that erases it waits in the stream's buffer, ahead of whatever is printed next.
 */
#include "common/terminal.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define ERASE_REST "\x1b[K"

enum {
    USUAL_WIDTH = 80
};

bool terminal_is_capable(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}

size_t terminal_width(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH;
}

bool terminal_is_full(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0;
}

bool terminal_is_attached(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return errno == EMFILE || errno == ENFILE; /* which say nothing about the terminal */
    bool works = !file_has_hung_up(fd);
    close(fd);
    /* In a pipeline, sudo keeps its own terminal open after the user's has gone. */
    struct process_facts outermost;
    return works && (!process_find_outermost(&outermost) || outermost.has_terminal);
}

void terminal_take(void)
{
    flockfile(stderr);
    (void)fflush(stderr);
}

void terminal_give(void)
{
    funlockfile(stderr);
}

/* Whole lines with no echo mean a password prompt, be it ours or a ProxyCommand's. */
static bool is_in_use(void)
{
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return (foreground > 0 && foreground != getpgrp()) || tcgetattr(STDERR_FILENO, &modes) != 0 ||
           (modes.c_lflag & (ICANON | ECHO)) == ICANON;
}

void terminal_show_status(const char *text)
{
    if (terminal_is_full(STDERR_FILENO))
        return;
    flockfile(stderr);
    /* Overwriting does not flicker as erasing would. In use, the row is no longer ours to erase. */
    __fpurge(stderr);
    if (!is_in_use()) {
        static char waiting[BUFSIZ];
        struct error nowhere_to_report;
        char *row = alloc_format("\r%s" ERASE_REST, text);
        (void)file_write(STDERR_FILENO, row, strlen(row), "stderr", &nowhere_to_report);
        free(row);
        if (!__flbf(stderr))
            (void)setvbuf(stderr, waiting, _IOLBF, sizeof waiting);
        (void)fputs("\r" ERASE_REST, stderr);
    }
    funlockfile(stderr);
}
