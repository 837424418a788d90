#include "clusrun/run/unread_stdin.h"

#include "clusrun/cli/values.h"
#include "clusrun/run/question.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WARNING "stdin is a file, but the command will get no input"
#define ADVICE "add '--stdin -' to send the file to every node, or -n to do without"

static bool is_same_file(const char *path, const struct stat *input)
{
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_dev == input->st_dev &&
           status.st_ino == input->st_ino;
}

/* Reading /dev/stdin opens the file anew, so the offset does not show it. */
static bool is_used_by_option(const struct options *options, const struct stat *input)
{
    const char *script = options_text(options, OPTION_SCRIPT);
    bool is_used = (script && strcmp(script, "-") == 0) || is_same_file(getenv("WCOLL"), input);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        for (size_t i = 0; i < options_list(options, id)->count; i++)
            is_used |= is_same_file(value_path(id, options_list(options, id)->items[i]), input);
    return is_used;
}

/* In `while read node; do clusrun ...; done <file` the loop has read a line already. */
static bool is_unread_file(const struct options *options)
{
    static const enum option_id choices[] = {OPTION_STDIN, OPTION_NO_STDIN, OPTION_REMOTE_STDIN};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (options_has(options, choices[i]))
            return false;
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && input.st_size > 0 &&
           lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && !is_used_by_option(options, &input);
}

bool unread_stdin_check(const struct options *options, struct error *err)
{
    if (!is_unread_file(options))
        return true;
    /* A question would suspend a process in the background, and hang a script that logs to a file.
     */
    bool may_ask = tcgetpgrp(STDERR_FILENO) == getpgrp() && !options_has(options, OPTION_DRY_RUN);
    enum answer answer =
        may_ask ? question_ask("clusrun: " WARNING ". Run it all the same?") : ANSWER_NO_TERMINAL;
    if (answer == ANSWER_NO_TERMINAL)
        notice("warning: " WARNING "; " ADVICE);
    return answer != ANSWER_NO || error_set(err, "nothing was run; " ADVICE);
}
