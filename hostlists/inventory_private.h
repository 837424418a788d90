/* The inside of an inventory, for the files named inventory*.c alone. */
#ifndef HOSTLISTS_INVENTORY_PRIVATE_H
#define HOSTLISTS_INVENTORY_PRIVATE_H

#include "hostlists/facts.h"
#include "hostlists/inventory_build.h"

/* The first three groups. */
enum builtin {
    BUILTIN_ALL,
    BUILTIN_GPU,
    BUILTIN_CPU,
    BUILTIN_COUNT
};

/* An entry that waits for the groups or patterns that it refers to. */
struct deferred {
    char *text;
    char *qualifier;
    struct strlist attributes;
    struct fact_origin origin;
    struct nodeset *nodes; /* once resolved */
    bool is_live; /* it needs a command, so `nodes` is empty and `text` is read on demand */
    struct deferred *next;
    struct deferred *next_of_group;
};

struct group {
    char *name;
    size_t index;
    struct nodeset *members;
    struct deferred *first_deferred;
    struct deferred *last_deferred;
    struct strlist claimants; /* the qualified groups that this name is short for */
    char *spelling;           /* in the last source that gave it members */
    size_t spelled_in;        /* that source's number */
    char *clash;              /* the message, if one source has two groups of this name */
    const char *fault;        /* of the inventory's faults, if its members are unknown */
    bool is_ambiguous;
    bool is_resolved;
    bool is_live; /* it needs a command, so `members` is only a part */
};

enum {
    LIVE_DEPTH_LIMIT = 64
};

/* The groups that are worked out only when asked for, so this changes even in a const inventory. */
struct live_groups {
    struct group_sources **sets; /* one for each groups.conf */
    size_t set_count;
    size_t set_capacity;
    struct group_sources *default_set; /* has `default_source`, which gets the bare names */
    char *default_source;
    bool wants_usual;                   /* ClusterShell's usual files are still to be read */
    struct table *known;                /* node sets, by name */
    const char *path[LIVE_DEPTH_LIMIT]; /* the groups under way */
    size_t depth;
};

struct inventory {
    struct nodeset *nodes;
    struct facts *facts;
    struct table *groups;    /* by lower-case name */
    struct table *spellings; /* names with capitals, by their lower case */
    struct strlist listed_groups;
    struct strlist live_names;     /* those that would be listed, but need a command */
    struct table *unlisted_groups; /* node sets, by exact name */
    struct strlist sources;
    struct command_outputs *outputs;
    struct live_groups *live;

    /* For host lists that were found in a standard place: where the search would have gone on. */
    bool may_shadow;
    bool may_shadow_system_lists;
    size_t next_place;

    struct strlist faults;
    const char *first_fault[REACH_COUNT];
    struct table *doubted; /* faults, by the lower-case host whose attributes they concern */

    const struct inventory *parent; /* of a host file: where unknown groups are looked up */
    struct inventory *overlays;     /* host files, whose attributes `facts` borrows */
    struct inventory *next_overlay;

    /* Used while reading. */
    size_t source_total;
    bool may_run;
    bool has_folder;
    const char *source_fault; /* the first of the source being read */
    struct table *paths;
    struct fact_origin origin;
    size_t mentions;
    struct deferred *first_deferred;
    struct deferred *last_deferred;
    struct nodeset *kept_out;
    struct nodeset *source_nodes;
    bool source_defines[BUILTIN_COUNT];
    struct nodeset *decided[BUILTIN_COUNT]; /* nodes of the sources that define the group */
};

struct inventory *inventory_new(struct command_outputs *outputs); /* which may be NULL */
void inventory_end_source(struct inventory *inventory);
struct group *inventory_find_group(const struct inventory *inventory, const char *name);

/* A group as the files give it, where that needs no command; else NULL, with the reason. */
const struct nodeset *inventory_written_group(const struct inventory *inventory, const char *name,
                                              struct error *err);

bool inventory_is_live(const struct inventory *inventory, const char *name);
bool inventory_has_default_command(const struct inventory *inventory);

/* Lets `@SOURCE:name` reach the commands of ClusterShell's usual files, if nothing else has it. */
void inventory_allow_usual_commands(struct inventory *inventory);

/* Counts names against the limit on the work that an inventory may cause. */
bool inventory_charge(struct inventory *inventory, size_t mentions, struct error *err);

/* Follows what was deferred, and derives all, GPU and CPU. Call it once, after the last source. */
bool inventory_resolve(struct inventory *inventory, struct error *err);

#endif
