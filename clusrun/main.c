/* The only place that exits. */
#include "clusrun/cli/help.h"
#include "clusrun/cli/needless.h"
#include "clusrun/cli/parse.h"
#include "clusrun/cli/version.h"
#include "clusrun/config/config.h"
#include "clusrun/transport/transport.h"
#include "clusrun/verbs/complete/complete.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/askpass.h"
#include "common/notice.h"
#include "common/thread.h"

#include <errno.h>
#include <fcntl.h>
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

static int print_and_free(char *text)
{
    (void)fputs(text, stdout);
    free(text);
    return STATUS_OK;
}

static int print_version(void)
{
    char *libraries = transport_versions();
    printf("clusrun " CLUSRUN_VERSION "\n%s\n", libraries);
    free(libraries);
    return STATUS_OK;
}

static int refuse(const struct invocation *call, const struct error *err)
{
    int status = call->verb->refuse ? call->verb->refuse(err) : STATUS_BAD_INPUT;
    notice("%s", err->text);
    return status;
}

/* The verb has an error of its own, which is shown only beside a failure of its own. */
static int run_verb_of(const struct invocation *call)
{
    struct error err = {0};
    int status = call->verb->run(call, &err);
    if (status != STATUS_OK && *err.text)
        notice("%s", err.text);
    return status;
}

static int carry_out(char **words, struct invocation *call)
{
    struct error err;
    if (!invocation_parse(verb_table, words, call, &err))
        return refuse(call, &err);
    if (options_has(call->options, OPTION_HELP))
        return print_and_free(help_text(call));
    if (options_has(call->options, OPTION_VERSION))
        return print_version();
    if (call->verb->add_defaults && !call->verb->add_defaults(call, &err))
        return refuse(call, &err);
    if (!call->verb->ignores_defaults && !config_apply(call, &err))
        return refuse(call, &err);
    needless_announce(call);
    return run_verb_of(call);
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

int main(int argc, char **argv)
{
    if (argc < 1 || !fill_closed_descriptors())
        return STATUS_BAD_INPUT;
    if (askpass_is_helper())
        return askpass_helper(argc, argv);

    thread_fit_limits();
    alloc_cover_libraries();
    /* A write that fails must be an error to handle, not an end with nodes still running. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (argc == 3 && strcmp(argv[1], "--complete") == 0)
        return finish_stdout(print_and_free(complete_line(verb_table, argv[2])));

    struct invocation call;
    int status = finish_stdout(carry_out(argv + 1, &call));
    config_free(call.config);
    invocation_clear(&call);
    return status;
}
