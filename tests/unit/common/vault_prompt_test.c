/* Each case runs a vault in a child process, on a terminal whose other side the test holds. */
#include "common/vault.h"

#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000
};

struct session {
    pid_t pid;
    int master;
    int slave;
    struct buffer screen;
};

static void report(struct vault *vault, const char *name)
{
    const char *secret = NULL;
    struct error err;
    enum vault_answer answer = VAULT_WAIT;
    while ((answer = vault_borrow(vault, name, &secret, &err)) == VAULT_WAIT)
        (void)poll(NULL, 0, 1);
    if (answer == VAULT_LENT)
        vault_return(vault, name, VAULT_ACCEPTED);
    dprintf(STDOUT_FILENO, "[%s]", answer == VAULT_LENT ? secret : err.text);
}

static void ask_before_the_run(struct vault *vault)
{
    struct error err;
    if (vault_ask_password(vault, &err))
        report(vault, VAULT_SUDO);
    else
        dprintf(STDOUT_FILENO, "[%s]", err.text);
}

static void ask_twice_when_needed(struct vault *vault)
{
    report(vault, VAULT_LOGIN);
    report(vault, VAULT_LOGIN);
}

static void stop_while_asking(struct vault *vault)
{
    sigset_t go_on;
    sigemptyset(&go_on);
    sigaddset(&go_on, SIGUSR1);
    (void)pthread_sigmask(SIG_BLOCK, &go_on, NULL);
    (void)vault_borrow(vault, VAULT_LOGIN, &(const char *){NULL}, &(struct error){0});
    (void)sigwait(&go_on, &(int){0});
    vault_stop_asking(vault);
    report(vault, VAULT_LOGIN);
}

static struct session start(void (*work)(struct vault *), bool has_terminal)
{
    struct session session = {0};
    assert_int_equal(openpty(&session.master, &session.slave, NULL, NULL, NULL), 0);
    session.pid = fork();
    if (session.pid == 0) {
        (void)signal(SIGINT, SIG_DFL);
        close(session.master);
        if (setsid() < 0 || (has_terminal && ioctl(session.slave, TIOCSCTTY, 0) != 0) ||
            dup2(session.slave, STDOUT_FILENO) < 0)
            _exit(1);
        struct vault *vault = vault_new();
        work(vault);
        vault_free(vault);
        _exit(0);
    }
    assert_true(session.pid > 0);
    return session;
}

static void wait_for(struct session *session, const char *text)
{
    while (!strstr(buffer_text(&session->screen), text)) {
        struct pollfd watched = {.fd = session->master, .events = POLLIN};
        if (poll(&watched, 1, PATIENCE_MS) != 1)
            fail_msg("'%s' is not in '%s'", text, buffer_text(&session->screen));
        ssize_t size = read(session->master, buffer_reserve(&session->screen, 256), 256);
        assert_true(size > 0);
        buffer_commit(&session->screen, (size_t)size);
    }
}

static void type(const struct session *session, const char *keys)
{
    assert_int_equal(write(session->master, keys, strlen(keys)), strlen(keys));
}

/* Also checks that the terminal is back to normal, with nothing left for the shell to read. */
static void finish(struct session *session, const char *screen, int signal)
{
    wait_for(session, screen);
    assert_string_equal(buffer_text(&session->screen), screen);
    int status = 0;
    assert_int_equal(waitpid(session->pid, &status, 0), session->pid);
    assert_int_equal(status, signal);

    struct termios modes;
    assert_int_equal(tcgetattr(session->slave, &modes), 0);
    assert_int_equal(modes.c_lflag & (ECHO | ISIG), ECHO | ISIG);
    assert_int_equal(modes.c_cc[VEOL], _POSIX_VDISABLE);
    char line[64];
    type(session, "\n");
    assert_int_equal(read(session->slave, line, sizeof line), 1);
    close(session->master);
    close(session->slave);
    buffer_free(&session->screen);
}

static void takes_an_edited_line_without_echo(void **state)
{
    (void)state;
    struct session session = start(ask_before_the_run, true);
    wait_for(&session, "password: ");
    type(&session, "hunter3\1772\r");
    finish(&session, "clusrun: password: \r\n[hunter2]", 0);
}

static void asks_once_when_first_needed(void **state)
{
    (void)state;
    struct session session = start(ask_twice_when_needed, true);
    wait_for(&session, "password: ");
    type(&session, "hunter2\r");
    finish(&session, "clusrun: login password: \r\n[hunter2][hunter2]", 0);
}

static void takes_an_empty_line_or_end_of_input_as_no(void **state)
{
    (void)state;
    for (const char *key = "\r\4"; *key; key++) {
        struct session session = start(ask_before_the_run, true);
        wait_for(&session, "password: ");
        type(&session, (char[]){*key, '\0'});
        finish(&session, "clusrun: password: \r\n[no password was typed]", 0);
    }
}

static void restores_the_terminal_before_ctrl_c_acts(void **state)
{
    (void)state;
    struct session session = start(ask_before_the_run, true);
    wait_for(&session, "password: ");
    type(&session, "hun\3");
    finish(&session, "clusrun: password: \r\n", SIGINT);

    session = start(ask_twice_when_needed, true);
    wait_for(&session, "password: ");
    type(&session, "hun\3");
    finish(&session, "clusrun: login password: \r\n", SIGINT);
}

static void restores_the_terminal_before_a_signal_acts(void **state)
{
    (void)state;
    struct session session = start(ask_before_the_run, true);
    wait_for(&session, "password: ");
    assert_int_equal(kill(session.pid, SIGTERM), 0);
    finish(&session, "clusrun: password: \r\n", SIGTERM);
}

static void ends_an_open_prompt_when_told_to_stop(void **state)
{
    (void)state;
    struct session session = start(stop_while_asking, true);
    wait_for(&session, "password: ");
    assert_int_equal(kill(session.pid, SIGUSR1), 0);
    finish(&session,
           "clusrun: login password: \r\n"
           "[no login password was typed; give it with --password-file]",
           0);
}

static void says_when_there_is_no_terminal(void **state)
{
    (void)state;
    struct session session = start(ask_before_the_run, false);
    finish(&session, "[there is no terminal to ask for the password]", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_an_edited_line_without_echo),
        cmocka_unit_test(asks_once_when_first_needed),
        cmocka_unit_test(takes_an_empty_line_or_end_of_input_as_no),
        cmocka_unit_test(restores_the_terminal_before_ctrl_c_acts),
        cmocka_unit_test(restores_the_terminal_before_a_signal_acts),
        cmocka_unit_test(ends_an_open_prompt_when_told_to_stop),
        cmocka_unit_test(says_when_there_is_no_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
