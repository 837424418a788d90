/* The only place that exits. */
#include "clusrun/cli/verb.h"
#include "clusrun/compat/tool.h"
#include "clusrun/transport/kept/keeper.h"
#include "clusrun/verbs/call.h"
#include "clusrun/verbs/complete/complete.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/askpass.h"
#include "common/notice.h"
#include "common/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * Otherwise a socket or a record would take a closed descriptor's number, and get our output.
 * Stdin and stdout are opened the wrong way round, so that using them still fails.
 */
static bool fill_closed_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY) != fd)
            return false;
    return true;
}

static int finish_stdout(int status)
{
    errno = EIO; /* stands when the write that failed was an earlier one */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;

    struct error err;
    error_system(&err, errno, "cannot write stdout");
    struct pollfd out = {.fd = STDOUT_FILENO};
    if (poll(&out, 1, 0) == 1 && out.revents & (POLLERR | POLLHUP))
        return STATUS_SIGNAL_BASE + SIGPIPE; /* the reader has seen enough */
    notice("%s", err.text);
    return STATUS_NOT_STORED;
}

static int be_keeper(void)
{
    struct error err;
    if (keeper_run(&err))
        return STATUS_OK;
    notice("%s", err.text);
    return STATUS_BAD_INPUT;
}

static int carry_out(int argc, char **argv)
{
    const struct peer_tool *tool = tool_find(argv[0]);
    if (tool)
        return tool->run(argv + 1);
    if (argc == 2 && strcmp(argv[1], KEEPER_FLAG) == 0)
        return be_keeper();
    if (argc != 3 || strcmp(argv[1], "--complete") != 0)
        return call_carry_out(argv + 1);
    char *choices = complete_line(verb_table, argv[2]);
    (void)fputs(choices, stdout);
    free(choices);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    if (argc < 1 || !fill_closed_descriptors())
        return STATUS_BAD_INPUT;
    if (askpass_is_helper())
        return askpass_helper(argc, argv);

    thread_fit_limits();
    alloc_cover_libraries();
    /* Otherwise OpenSSL spends time at the exit on freeing its tables. */
    (void)OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    /* A write that fails must be an error to handle, not an end with nodes still running. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return finish_stdout(carry_out(argc, argv));
}
