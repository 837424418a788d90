/* The blocks of ssh_config files, and which of their settings reach one destination. */
#ifndef SSH_RULES_H
#define SSH_RULES_H

#include "clusrun/ssh/condition.h"
#include "clusrun/ssh/config.h"
#include "clusrun/ssh/setting.h"

/* Blocks in the order of their lines. Built by one thread; after that, only read. */
struct rules;

struct rules *rules_new(void);
void rules_free(struct rules *rules); /* accepts NULL */

/* Starts a block, and takes over its condition. NULL stands for one that always holds. */
void rules_begin_block(struct rules *rules, struct match_condition *condition,
                       struct ssh_origin origin);
void rules_add(struct rules *rules, struct ssh_setting *setting); /* takes it over */

/*
 * Where the blocks of an included file go: they only count while the current block holds. Call
 * rules_end_include, with the same two, when they are in.
 */
struct rules *rules_begin_include(struct rules *rules);
void rules_end_include(struct rules *rules, const struct rules *included);

struct setting_list {
    const struct ssh_setting **items;
    size_t count;
    size_t capacity;
};

/* The settings gathered for one destination. They belong to the rules. */
struct rule_selection {
    const struct ssh_request *request;
    const struct account *account;
    const struct ssh_setting *first[SLOT_COUNT];
    struct setting_list repeated; /* every IdentityFile, CertificateFile and SendEnv, in order */
    const char *foreign_test;     /* of the first Match that may hold but only ssh can decide */
    struct ssh_origin foreign_origin;
    struct match_facts facts;
    char *original_host;
    char *hostname; /* with %h filled in, but otherwise as written */
    char *lower_hostname;
};

void selection_begin(struct rule_selection *selection, const struct ssh_request *request,
                     const struct account *account);
void rule_selection_free(struct rule_selection *selection);

void selection_apply(struct rule_selection *selection, const struct rules *rules);

bool selection_is_on(const struct rule_selection *selection,
                     enum slot slot); /* set, and not "off" */
int selection_address_family(const struct rule_selection *selection);

/* Settles the host name in its usual spelling, which later calls of selection_apply then see. */
void selection_settle_hostname(struct rule_selection *selection);

#endif
