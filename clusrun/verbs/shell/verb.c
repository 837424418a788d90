#include "clusrun/run/run.h"
#include "clusrun/verbs/shell/last.h"
#include "clusrun/verbs/shell/line.h"
#include "clusrun/verbs/shell/nodes.h"
#include "clusrun/verbs/shell/prompt.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/text.h"
#include "common/visible.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define SHELL_MARKS "\"'`\\$*?[]{}()<>!#"

struct shell_session {
    struct run *run;
    struct options *options;
    struct shell_prompt *prompt;
    struct shell_last *last;
    struct shell_nodes *nodes;
    bool is_over;
    int status; /* to exit with */
};

static int wait_for_input(void *self, int fd)
{
    const struct shell_session *session = self;
    return run_idle(session->run, fd, 0);
}

static void end_with(struct shell_session *session, int status)
{
    session->is_over = true;
    session->status = status;
}

/* Later lines may depend on this one, so a file ends here, and lines typed ahead are dropped. */
static void refuse(struct shell_session *session, int status, const struct error *why)
{
    if (*why->text)
        notice("%s", why->text);
    if (!prompt_is_interactive(session->prompt))
        end_with(session, status);
    else if (prompt_drop_waiting(session->prompt))
        notice("the lines after it were dropped");
}

/* On a terminal, Ctrl-C stops only the command. */
static void handle_signal(struct shell_session *session, int signal)
{
    if (signal && (signal != SIGINT || !prompt_is_interactive(session->prompt)))
        end_with(session, STATUS_SIGNAL_BASE + signal);
}

static struct run_outcome send_line(struct shell_session *session, const char *text)
{
    struct error err = {0};
    size_t count = shell_nodes_count(session->nodes);
    if (!count) {
        notice("no nodes are selected, so there is nothing to do");
        shell_last_note(session->last, LAST_LINE_NO_NODES);
        return (struct run_outcome){.status = STATUS_OK};
    }
    run_observe(session->run,
                shell_last_watch(session->last, shell_nodes_array(session->nodes), count));
    struct run_outcome outcome = run_another(session->run, text, &err);
    run_observe(session->run, (struct sink){0});
    shell_last_settle(session->last, run_manifest(session->run)->run_id);
    if (*err.text || outcome.end.store_failed)
        refuse(session, outcome.status, &err);
    else if (!prompt_is_interactive(session->prompt) && outcome.status > session->status)
        session->status = outcome.status;
    handle_signal(session, outcome.end.signal);
    handle_signal(session, run_signal(session->run));
    return outcome;
}

static char *path_from(const char *current, const char *target)
{
    bool stands_alone = target[0] == '/' || target[0] == '~';
    return stands_alone || !current ? alloc_text(target) : alloc_format("%s/%s", current, target);
}

/*
 * A node that was not reached does not count against the directory. Every command enters it anew,
 * and runs only if that worked, so a node that comes back cannot run one anywhere else.
 */
static bool try_directory(struct shell_session *session)
{
    struct run_outcome outcome = send_line(session, "true");
    return outcome.status == STATUS_OK ||
           (outcome.counts[STATE_OK] && !outcome.counts[STATE_FAILED] &&
            !outcome.counts[STATE_CANCELLED]);
}

static void change_directory(struct shell_session *session, const struct strlist *words)
{
    struct error err = {0};
    const char *target = words->count > 1 ? words->items[1] : "~";
    if (options_has(session->options, OPTION_RAW))
        error_set(&err, "cd does not work with --raw");
    else if (words->count > 2 || target[0] == '-' || strpbrk(target, SHELL_MARKS) ||
             (target[0] == '~' && target[1] && target[1] != '/'))
        error_set(&err, "cd takes one plain path here; for more, write 'cd PATH && COMMAND'");
    if (*err.text) {
        refuse(session, STATUS_BAD_INPUT, &err);
        return;
    }
    char *before = alloc_text(options_text(session->options, OPTION_WORKDIR));
    char *after = path_from(before, target);
    MUST(!options_set(session->options, OPTION_WORKDIR, after, NULL, &err));
    if (try_directory(session)) {
        shell_last_note(session->last, LAST_LINE_CD);
    } else {
        MUST(!options_set(session->options, OPTION_WORKDIR, before ? before : "~", NULL, &err));
        error_set(&err, "the directory is still %s, as not every node entered %s",
                  before ? before : "~", after);
        if (!session->is_over)
            refuse(session, STATUS_NODES_FAILED, &err);
    }
    free(after);
    free(before);
}

/* Takes `chosen` over. NULL is a failure that `err` has. */
static bool change_nodes(struct shell_session *session, struct nodeset *chosen, struct error *err)
{
    const struct options *options = session->options;
    bool ok = chosen != NULL;
    if (ok && options_has(options, OPTION_MAX_PER))
        ok = error_set(err, "the nodes cannot change under --max-per, which counts those that "
                            "are down");
    if (ok && !nodeset_count(chosen) && !options_has(options, OPTION_ALLOW_EMPTY))
        ok = error_set(err, "that leaves no node; start with --allow-empty if that is right");
    if (!ok) {
        nodeset_free(chosen);
        return false;
    }
    if (shell_nodes_take(session->nodes, chosen, session->run, err)) {
        handle_signal(session, run_signal(session->run));
    } else {
        notice("%s", err->text);
        end_with(session, STATUS_BAD_INPUT);
    }
    return true;
}

static bool take_node_directive(struct shell_session *session, const char *name, const char *set,
                                struct error *err)
{
    struct shell_nodes *nodes = session->nodes;
    bool ok = true;
    if (strcmp(name, ":all") == 0)
        ok = change_nodes(session, shell_nodes_all(nodes), err);
    else if (set && strcmp(name, ":exclude") == 0)
        ok = change_nodes(session, shell_nodes_without(nodes, set, err), err);
    else if (set)
        ok = change_nodes(session, shell_nodes_only(nodes, set, err), err);
    if (!ok)
        return error_wrap(err, "the nodes stay as they were");
    if (!session->is_over && (!set || !options_has(session->options, OPTION_NO_SUMMARY)))
        shell_nodes_announce(nodes);
    return true;
}

static void take_directive(struct shell_session *session, const struct strlist *words)
{
    const char *name = words->items[0];
    const char *value = words->count == 2 ? words->items[1] : NULL;
    struct error err = {0};
    bool ok = false;
    if (value && strcmp(name, ":format") == 0)
        ok = options_set(session->options, OPTION_FORMAT, value, NULL, &err);
    else if ((words->count <= 2 && strcmp(name, ":nodes") == 0) ||
             (value && strcmp(name, ":exclude") == 0) ||
             (words->count == 1 && strcmp(name, ":all") == 0))
        ok = take_node_directive(session, name, value, &err);
    else
        error_set(&err, "the shell itself knows only 'cd PATH', ':format NAME', ':nodes [SET]', "
                        "':exclude SET', ':all' and 'exit'");
    if (!ok)
        refuse(session, STATUS_BAD_INPUT, &err);
}

/* Returns whether the line is `exit` or `quit`, which must end a file and not go to the nodes. */
static bool take_exit(struct shell_session *session, const struct strlist *words)
{
    uint64_t status = 0;
    struct error not_a_status;
    if ((strcmp(words->items[0], "exit") != 0 && strcmp(words->items[0], "quit") != 0) ||
        (words->count > 1 && words->items[1][0] != '#' &&
         !number_parse(words->items[1], 0, UINT8_MAX, &status, &not_a_status)))
        return false;
    end_with(session, (int)status > session->status ? (int)status : session->status);
    return true;
}

/*
 * The body of an `if` or a here-document would run as commands, and after `DIR=/tmp/x` alone,
 * `rm -r $DIR/` would mean something else than its author thinks.
 */
static bool check_line(const struct shell_session *session, const char *line, struct error *err)
{
    enum line_kind kind = shell_line_kind(line);
    if (kind == LINE_IN_VAIN)
        return error_set(err, "not run: each line gets a new shell, so this would not last; put "
                              "the command after it on the same line, give 'cd PATH' a line of its "
                              "own, or start with --env");
    return kind == LINE_WHOLE || options_has(session->options, OPTION_RAW) ||
           error_set(err, "not run: this command goes on past its line; write it on one line, or "
                          "use 'clusrun --script FILE'");
}

/* `: nodes n1` would do nothing in sh, and say nothing, and the next line would go to all nodes. */
static bool is_directive(const struct strlist *words)
{
    if (strcmp(words->items[0], ":") != 0)
        return words->items[0][0] == ':';
    return words->count > 1 &&
           text_is_one_of(words->items[1], (const char *[]){"nodes", "exclude", NULL});
}

static void take_line(struct shell_session *session, const char *line, const struct strlist *words)
{
    const char *first = words->items[0];
    bool is_simple = !strpbrk(line, ";&|");
    struct error err;
    if (take_exit(session, words))
        return;
    if (is_directive(words))
        take_directive(session, words);
    else if (is_simple && strcmp(first, "cd") == 0)
        change_directory(session, words);
    else if (check_line(session, line, &err))
        (void)send_line(session, line + strspn(line, BLANKS));
    else
        refuse(session, STATUS_BAD_INPUT, &err);
}

static enum prompt_answer ask(const struct shell_session *session, struct buffer *line,
                              struct error *err)
{
    struct buffer label = {0};
    const char *directory = options_text(session->options, OPTION_WORKDIR);
    shell_nodes_add_label(&label, session->nodes);
    if (directory) {
        buffer_add_byte(&label, ' ');
        visible_text(&label, directory);
    }
    buffer_add_text(&label, "> ");
    enum prompt_answer answer = prompt_read(session->prompt, label.data, line, err);
    buffer_free(&label);
    return answer;
}

static void read_and_run(struct shell_session *session)
{
    struct buffer line = {0};
    struct strlist words = {0};
    struct error err;
    switch (ask(session, &line, &err)) {
    case PROMPT_LINE:
        strlist_split(&words, buffer_text(&line), BLANKS);
        if (words.count && words.items[0][0] != '#')
            take_line(session, line.data, &words);
        break;
    case PROMPT_END:
        session->is_over = true;
        break;
    case PROMPT_SIGNAL:
        handle_signal(session, prompt_signal(session->prompt));
        break;
    case PROMPT_FAILED:
        refuse(session, STATUS_BAD_INPUT, &err);
        break;
    }
    strlist_free(&words);
    buffer_free(&line);
}

static int run_lines(struct shell_session *session)
{
    session->prompt = prompt_new(wait_for_input, session);
    run_keep_connections(session->run);
    /* This starts to catch signals, before the notice below mentions Ctrl-C. */
    handle_signal(session, run_signal(session->run));
    if (prompt_is_interactive(session->prompt))
        notice("each line runs on every node; Ctrl-C stops it, and Ctrl-D leaves");
    while (!session->is_over)
        read_and_run(session);
    prompt_free(session->prompt);
    return session->status;
}

static int open_shell(const struct invocation *call, struct error *err)
{
    struct selection *selection = run_select(call, err);
    if (!selection)
        return STATUS_BAD_INPUT;
    if (!selection_count(selection)) {
        selection_free(selection);
        return STATUS_OK;
    }
    struct manifest request = {.title = "(each line of the shell)",
                               .nodes = selection_nodes(selection),
                               .node_count = selection_count(selection)};
    struct shell_session session = {
        .run = run_new(call, &request, err), .options = call->options, .last = shell_last_new()};
    session.nodes = shell_nodes_new(call, selection, session.last);
    int status = STATUS_BAD_INPUT;
    bool is_ready = session.run && run_prepare(session.run, err);
    if (is_ready && options_has(call->options, OPTION_DRY_RUN)) {
        status = run_show_plan(session.run, err) ? STATUS_OK : STATUS_BAD_INPUT;
    } else if (is_ready) {
        *err = (struct error){0};
        status = run_lines(&session);
    }
    run_free(session.run);
    shell_nodes_free(session.nodes);
    shell_last_free(session.last);
    selection_free(selection);
    return status;
}

const struct verb shell_verb = {
    .name = "shell",
    .option_sets = FOR_SHELL,
    .summary = "type one command after another, over open connections",
    .usage = "[options]",
    .description =
        "Runs each line of stdin on every node, over connections that stay open. On a\n"
        "terminal there is a prompt with history, and Ctrl-C stops only the command.\n"
        "Each line gets a new shell on the node; only 'cd PATH' lasts. ':format NAME'\n"
        "changes the view, and 'exit' or Ctrl-D leaves. ':nodes SET' and ':exclude SET'\n"
        "narrow the nodes down, as in ':nodes @last:odd', and ':all' brings them back.\n",
    .examples = "  clusrun shell -g GPU\n"
                "  clusrun shell -a --sudo -d '/shared/logs/{run}' <steps.txt\n",
    .run = open_shell,
};
