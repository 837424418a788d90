#include "common/signal_name.h"

#include "common/alloc.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* sigabbrev_np would do, but needs glibc 2.32. */
const char *signal_name(int number, char digits[SIGNAL_DIGITS_SIZE])
{
    static const char *const names[] = {
        [SIGABRT] = "ABRT", [SIGALRM] = "ALRM", [SIGFPE] = "FPE",   [SIGHUP] = "HUP",
        [SIGILL] = "ILL",   [SIGINT] = "INT",   [SIGKILL] = "KILL", [SIGPIPE] = "PIPE",
        [SIGQUIT] = "QUIT", [SIGSEGV] = "SEGV", [SIGTERM] = "TERM", [SIGUSR1] = "USR1",
        [SIGUSR2] = "USR2", [SIGBUS] = "BUS",   [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ",
        [SIGTRAP] = "TRAP", [SIGSYS] = "SYS",
    };
    (void)snprintf(digits, SIGNAL_DIGITS_SIZE, "%d", number);
    return (size_t)number < COUNT_OF(names) && names[number] ? names[number] : digits;
}

int signal_from_name(const char *name)
{
    char digits[SIGNAL_DIGITS_SIZE];
    for (int number = 1; number < NSIG; number++)
        if (strcmp(signal_name(number, digits), name) == 0)
            return number;
    return 0;
}
