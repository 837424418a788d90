/* What the options of a `put` ask for. A plain value that borrows its strings; `{0}` only copies.
 */
#ifndef VERBS_PUT_SETTINGS_H
#define VERBS_PUT_SETTINGS_H

#include "common/strlist.h"

#include <stdbool.h>

struct put_settings {
    bool compares;   /* what is equal is not sent, and the result says whether the node changed */
    bool only_shows; /* --diff */
    bool hides_content; /* then it names the files that differ, and no more */
    bool renders;
    bool has_mode; /* the files of the tree have the mode from --mode */
    bool keeps_mode;
    bool makes_backups;
    const char *owner; /* USER, USER:GROUP or :GROUP. These three may be NULL */
    const char *validate;
    const char *on_change;
    const struct strlist *environment; /* for `validate`, from the --env of a runbook's run */
};

#endif
