#include "clusrun/compat/clush_work.h"

#include "clusrun/compat/ssh_arguments.h"
#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* ssh without a command starts a login shell, which reads its commands from stdin. */
#define LOGIN_SHELL "exec \"$SHELL\" -l"
#define WHOLE_NAME "\"$CLUSRUN_NODE\""

/* ssh prefers -l to the user in a node's name, and we do the opposite. */
static bool check_users(const struct handover *handover, struct error *err)
{
    const char *user = options_text(handover->options, OPTION_USER);
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; user && i < nodeset_count(handover->nodes); i++) {
        struct target target;
        target_split_lower(nodeset_name(handover->nodes, i, name), &target);
        if (*target.user && strcmp(target.user, user) != 0)
            return error_set(err, "%s names another user than %s; give only one", name, user);
    }
    return true;
}

static bool has_input(void)
{
    struct stat input;
    struct stat null;
    if (isatty(STDIN_FILENO) || fstat(STDIN_FILENO, &input) != 0)
        return false;
    return !S_ISCHR(input.st_mode) || stat("/dev/null", &null) != 0 ||
           input.st_rdev != null.st_rdev;
}

static const struct placeholder placeholders[] = {
    {"%%", "%"},
    {"%host", WHOLE_NAME},
    {"%{host}", WHOLE_NAME},
    {"%h", WHOLE_NAME},
    {"%{h}", WHOLE_NAME},
    {"%rank", HANDOVER_RANK},
    {"%{rank}", HANDOVER_RANK},
    {"%n", HANDOVER_RANK},
    {"%{n}", HANDOVER_RANK},
    {0},
};

/* A name without braces takes in all letters that follow, so `%hx` is not `%h`. */
static bool check_placeholders(const char *text, struct error *err)
{
    for (const char *at = text; (at = strchr(at, '%'));) {
        int length = 1;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        const struct placeholder *found = placeholders;
        while (found->text && !text_starts_with(at, found->text))
            found++;
        if (text_starts_with(at, "%hosts"))
            return error_set(err, "%%hosts is not supported; use $(nodeset -f SET) without clush");
        if (!found->text || strlen(found->text) < (size_t)length)
            return error_set(err, "-R exec knows no '%.*s'; write %%%% for a percent sign", length,
                             at);
        at += strlen(found->text);
    }
    return true;
}

static char *local_command(const struct clush_work *work, const char *text, struct error *err)
{
    if (!check_placeholders(text, err))
        return NULL;
    char *command =
        handover_local_command((const char *const[]){"/bin/sh", "-c", text, NULL}, placeholders);
    if (work->merges_stderr)
        alloc_replace(&command, alloc_format("%s 2>&1", command));
    return command;
}

static bool set_connection(const struct clush_work *work, const struct handover *handover,
                           struct error *err)
{
    struct options *options = handover->options;
    if (work->forwards_stdin && has_input())
        MUST(!options_set(options, OPTION_STDIN, "-", NULL, err));
    if (work->is_local)
        return options_set(options, OPTION_LOCAL, NULL, NULL, err);
    return clush_conf_apply_ssh(work->conf, false, options, err) && check_users(handover, err);
}

char *clush_work_command(const struct clush_work *work, const struct handover *handover,
                         struct error *err)
{
    if (!work->words->count && isatty(STDIN_FILENO)) {
        error_set(err, "the interactive mode is not supported; give a command, or use "
                       "`clusrun shell`");
        return NULL;
    }
    struct strlist words = {0};
    char *command = NULL;
    if (set_connection(work, handover, err) &&
        (ssh_arguments_split(clush_conf_text(work->conf, "command_prefix"), &words, err) ||
         error_set(err, "command_prefix: a quote or a backslash is left open"))) {
        strlist_add_all(&words, work->words);
        command = strlist_join(&words, " ");
        if (work->is_local)
            alloc_replace(&command, local_command(work, command, err));
        else if (!*command)
            alloc_replace(&command, alloc_text(LOGIN_SHELL));
    }
    strlist_free(&words);
    return command;
}

/* The absolute directory that holds `path`, with a slash at its end. Links are not followed. */
static char *directory_of(const char *path, struct error *err)
{
    char *here = *path == '/' ? alloc_text("") : getcwd(NULL, 0);
    if (!here) {
        error_system(err, errno, "cannot find the current directory; give --dest");
        return NULL;
    }
    struct strlist parts = {0};
    strlist_split(&parts, here, "/");
    strlist_split(&parts, path, "/");
    struct buffer whole = {0};
    buffer_add_byte(&whole, '/');
    /* One more `..` leads from the path to its directory. */
    strlist_add(&parts, "..");
    for (size_t i = 0; i < parts.count; i++) {
        const char *slash = memrchr(whole.data, '/', whole.size - 1);
        if (strcmp(parts.items[i], "..") == 0)
            buffer_truncate(&whole, slash ? (size_t)(slash + 1 - whole.data) : 1);
        else if (strcmp(parts.items[i], ".") != 0)
            buffer_format(&whole, "%s/", parts.items[i]);
    }
    strlist_free(&parts);
    free(here);
    return buffer_take(&whole);
}

bool clush_work_copy(const struct clush_work *work, bool is_reverse, struct handover *handover,
                     struct error *err)
{
    if (work->is_local)
        return error_set(err, "-R exec is not supported with --copy or --rcopy");
    if (*clush_conf_text(work->conf, "command_prefix"))
        return error_set(err, "command_prefix is not supported with --copy or --rcopy");
    char *destination = work->destination && *work->destination
                            ? alloc_text(work->destination)
                            : directory_of(work->words->items[0], err);
    if (!destination)
        return false;
    handover->verb = is_reverse ? "get" : "put";
    handover->appends_node = is_reverse;
    strlist_add_all(&handover->paths, work->words);
    strlist_adopt(&handover->paths, destination);
    struct stat status;
    if (is_reverse && (stat(destination, &status) != 0 || !S_ISDIR(status.st_mode)))
        return error_set(err, "%s is not a directory; make it, or give another --dest",
                         destination);
    return clush_conf_apply_ssh(work->conf, true, handover->options, err) &&
           check_users(handover, err);
}
