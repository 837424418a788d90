/* pssh and parallel-ssh: their flags, variables and host lists, as a run. */
#include "hostlists/readers/pssh.h"
#include "clusrun/cli/version.h"
#include "clusrun/compat/flags.h"
#include "clusrun/compat/handover.h"
#include "clusrun/compat/node_files.h"
#include "clusrun/compat/pssh_view.h"
#include "clusrun/compat/ssh_arguments.h"
#include "clusrun/compat/tool.h"
#include "common/alloc.h"
#include "common/lines.h"
#include "common/notice.h"
#include "common/text.h"
#include "hostlists/readers/reader.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                      \
    "usage: pssh [OPTION...] COMMAND...\n"                                                         \
    "  -h, --hosts FILE         hosts, one [USER@]HOST[:PORT] a line\n"                            \
    "  -H, --host HOSTS         more of them, parted by blanks\n"                                  \
    "  -g, --host-glob PATTERN  of those in files, only the hosts that match\n"                    \
    "  -l, --user USER          log in as USER where a host names none\n"                          \
    "  -p, --par N              at most N hosts at once (32)\n"                                    \
    "  -t, --timeout SECONDS    stop the command after this long (60; 0: never)\n"                 \
    "  -o, --outdir DIR         keep each host's stdout in a file\n"                               \
    "  -e, --errdir DIR         the same for stderr\n"                                             \
    "  -i, --inline             show both as each host ends\n"                                     \
    "      --inline-stdout      the same without stderr\n"                                         \
    "  -P, --print              show stdout as it arrives\n"                                       \
    "  -I, --send-input         send stdin to each host; without a command, to its shell\n"        \
    "  -O, --option KEY=VALUE   a setting of ssh_config(5)\n"                                      \
    "  -x, --extra-args WORDS   arguments of ssh, split as in a shell\n"                           \
    "  -X, --extra-arg WORD     one argument of ssh\n"                                             \
    "  -A, --askpass            ask first for a password\n"                                        \
    "  -v, --verbose            say how hosts are reached\n"                                       \
    "This is clusrun; see clusrun-switching(7).\n"

/* CLUSRUN_NODE is [USER@]HOST[:PORT], where only an IPv6 host has two colons. */
#define SET_VARIABLES                                                                              \
    "export PSSH_NODENUM=$CLUSRUN_RANK PSSH_NUMNODES=$CLUSRUN_COUNT "                              \
    "PSSH_HOST=\"${CLUSRUN_NODE##*@}\"; "                                                          \
    "case $PSSH_HOST in *:*:*) ;; *) PSSH_HOST=${PSSH_HOST%:*};; esac; "

enum {
    FLAG_INLINE_STDOUT = 256,
    FLAG_HELP,
    FLAG_VERSION,
    USUAL_CONNECT_TIMEOUT = 15000
};

static const struct option long_flags[] = {
    {"askpass", no_argument, NULL, 'A'},
    {"errdir", required_argument, NULL, 'e'},
    {"extra-arg", required_argument, NULL, 'X'},
    {"extra-args", required_argument, NULL, 'x'},
    {"help", no_argument, NULL, FLAG_HELP},
    {"host", required_argument, NULL, 'H'},
    {"host-glob", required_argument, NULL, 'g'},
    {"hosts", required_argument, NULL, 'h'},
    {"inline", no_argument, NULL, 'i'},
    {"inline-stdout", no_argument, NULL, FLAG_INLINE_STDOUT},
    {"option", required_argument, NULL, 'O'},
    {"outdir", required_argument, NULL, 'o'},
    {"par", required_argument, NULL, 'p'},
    {"print", no_argument, NULL, 'P'},
    {"send-input", no_argument, NULL, 'I'},
    {"timeout", required_argument, NULL, 't'},
    {"user", required_argument, NULL, 'l'},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

/* Each counts as that flag, ahead of the command line. */
static const struct {
    const char *name;
    int flag;
} variables[] = {
    {"PSSH_ASKPASS", 'A'}, {"PSSH_ERRDIR", 'e'},  {"PSSH_HOSTS", 'h'}, {"PSSH_INLINE", 'i'},
    {"PSSH_OPTIONS", 'O'}, {"PSSH_OUTDIR", 'o'},  {"PSSH_PAR", 'p'},   {"PSSH_PRINT", 'P'},
    {"PSSH_TIMEOUT", 't'}, {"PSSH_VERBOSE", 'v'}, {"PSSH_USER", 'l'},
};

struct pssh_call {
    struct strlist operands;
    const char *answer; /* to --help or --version, which is then all that it does */
    bool names_hosts;
    struct strlist host_files;
    struct strlist hosts;
    const char *pattern;
    const char *user;
    const char *fanout;
    const char *timeout;
    struct strlist settings;  /* -O */
    struct strlist ssh_words; /* -x and -X, which may end with the command's start: -x 'cd a;' */
    bool sets_user;           /* through -O, which beats that of a host */
    bool sets_port;
    char *command;
    struct options *options;
    struct nodeset *nodes;
    struct pssh_showing showing;
};

static bool take_flag(void *context, int flag, const char *value, struct error *err)
{
    struct pssh_call *call = context;
    call->names_hosts |= flag == 'h' || flag == 'H';
    switch (flag) {
    case 'A':
        return handover_set(call->options, OPTION_ASK_PASS, NULL, "-A", err);
    case 'e':
    case 'o':
        call->showing.directories[flag == 'o' ? STREAM_OUT : STREAM_ERR] = *value ? value : NULL;
        break;
    case 'g':
        call->pattern = *value ? value : NULL;
        break;
    case 'H':
        strlist_split(&call->hosts, value, TEXT_BLANKS "\r\n");
        break;
    case 'h':
        strlist_add(&call->host_files, value);
        break;
    case 'I':
        return handover_set(call->options, OPTION_STDIN, "-", "-I", err);
    case 'i':
    case FLAG_INLINE_STDOUT:
        call->showing.is_inline[STREAM_OUT] = true;
        call->showing.is_inline[STREAM_ERR] |= flag == 'i';
        break;
    case 'l':
        call->user = *value ? value : NULL;
        break;
    case 'O':
        strlist_add(&call->settings, value);
        call->sets_user |= ssh_arguments_value(value, "User") != NULL;
        call->sets_port |= ssh_arguments_value(value, "Port") != NULL;
        break;
    case 'P':
        call->showing.prints = true;
        break;
    case 'p':
        call->fanout = value;
        break;
    case 't':
        call->timeout = value;
        break;
    case 'v':
        return handover_set(call->options, OPTION_VERBOSE, NULL, "-v", err);
    case 'X':
        strlist_add(&call->ssh_words, value);
        break;
    case 'x':
        return ssh_arguments_split(value, &call->ssh_words, err);
    default:
        call->answer = flag == FLAG_HELP ? USAGE : "2.3.4 (clusrun " CLUSRUN_VERSION ")\n";
    }
    return true;
}

/* The nodes get pssh's variables only where the call shows a use: the text needs a POSIX shell. */
static char *make_command(const struct pssh_call *call)
{
    struct strlist list = {0};
    for (size_t i = ssh_arguments_command_start(&call->ssh_words); i < call->ssh_words.count; i++)
        strlist_add(&list, call->ssh_words.items[i]);
    strlist_add_all(&list, &call->operands);
    char *text = strlist_join(&list, " ");
    strlist_free(&list);
    if (text_is_blank(text))
        alloc_replace(&text, alloc_text("exec /bin/sh -c '" SET_VARIABLES "exec \"$SHELL\" -l'"));
    else if (strstr(text, "PSSH_"))
        alloc_replace(&text, alloc_format("%s%s", SET_VARIABLES, text));
    return text;
}

static bool read_call(struct pssh_call *call, char **words, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = text_from_environment(variables[i].name, NULL);
        if (value && !take_flag(call, variables[i].flag, value, err))
            return false;
    }
    struct flag_reader reader = {"-:Ae:g:H:h:Iil:O:o:Pp:t:vX:x:", long_flags, take_flag, call,
                                 NULL};
    if (!flags_read(words, &reader, &call->operands, err))
        return false;
    if (call->answer)
        return true;
    if (!call->operands.count && !options_has(call->options, OPTION_STDIN))
        return error_set(err, "pssh needs a command, or -I to send one on stdin");
    call->command = make_command(call);
    return call->names_hosts || error_set(err, "pssh needs hosts: -h FILE or -H HOST");
}

/* The words are in the order that pssh gives them to ssh, which decides their precedence. */
static bool apply_ssh_words(struct pssh_call *call, struct error *err)
{
    struct strlist words = {0};
    strlist_add(&words, "-T");
    for (size_t i = 0; i < call->settings.count; i++) {
        strlist_add(&words, "-o");
        strlist_add(&words, call->settings.items[i]);
    }
    if (call->user)
        strlist_adopt(&words, alloc_format("-l%s", call->user));
    for (size_t i = 0, end = ssh_arguments_command_start(&call->ssh_words); i < end; i++)
        strlist_add(&words, call->ssh_words.items[i]);
    bool ok = ssh_arguments_apply(&words, call->options, err);
    strlist_free(&words);
    return ok;
}

static bool apply_limits(struct pssh_call *call, struct error *err)
{
    bool is_negative = *call->timeout == '-' && text_is_digits(call->timeout + 1);
    if (!handover_set(call->options, OPTION_FANOUT, call->fanout, "-p", err) ||
        !handover_set(call->options, OPTION_TIMEOUT, is_negative ? "0" : call->timeout, "-t", err))
        return false;
    uint64_t timeout = options_number(call->options, OPTION_TIMEOUT, 0);
    call->showing.timeout = timeout;
    if (!timeout || timeout > USUAL_CONNECT_TIMEOUT)
        return true;
    /* It holds for a host that does not answer too. As the last -o, it yields to the user's. */
    char *setting = alloc_format("ConnectTimeout=%" PRIu64, (timeout + 999) / 1000);
    bool ok = handover_set(call->options, OPTION_SSH_OPTION, setting, "-t", err);
    free(setting);
    return ok;
}

static bool add_host(struct pssh_call *call, struct target *target, struct error *err)
{
    if (call->user && strcmp(target->user, call->user) == 0)
        *target->user = '\0';
    strlist_adopt(&call->showing.labels, target_format(target));
    if (call->sets_user)
        *target->user = '\0';
    if (call->sets_port)
        target->port = 0;
    char *name = target_format(target);
    bool ok = nodeset_has(call->nodes, name)
                  ? error_set(err, "%s is named twice; a second run there is not supported", name)
                  : handover_add_node(call->nodes, name, err);
    free(name);
    return ok;
}

static bool add_host_file(struct pssh_call *call, const char *path, struct error *err)
{
    struct lines *lines = lines_open(path, READER_FILE_LIMIT, err);
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));) {
        struct target target;
        ok = pssh_parse_line(text_unpaste(line), &target, err);
        if (ok && *target.host && (!call->pattern || fnmatch(call->pattern, target.host, 0) == 0))
            ok = add_host(call, &target, err);
        ok = ok || lines_blame(lines, err);
    }
    lines_free(lines);
    return ok;
}

static bool add_hosts(struct pssh_call *call, struct error *err)
{
    for (size_t i = 0; i < call->host_files.count; i++)
        if (!add_host_file(call, call->host_files.items[i], err))
            return false;
    for (size_t i = 0; i < call->hosts.count; i++) {
        struct target target;
        if (!target_parse(call->hosts.items[i], &target, err) || !add_host(call, &target, err))
            return error_wrap(err, "-H");
    }
    return true;
}

static int carry_out(struct pssh_call *call, char **words, struct error *err)
{
    if (!read_call(call, words, err))
        return PSSH_BAD_USAGE;
    if (call->answer) {
        (void)fputs(call->answer, stdout);
        return PSSH_OK;
    }
    if (!apply_ssh_words(call, err) || !apply_limits(call, err))
        return PSSH_BAD_USAGE;
    if (!add_hosts(call, err) || !node_files_make_directories(call->showing.directories, err))
        return PSSH_ERROR;
    if (!nodeset_count(call->nodes)) {
        notice("no hosts are selected, so there is nothing to do");
        return PSSH_OK;
    }
    return handover_run(&(struct handover){.tool = "pssh",
                                           .options = call->options,
                                           .nodes = call->nodes,
                                           .command = call->command,
                                           .open_view = pssh_view_open,
                                           .judge = pssh_judge,
                                           .context = &call->showing,
                                           .failure_status = PSSH_ERROR});
}

int pssh_run(char **words)
{
    struct pssh_call call = {
        .fanout = "32", .timeout = "60", .options = options_new(), .nodes = nodeset_new()};
    struct error err = {0};
    int status = carry_out(&call, words, &err);
    if (*err.text)
        notice("%s", err.text);
    strlist_free(&call.showing.labels);
    nodeset_free(call.nodes);
    options_free(call.options);
    free(call.command);
    strlist_free(&call.ssh_words);
    strlist_free(&call.settings);
    strlist_free(&call.hosts);
    strlist_free(&call.host_files);
    strlist_free(&call.operands);
    return status;
}
