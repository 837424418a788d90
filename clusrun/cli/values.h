/* The text of an option's value, checked and read. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "clusrun/cli/option_table.h"
#include "clusrun/model/round.h"

bool value_check(const struct option_spec *spec, const char *value, struct error *err);

/* These read a value that has passed the check. */
uint64_t value_number(const struct option_spec *spec, const char *value);
struct amount value_amount(const struct option_spec *spec, const char *value);
void value_exit_codes(const char *value, bool codes[256]);

/* The part of `value` that names a local file; NULL for an option of another kind. */
const char *value_path(enum option_id id, const char *value);

/*
 * For a value from a config file or a record: a copy to free(), in which a relative local path
 * starts from `directory`, where an inventory's command runs too. NULL when the path is relative
 * and `directory` is NULL.
 */
char *value_anchor(enum option_id id, const char *value, const char *directory, struct error *err);

#endif
