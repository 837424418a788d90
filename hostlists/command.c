#include "hostlists/command.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/quote.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/command_line.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BASH "/bin/bash"

/*
 * Has bash report on stderr each failure that the line does not test for: for every part of the
 * pipeline, a NUL and then its exit status as one byte.
 */
#define REPORT_FAILURES                                                                            \
    "exec 97>&2; set -E; "                                                                         \
    "trap 'printf -v _statuses \"\\134x00\\134x%x\" $? \"${PIPESTATUS[@]}\"; "                     \
    "printf \"$_statuses\" >&97' ERR; "

/* Counts the inventory commands around this process, since one may call clusrun in its turn. */
#define DEPTH_VARIABLE "CLUSRUN_INVENTORY_DEPTH"

enum {
    USUAL_LIMIT_MS = 30000,
    OUTPUT_LIMIT = 256 << 20,
    READ_SIZE = 65536,
    DEPTH_LIMIT = 4
};

struct command_outputs {
    unsigned holders;
    uint64_t limit_ms;
    struct table *answers; /* by the quoted words of the command */
    struct buffer input;
    bool has_input;
};

struct command_answer {
    struct buffer output;
    char *failure; /* what follows the command's name in the message, or NULL */
};

/* A command under way. */
struct command_child {
    pid_t pid;
    int output_fd; /* -1 after its end */
    int errors_fd; /* likewise */
    int signal_fd;
    int status;
    bool is_reaped;
    bool has_complained;
    bool is_status_next;       /* see REPORT_FAILURES */
    unsigned char part_status; /* the highest that was reported */
};

struct command_outputs *command_outputs_new(void)
{
    struct command_outputs *outputs = alloc_zeroed(1, sizeof *outputs);
    *outputs =
        (struct command_outputs){.holders = 1, .limit_ms = USUAL_LIMIT_MS, .answers = table_new()};
    return outputs;
}

struct command_outputs *command_outputs_hold(struct command_outputs *outputs)
{
    if (!outputs)
        return command_outputs_new();
    outputs->holders++;
    return outputs;
}

static void answer_free(void *value)
{
    struct command_answer *answer = value;
    buffer_free(&answer->output);
    free(answer->failure);
    free(answer);
}

void command_outputs_release(struct command_outputs *outputs)
{
    if (!outputs || --outputs->holders)
        return;
    table_free(outputs->answers, answer_free);
    buffer_free(&outputs->input);
    free(outputs);
}

void command_outputs_limit_time(struct command_outputs *outputs, uint64_t limit_ms)
{
    outputs->limit_ms = limit_ms;
}

/* The mode alone does not tell: on some file systems every file is executable. */
bool command_is_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return false;
    char start[sizeof ELFMAG] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, start, SELFMAG) > 0;
    if (fd >= 0)
        close(fd);
    return is_read && (text_starts_with(start, "#!") || strcmp(start, ELFMAG) == 0);
}

bool command_is_our_caller(void)
{
    return text_from_environment(DEPTH_VARIABLE, NULL) != NULL;
}

const struct buffer *command_outputs_stdin(struct command_outputs *outputs, struct error *err)
{
    if (!outputs->has_input)
        outputs->has_input =
            file_read_descriptor(STDIN_FILENO, "stdin", OUTPUT_LIMIT, &outputs->input, err);
    return outputs->has_input ? &outputs->input : NULL;
}

static void pass_errors_on(struct command_child *child)
{
    char text[READ_SIZE];
    ssize_t got = read(child->errors_fd, text, sizeof text);
    if (got == 0 || (got < 0 && errno != EINTR))
        child->errors_fd = -1;
    size_t size = 0;
    for (ssize_t i = 0; i < got; i++) {
        unsigned char byte = (unsigned char)text[i];
        /* SIGPIPE only says that a later part, such as `sed 2q`, had read enough. */
        unsigned char status = byte == 128 + SIGPIPE ? 1 : byte;
        if (child->is_status_next && status > child->part_status)
            child->part_status = status;
        if (!child->is_status_next && byte)
            text[size++] = text[i];
        child->is_status_next = !child->is_status_next && !byte;
    }
    (void)file_write(STDERR_FILENO, text, size, "stderr", &(struct error){0});
    child->has_complained |= size > 0;
}

static bool read_some(struct command_child *child, struct buffer *output, struct error *err)
{
    ssize_t got = read(child->output_fd, buffer_reserve(output, READ_SIZE), READ_SIZE);
    if (got < 0)
        return errno == EINTR || error_system(err, errno, "could not be read");
    buffer_commit(output, (size_t)got);
    if (!got)
        child->output_fd = -1;
    return output->size <= OUTPUT_LIMIT ||
           error_set(err, "printed more than the limit of %d MiB", OUTPUT_LIMIT >> 20);
}

/* The output is whole only once it has ended and the command has too. */
static bool await_end(struct command_child *child, uint64_t limit_ms, struct buffer *output,
                      struct error *err)
{
    enum {
        LONGEST_WAIT_MS = 50
    };
    uint64_t deadline = clock_steady_ms() + limit_ms;
    for (int pause_ms = 0; clock_steady_ms() < deadline;) {
        bool is_open = child->output_fd >= 0;
        pid_t reaped = is_open ? 0 : waitpid(child->pid, &child->status, WNOHANG);
        child->is_reaped = reaped != 0;
        /* Its end is not awaited, since a master that ssh has left behind keeps it open. */
        if (reaped > 0 && poll(&(struct pollfd){child->errors_fd, POLLIN, 0}, 1, 0) == 1)
            pass_errors_on(child);
        if (reaped)
            return reaped > 0 || error_system(err, errno, "left no exit status");
        pause_ms += !is_open && pause_ms < LONGEST_WAIT_MS;
        struct pollfd fds[] = {{child->signal_fd, POLLIN, 0},
                               {child->output_fd, POLLIN, 0},
                               {child->errors_fd, POLLIN, 0}};
        (void)poll(fds, COUNT_OF(fds), is_open ? LONGEST_WAIT_MS : pause_ms);
        if (fds[0].revents)
            return error_set(err, "was interrupted");
        if (fds[2].revents)
            pass_errors_on(child);
        if (fds[1].revents && !read_some(child, output, err))
            return false;
    }
    return error_set(err, "did not finish within %gs; --inventory-timeout gives it longer",
                     (double)limit_ms / 1000);
}

static bool check_exit(const struct command_child *child, const struct buffer *output,
                       struct error *err)
{
    if (WIFSIGNALED(child->status))
        return error_set(err, "was ended by signal %d", WTERMSIG(child->status));
    if (child->status)
        return error_set(err, "failed with exit status %d", WEXITSTATUS(child->status));
    /* A silent status of 1 is mostly a test, as in a profile that the line reads. */
    if (child->part_status > 1 || (child->part_status && child->has_complained))
        return error_set(
            err,
            "has a part that failed with exit status %d; if that is harmless, add `|| true` to it",
            child->part_status);
    /* That is how a script with `sinfo | tr` ends when sinfo fails. */
    size_t blanks = strspn(buffer_text(output), " \t\r\n");
    return !child->has_complained || blanks < output->size ||
           error_set(err, "printed a message on stderr and nothing else, which counts as failure");
}

/*
 * The command leads a session, so that all of it can be ended, and so Ctrl-C does not reach it.
 * The signals that would end us are held back until it has been ended.
 */
static int hold_signals(sigset_t *old_mask)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, numbers[i]);
    }
    MUST(pthread_sigmask(SIG_BLOCK, &held, old_mask));
    return signalfd(-1, &held, SFD_CLOEXEC);
}

static bool run(struct spawn_request request, uint64_t limit_ms, struct buffer *output,
                struct error *err)
{
    int ends[2];
    int error_ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, errno, "could not be started");
    if (pipe2(error_ends, O_CLOEXEC) != 0) {
        error_system(err, errno, "could not be started");
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    request.kind = SPAWN_HELPER;
    memcpy(request.fds, (int[]){-1, ends[1], error_ends[1]}, sizeof request.fds);
    sigset_t old_mask;
    struct command_child child = {
        .output_fd = ends[0], .errors_fd = error_ends[0], .signal_fd = hold_signals(&old_mask)};
    int code = child.signal_fd < 0 ? errno : spawn_process(&request, &child.pid);
    close(ends[1]);
    close(error_ends[1]);
    bool ok = code ? error_system(err, code, "could not be started")
                   : await_end(&child, limit_ms, output, err) && check_exit(&child, output, err);
    if (child.pid > 0 && !code && !child.is_reaped) {
        (void)kill(-child.pid, SIGKILL);
        (void)spawn_wait(child.pid);
    }
    close(ends[0]);
    close(error_ends[0]);
    if (child.signal_fd >= 0)
        close(child.signal_fd);
    MUST(pthread_sigmask(SIG_SETMASK, &old_mask, NULL));
    return ok;
}

static bool run_nested(struct spawn_request request, uint64_t limit_ms, struct buffer *output,
                       struct error *err)
{
    unsigned long depth = strtoul(text_from_environment(DEPTH_VARIABLE, "0"), NULL, 10);
    if (depth >= DEPTH_LIMIT)
        return error_set(err, "seems to call itself; give the clusrun in it an -I of its own");
    struct strlist environment = {0};
    if (request.environment)
        strlist_add_all(&environment, request.environment);
    strlist_adopt(&environment, alloc_format(DEPTH_VARIABLE "=%lu", depth + 1));
    request.environment = &environment;
    bool ok = run(request, limit_ms, output, err);
    strlist_free(&environment);
    return ok;
}

static const struct buffer *answer_for(struct command_outputs *outputs, const char *key,
                                       const char *name, struct spawn_request request,
                                       struct error *err)
{
    bool is_new = !table_get(outputs->answers, key, strlen(key));
    struct command_answer *answer =
        table_ensure(outputs->answers, key, strlen(key), sizeof *answer);
    if (is_new && !run_nested(request, outputs->limit_ms, &answer->output, err))
        answer->failure = alloc_text(err->text);
    if (!answer->failure)
        return &answer->output;
    error_set(err, "%.300s %s", name, answer->failure);
    return NULL;
}

const struct buffer *command_output(struct command_outputs *outputs, const char *name,
                                    struct spawn_request request, struct error *err)
{
    struct buffer key = {0};
    for (const char *const *word = request.arguments; *word; word++)
        quote_argument(&key, *word);
    const struct buffer *output = answer_for(outputs, buffer_text(&key), name, request, err);
    buffer_free(&key);
    return output;
}

const struct buffer *command_shell_output(struct command_outputs *outputs, const char *line,
                                          struct error *err)
{
    if (!command_line_check(line, err))
        return NULL;
    struct buffer script = {0};
    buffer_add_text(&script, REPORT_FAILURES);
    command_line_add_with_pipefail(&script, line);
    const char *with_bash[] = {BASH, "--norc", "-c", buffer_text(&script), NULL};
    const char *with_sh[] = {"/bin/sh", "-c", line, NULL};
    struct spawn_request request = {.arguments = access(BASH, X_OK) == 0 ? with_bash : with_sh};
    /* It is the same command after `rerun` has tied it to this directory and left. */
    char *key = command_line_in_directory(line, ".");
    char *name = command_line_name(line);
    const struct buffer *output = answer_for(outputs, key, name, request, err);
    free(name);
    free(key);
    buffer_free(&script);
    return output;
}
