/* One line of ssh_config: its words, and its value checked against the keyword. */
#ifndef SSH_SETTING_H
#define SSH_SETTING_H

#include "clusrun/ssh/keywords.h"
#include "common/account.h"
#include "common/strlist.h"

/* A line in pieces. `keyword` and `rest` point into the text that was split. */
struct config_line {
    const char *keyword; /* NULL for a blank line or a comment */
    const char *rest;
    struct strlist words; /* `rest` without quotes or comment; the caller frees it */
};

bool config_line_split(char *text, struct config_line *line, struct error *err);

/* Appends the words of `text` without their quotes, up to a comment. */
bool config_words_split(const char *text, struct strlist *words, struct error *err);

struct ssh_origin {
    const char *name; /* a file, or the command line's option */
    unsigned line;    /* 0 for an option */
};

char *origin_text(struct ssh_origin origin); /* "FILE:LINE" or "-o", to free() */

struct ssh_setting {
    const struct keyword *keyword;
    struct ssh_origin origin;
    struct strlist words; /* at least one; `~` and algorithm lists are resolved, tokens are not */
    int number;           /* of a number, a time or a choice; -1 for the time `none` */
    bool is_off;          /* `no`, `none` or the like */
    bool has_tokens;      /* in a User or SetEnv, where the installed ssh expands them */
};

/* NULL when the value does not suit the keyword. Algorithm names are not checked here. */
struct ssh_setting *setting_parse(const struct keyword *keyword, const struct config_line *line,
                                  const struct account *account, struct error *err);

/* Stands for a line that only ssh understands. `what` names it to the user. */
struct ssh_setting *setting_foreign(const char *what);

void setting_free(struct ssh_setting *setting); /* accepts NULL */

#endif
