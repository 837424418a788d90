/* What a Host or Match line asks of a destination. */
#ifndef SSH_CONDITION_H
#define SSH_CONDITION_H

#include "clusrun/ssh/pattern.h"
#include "common/error.h"
#include "common/strlist.h"

/* The things that a line can ask about. Blocks are indexed by the first three. */
enum match_fact {
    FACT_ALIAS,         /* what Host lines see: the name as typed, and in the final pass HostName */
    FACT_HOST,          /* HostName so far, in lower case */
    FACT_ORIGINAL_HOST, /* the name as typed, in lower case */
    FACT_USER,
    FACT_LOCAL_USER,
    FACT_TAG,
    FACT_COUNT,
    INDEXED_FACTS = FACT_USER
};

struct match_facts {
    const char *values[FACT_COUNT];
    bool is_final_pass;
};

struct match_condition;

/* Both take the line's words, and give NULL when they make no sense. */
struct match_condition *condition_of_host(const struct strlist *words, struct error *err);
struct match_condition *condition_of_match(const struct strlist *words, struct error *err);
void condition_free(struct match_condition *condition); /* accepts NULL */

bool condition_is_always_true(const struct match_condition *condition);
bool condition_wants_final_pass(const struct match_condition *condition);

/* Decides each `exec true` here, instead of leaving it to ssh, if `succeeds` says that it would. */
void condition_settle_exec_true(struct match_condition *condition, bool (*succeeds)(void *owner),
                                void *owner);

/*
 * A test that only ssh can make, such as "exec", or NULL. condition_holds passes over it. Where the
 * block has no settings that bear on a run, only a test that has an effect of its own counts.
 */
const char *condition_foreign_test(const struct match_condition *condition, bool has_settings);
bool condition_holds(const struct match_condition *condition, const struct match_facts *facts);

/* Files `id` so that looking up each indexed fact finds it whenever the condition can hold. */
void condition_index(const struct match_condition *condition,
                     struct pattern_index *const indexes[INDEXED_FACTS], size_t id);

#endif
