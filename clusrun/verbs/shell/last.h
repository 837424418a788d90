/*
 * The shell's last command, for @last:WHICH. Its output is compared as it comes, since the record
 * seldom keeps it.
 */
#ifndef VERBS_SHELL_LAST_H
#define VERBS_SHELL_LAST_H

#include "clusrun/model/sink.h"
#include "common/strlist.h"

struct shell_last;

/* What @last:WHICH goes by. */
enum last_line {
    LAST_LINE_NONE, /* nothing has run yet, so it is the history's last run */
    LAST_LINE_COMMAND,
    LAST_LINE_NO_NODES, /* a command while no nodes were selected: every set is empty */
    LAST_LINE_CD        /* refused, since it may mean the cd or the command before it */
};

struct shell_last *shell_last_new(void);
void shell_last_free(struct shell_last *last);

/*
 * Call the first before a command, and the second after it. Between them the sink, which never
 * fails, takes the command's events. A command that was not run does not count.
 */
struct sink shell_last_watch(struct shell_last *last, const struct node *nodes, size_t count);
void shell_last_settle(struct shell_last *last, const char *run_id);

void shell_last_note(struct shell_last *last, enum last_line line); /* one of the last two */
bool shell_last_exists(const struct shell_last *last);

/* Adds the names of that command's nodes that `which` means; see run/which.h. */
bool shell_last_add_nodes(const struct shell_last *last, const char *which, struct strlist *names,
                          struct error *err);

#endif
