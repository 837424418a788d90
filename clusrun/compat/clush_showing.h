/* How clush was asked to show a run, and what it prints once all nodes have ended. */
#ifndef COMPAT_CLUSH_SHOWING_H
#define COMPAT_CLUSH_SHOWING_H

#include "clusrun/compat/clush_groups.h"
#include "clusrun/sink/archive.h"
#include "clusrun/sink/screen.h"

enum clush_layout {
    LAYOUT_LIVE,
    LAYOUT_GATHERED, /* -b */
    LAYOUT_DIFF,     /* --diff */
    LAYOUT_BY_NODE,  /* -L */
    LAYOUT_BY_LINE   /* -bL */
};

/* A plain value that borrows all it points to. */
struct clush_showing {
    enum clush_layout layout;
    bool is_also_live;                     /* -v: gathered lines are shown as they come, too */
    bool merges_stderr;                    /* -B */
    bool counts_nodes;                     /* `n[1-3] (3)` */
    bool tells_statuses;                   /* `exited with exit code 3` */
    bool returns_highest;                  /* -S */
    bool is_local;                         /* -R exec */
    struct clush_groups *regroup_by;       /* for -r; else NULL */
    const char *directories[STREAM_COUNT]; /* --outdir and --errdir, or NULL */
};

/* A node's code is the status that clush would get from its ssh, or one of these. */
enum {
    CODE_SSH_FAILED = 255,
    CODE_TIMEOUT,
    CODE_UNFINISHED
};

int clush_code_of(const struct clush_showing *showing, const struct result *result);

/* The line on stderr about nodes with that code. Adds none for a success. */
void clush_tell_code(const struct clush_showing *showing, struct printer *printer, int code,
                     const char *const *names, size_t count);

/* The nodes as a header names them, to free. It fits struct display, with the showing. */
char *clush_name_nodes(void *context, const char *const *names, size_t count);

struct clush_outcome {
    bool has_ended; /* false for a node that clusrun's config excludes */
    int code;
    const struct text *output; /* its stdout, if that was held back and is not empty */
};

/* Prints the outputs, and then tells the codes. `outcomes` is by rank. */
bool clush_show_ended(struct clush_showing *showing, const struct screen *screen,
                      const struct clush_outcome *outcomes, struct error *err);

#endif
