/* For selection.c: the nodes that one selector or exclusion stands for. */
#ifndef HOSTLISTS_CHOOSER_H
#define HOSTLISTS_CHOOSER_H

#include "hostlists/exclusion.h"
#include "hostlists/selection.h"

/* The state of one selection_resolve. It owns only `job`. */
struct chooser {
    const struct selection_request *request;
    struct inventory *inventory;
    const struct nodeset *selected; /* so far */
    struct exclusion *exclusion;    /* where what the present text leaves out is noted, or NULL */
    bool is_excluding;
    bool has_drawn;     /* nodes came from the inventory, so the user has not seen their names */
    bool has_consulted; /* a group, a pattern or a filter was looked up in the inventory */
    struct nodeset *job;
};

/* Each returns a set to free, or NULL. */
struct nodeset *chooser_evaluate(struct chooser *chooser, const struct selector *selector,
                                 struct error *err);
struct nodeset *chooser_parse(struct chooser *chooser, const char *text, struct error *err);
struct nodeset *chooser_parse_groups(struct chooser *chooser, const char *text, struct error *err);

/*
 * Judges the exclusions that matched nothing, with an error or a notice. A name that nothing knows
 * is no error where the user has typed out the selection as well.
 */
bool chooser_check_exclusion(const struct chooser *chooser, const struct nodeset *left,
                             bool may_refuse, struct error *err);

#endif
