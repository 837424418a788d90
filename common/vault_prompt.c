#include "common/vault_prompt.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/terminal.h"
#include "common/visible.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

enum {
    TERMINAL_LINE_LIMIT = 4096
};

struct prompt {
    const char *name;
    int terminal;
    int cancel_fd;
    int signal_fd;
    struct termios saved;
    bool interrupted; /* Ctrl-C was typed */
};

static void show(const struct prompt *prompt, const char *text)
{
    struct error ignored;
    (void)file_write(prompt->terminal, text, strlen(text), "the terminal", &ignored);
}

static void show_question(const struct prompt *prompt)
{
    struct buffer question = {0};
    buffer_add_text(&question, "clusrun: ");
    visible_text(&question, prompt->name);
    buffer_add_text(&question, ": ");
    show(prompt, question.data);
    buffer_free(&question);
}

/* Ctrl-C ends the line instead of raising a signal, which another thread might die of at once. */
static bool turn_echo_off(const struct prompt *prompt)
{
    struct termios quiet = prompt->saved;
    quiet.c_lflag = (quiet.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL | ISIG);
    quiet.c_iflag |= ICRNL;
    quiet.c_cc[VEOL] = quiet.c_cc[VINTR];
    return tcflush(prompt->terminal, TCIFLUSH) == 0 &&
           tcsetattr(prompt->terminal, TCSANOW, &quiet) == 0;
}

/* The length of the line with its ending, or 0 when none came. */
static size_t wait_for_line(const struct prompt *prompt, char *line)
{
    struct pollfd watched[] = {{.fd = prompt->terminal, .events = POLLIN},
                               {.fd = prompt->cancel_fd, .events = POLLIN},
                               {.fd = prompt->signal_fd, .events = POLLIN}};
    for (;;) {
        if (poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR)
            return 0;
        if (watched[1].revents || watched[2].revents)
            return 0;
        ssize_t size = read(prompt->terminal, line, TERMINAL_LINE_LIMIT);
        if (size >= 0 || errno != EAGAIN)
            return size > 0 ? (size_t)size : 0;
    }
}

static char *converse(struct prompt *prompt, struct error *err)
{
    terminal_take(); /* from then on, the status line stays away while echo is off */
    if (!turn_echo_off(prompt)) {
        error_system(err, errno, "cannot turn off the terminal's echo for the %s", prompt->name);
        terminal_give();
        return NULL;
    }
    show_question(prompt);
    terminal_give();
    char line[TERMINAL_LINE_LIMIT];
    size_t size = wait_for_line(prompt, line);
    (void)tcflush(prompt->terminal, TCIFLUSH); /* half a password must not reach the shell */
    terminal_take();
    (void)tcsetattr(prompt->terminal, TCSANOW, &prompt->saved);
    show(prompt, "\n");
    terminal_give();

    char *secret = NULL;
    prompt->interrupted = size && (cc_t)line[size - 1] == prompt->saved.c_cc[VINTR];
    if (size < 2 || line[size - 1] != '\n')
        error_set(err, "no %s was typed", prompt->name);
    else if (size - 1 > SECRET_LIMIT)
        error_set(err, "the %s is longer than the limit of %d bytes", prompt->name, SECRET_LIMIT);
    else
        secret = alloc_bytes(line, size - 1);
    explicit_bzero(line, sizeof line);
    return secret;
}

/* The signals are watched but never read, so they stay pending for whoever handles them. */
static char *converse_with_signals_held(struct prompt *prompt, struct error *err)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaddset(&held, endings[i]);
    MUST(pthread_sigmask(SIG_BLOCK, &held, &before));
    prompt->signal_fd = signalfd(-1, &held, SFD_CLOEXEC);

    char *secret = NULL;
    if (prompt->signal_fd < 0) {
        error_system(err, errno, "cannot ask for the %s", prompt->name);
    } else {
        secret = converse(prompt, err);
        close(prompt->signal_fd);
    }
    if (prompt->interrupted)
        (void)kill(0, SIGINT); /* the foreground group, as the terminal would have done */
    MUST(pthread_sigmask(SIG_SETMASK, &before, NULL));
    return secret;
}

char *vault_prompt(const char *name, int cancel_fd, struct error *err)
{
    struct prompt prompt = {.name = name, .cancel_fd = cancel_fd};
    prompt.terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    char *secret = NULL;
    if (prompt.terminal < 0 || tcgetattr(prompt.terminal, &prompt.saved) != 0)
        error_set(err, "there is no terminal to ask for the %s", name);
    else if (tcgetpgrp(prompt.terminal) != getpgrp())
        error_set(err, "a background job cannot ask for the %s", name);
    else
        secret = converse_with_signals_held(&prompt, err);
    if (prompt.terminal >= 0)
        close(prompt.terminal);
    return secret;
}
