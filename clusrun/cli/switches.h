/* The switches of HPC Pack's clusrun, such as /nodegroup:GPU. Most stand for one of our options. */
#ifndef CLI_SWITCHES_H
#define CLI_SWITCHES_H

#include "clusrun/cli/verb.h"

struct switch_spec {
    const char *name;
    const char *value; /* what --help calls the value, or NULL for none */
    enum option_id option;
    const char *help;
    /* Unless NULL, it is called instead of setting `option`. */
    bool (*apply)(char *value, struct invocation *call, struct error *err);
};

const struct switch_spec *switch_at(size_t index); /* NULL past the last */

/* Whether a word before the command is a switch, known or not, rather than a program's path. */
bool switch_is_meant(const char *word);

bool switch_parse(char *word, struct invocation *call, struct error *err); /* may overwrite word */

/* After the last word: adds HPC Pack's defaults. */
bool switches_finish(struct invocation *call, struct error *err);

/* Takes NAME=VALUE, and wipes VALUE from the process's arguments, which other users can read. */
bool switch_apply_env(char *setting, struct invocation *call, struct error *err);

#endif
