/* What clush is to do on its nodes, as one of our commands or copies. */
#ifndef COMPAT_CLUSH_WORK_H
#define COMPAT_CLUSH_WORK_H

#include "clusrun/compat/clush_conf.h"
#include "clusrun/compat/handover.h"

/* A plain value that borrows all it points to. */
struct clush_work {
    const struct strlist *words; /* the command, or the sources of a copy */
    const struct clush_conf *conf;
    bool is_local;
    bool merges_stderr;
    bool forwards_stdin;     /* unless it is a terminal */
    const char *destination; /* --dest, or NULL */
};

/* Sets the handover's options, and returns its command, to free; or NULL. */
char *clush_work_command(const struct clush_work *work, const struct handover *handover,
                         struct error *err);

/* Sets the handover's options, verb and paths. The caller frees the paths. */
bool clush_work_copy(const struct clush_work *work, bool is_reverse, struct handover *handover,
                     struct error *err);

#endif
