#include "hostlists/command.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/quote.h"
#include "common/table.h"
#include "common/text.h"
#include "common/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define AFTER_CD " || exit; "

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
};

struct command_answer {
    struct buffer output;
    char *failure; /* what follows the command's name in the message, or NULL */
};

/* A command under way. */
struct command_child {
    pid_t pid;
    int output_fd; /* -1 after its end */
    int signal_fd;
    int status;
    bool is_reaped;
};

struct command_outputs *command_outputs_new(void)
{
    struct command_outputs *outputs = alloc_zeroed(1, sizeof *outputs);
    *outputs = (struct command_outputs){1, USUAL_LIMIT_MS, table_new()};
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
    free(outputs);
}

void command_outputs_limit_time(struct command_outputs *outputs, uint64_t limit_ms)
{
    outputs->limit_ms = limit_ms;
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
        if (reaped)
            return reaped > 0 || error_system(err, errno, "left no exit status");
        pause_ms += !is_open && pause_ms < LONGEST_WAIT_MS;
        struct pollfd fds[] = {{child->signal_fd, POLLIN, 0}, {child->output_fd, POLLIN, 0}};
        (void)poll(fds, COUNT_OF(fds), is_open ? LONGEST_WAIT_MS : pause_ms);
        if (fds[0].revents)
            return error_set(err, "was interrupted");
        if (fds[1].revents && !read_some(child, output, err))
            return false;
    }
    return error_set(err, "did not finish within %gs; --inventory-timeout gives it longer",
                     (double)limit_ms / 1000);
}

static bool check_exit(int status, struct error *err)
{
    if (WIFSIGNALED(status))
        return error_set(err, "was ended by signal %d", WTERMSIG(status));
    return !status || error_set(err, "failed with exit status %d", WEXITSTATUS(status));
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
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, errno, "could not be started");
    request.kind = SPAWN_HELPER;
    memcpy(request.fds, (int[]){-1, ends[1], STDERR_FILENO}, sizeof request.fds);
    sigset_t old_mask;
    struct command_child child = {.output_fd = ends[0], .signal_fd = hold_signals(&old_mask)};
    int code = child.signal_fd < 0 ? errno : spawn_process(&request, &child.pid);
    close(ends[1]);
    bool ok = code ? error_system(err, code, "could not be started")
                   : await_end(&child, limit_ms, output, err) && check_exit(child.status, err);
    if (child.pid > 0 && !code && !child.is_reaped) {
        (void)kill(-child.pid, SIGKILL);
        (void)spawn_wait(child.pid);
    }
    close(ends[0]);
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

const struct buffer *command_output(struct command_outputs *outputs, const char *name,
                                    struct spawn_request request, struct error *err)
{
    struct buffer key = {0};
    for (const char *const *word = request.arguments; *word; word++)
        quote_argument(&key, *word);
    bool is_new = !table_get(outputs->answers, key.data, key.size);
    struct command_answer *answer =
        table_ensure(outputs->answers, key.data, key.size, sizeof *answer);
    buffer_free(&key);
    if (is_new && !run_nested(request, outputs->limit_ms, &answer->output, err))
        answer->failure = alloc_text(err->text);
    if (!answer->failure)
        return &answer->output;
    error_set(err, "%.300s %s", name, answer->failure);
    return NULL;
}

/* Adds the first word of a line of shell without its quotes, and returns what follows it. */
static const char *take_word(const char *at, struct buffer *word)
{
    at += strspn(at, " \t\n");
    for (char quote = '\0'; *at && (quote || !strchr(" \t\n;|&<>()", *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            buffer_add_byte(word, *++at);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
        else
            buffer_add_byte(word, *at);
    }
    return at;
}

/* Undoes command_in_directory: returns the command, and adds the directory if there is one. */
static const char *take_directory(const char *line, struct buffer *directory)
{
    const char *rest = text_starts_with(line, "cd ")
                           ? text_after(take_word(line + strlen("cd "), directory), AFTER_CD)
                           : NULL;
    if (rest && *buffer_text(directory) == '/')
        return rest;
    buffer_free(directory);
    return line;
}

char *command_in_directory(const char *command, const char *directory)
{
    struct buffer line = {0};
    bool has_directory = take_directory(command, &line) != command;
    buffer_free(&line);
    char *whole = realpath(directory, NULL);
    if (!has_directory) {
        buffer_add_text(&line, "cd ");
        quote_word(&line, whole ? whole : directory);
        buffer_add_text(&line, AFTER_CD);
    }
    free(whole);
    buffer_add_text(&line, command);
    return buffer_take(&line);
}

static bool check_program(const char *command, const char *directory, struct error *err)
{
    struct buffer word = {0};
    take_word(command, &word);
    const char *program = buffer_text(&word);
    const char *at_home = text_after(program, "~/");
    const char *base = at_home           ? text_from_environment("HOME", "")
                       : *program == '/' ? ""
                                         : directory;
    char *path = alloc_format("%s%s%s", base, *base ? "/" : "", at_home ? at_home : program);
    bool ok = !strchr(program, '/') || access(path, F_OK) != 0 || trust_check_path(path, err) ||
              error_wrap(err, "%s is not run", program);
    free(path);
    buffer_free(&word);
    return ok;
}

const struct buffer *command_shell_output(struct command_outputs *outputs, const char *command,
                                          struct error *err)
{
    struct buffer directory = {0};
    const char *proper = take_directory(command, &directory);
    char *name = alloc_format("`%.200s`", proper);
    struct spawn_request request = {.arguments = (const char *[]){"/bin/sh", "-c", command, NULL}};
    const struct buffer *output = check_program(proper, buffer_text(&directory), err)
                                      ? command_output(outputs, name, request, err)
                                      : NULL;
    free(name);
    buffer_free(&directory);
    return output;
}
