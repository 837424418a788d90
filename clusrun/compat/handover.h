/*
 * A tool's call, translated, on its way into a run like any other: recorded, audited and stoppable.
 *
 * A script written for the tool must reach the same nodes as the same user, and read the same
 * stdout. So of clusrun's config only the audit and the exclusions apply, no inventory gives a name
 * another address, and there is no summary, progress line or question about stdin. A node that the
 * config excludes gets a notice, and stays `skipped` in the tally without any call of the view.
 */
#ifndef COMPAT_HANDOVER_H
#define COMPAT_HANDOVER_H

#include "clusrun/cli/verb.h"
#include "clusrun/sink/formats.h"
#include "common/table.h"
#include "hostlists/nodeset.h"

/* A plain value that borrows all it points to. */
struct handover {
    const char *tool;        /* for the note in the record */
    const char *verb;        /* "put" or "get"; NULL for a command */
    struct options *options; /* from options_new and handover_set; the run adds its own to them */
    const struct nodeset *nodes; /* by rank, each `[user@]host[:port]` */
    const char *command;         /* for the login shell; for /bin/sh here under OPTION_LOCAL */
    struct strlist paths;        /* of a copy, as its verb takes them */
    bool appends_node;           /* "get" stores DIR/NAME.NODE, and not DIR/NODE/NAME */

    /* A string for each node that has a second name, which the config may exclude; or NULL. */
    const struct table *other_names;

    /* `attribute_count` for each node, by rank. Those with no value are left out. */
    const struct attribute *attributes;
    size_t attribute_count;

    /* Makes the sink that shows the run, which frees it. With NULL, OPTION_FORMAT chooses one. */
    struct sink (*open_view)(void *context, const struct display *display);

    /* The tool's exit status, once all nodes have ended. The view has been finished. */
    int (*judge)(void *context, const struct tally *tally);
    void *context;
    int failure_status; /* if nothing could be run, or output could not be written */
};

/* Shows its own errors. Returns the status of `judge`, `failure_status`, or 128 + a signal. */
int handover_run(const struct handover *handover);

/* Sets one of our options (`value` is NULL for a flag). An error names the tool's `flag`. */
bool handover_set(struct options *options, enum option_id id, const char *value, const char *flag,
                  struct error *err);

/* Adds `[user@]host[:port]`, if it is a valid name. One that is there already stays where it is. */
bool handover_add_node(struct nodeset *nodes, const char *name, struct error *err);

/* What a local command is told of its node, each as shell that gives one word. */
#define HANDOVER_HOST "\"${CLUSRUN_NODE##*@}\"" /* the name without its user */
#define HANDOVER_RANK "\"$CLUSRUN_RANK\""

struct placeholder {
    const char *text;  /* such as "%h"; the first that matches counts. NULL ends a list */
    const char *shell; /* such as HANDOVER_HOST, or "%" */
};

/* Appends shell for one word: `text`, but for the placeholders. */
void handover_add_word(struct buffer *out, const char *text,
                       const struct placeholder *placeholders);

/*
 * The `command` that runs a program here under OPTION_LOCAL, with exactly these words (ended by
 * NULL) but for the placeholders. For shell text, pass `/bin/sh -c TEXT`. The caller frees it.
 */
char *handover_local_command(const char *const *words, const struct placeholder *placeholders);

#endif
