/*
 * The options of one call, from the command line, a template, the config or a record. A value is
 * checked against its row in the table when it is set, so reading never fails.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "clusrun/cli/option_table.h"
#include "common/strlist.h"

#define RECORDED_ORIGIN "run " /* with the run's id, the origin of a value from a record */

struct options;

struct options *options_new(void);
void options_free(struct options *options); /* accepts NULL */

/*
 * `value` is NULL for a flag. `origin` says where it was found, such as "PATH:LINE", and is NULL
 * for the command line. The error leaves naming the option to the caller.
 */
bool options_set(struct options *options, enum option_id id, const char *value, const char *origin,
                 struct error *err);

/*
 * options_set for the command line. Where a name or a path replaces another that was typed, it
 * says so, or refuses for TRAIT_ONCE.
 */
bool options_set_typed(struct options *options, enum option_id id, const char *value,
                       struct error *err);

/* Drops its values, and keeps a weaker source from giving others. */
void options_switch_off(struct options *options, enum option_id id);
void options_switch_off_from(struct options *options, enum option_id id, const char *origin);

/* Takes from `weaker` each option that `verbs` accept and that is not set or switched off here. */
void options_inherit(struct options *options, const struct options *weaker, unsigned verbs);

/* Adds the values of one option that `options` lacks. */
void options_copy(struct options *options, const struct options *from, enum option_id id);

/* Replaces one value with another spelling of it, and takes over `value`. The origin stays. */
void options_respell(struct options *options, enum option_id id, size_t index, char *value);

bool options_has(const struct options *options, enum option_id id);
bool options_is_typed(const struct options *options, enum option_id id); /* on the command line */
bool options_is_restored(const struct options *options, enum option_id id); /* from a record */
bool options_is_given(const struct options *options, enum option_id id);    /* typed or restored */
bool options_is_switched_off(const struct options *options, enum option_id id);
/* The same, but not if only a record switches it off. */
bool options_is_switched_off_now(const struct options *options, enum option_id id);
const char *options_origin(const struct options *options, enum option_id id);
const char *options_text(const struct options *options, enum option_id id); /* or NULL */
const struct strlist *options_list(const struct options *options, enum option_id id);

/* Which option each kept value went to, in the order they were set; then OPTION_COUNT. */
enum option_id options_order(const struct options *options, size_t index);

/* A number, or a duration in milliseconds. */
uint64_t options_number(const struct options *options, enum option_id id, uint64_t otherwise);

#endif
