/* The text of an option's value, checked and read. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "clusrun/cli/option_table.h"
#include "clusrun/model/job.h"

bool value_check(const struct option_spec *spec, const char *value, struct error *err);

/* These read a value that has passed the check. */
uint64_t value_number(const struct option_spec *spec, const char *value);
struct amount value_amount(const struct option_spec *spec, const char *value);
void value_exit_codes(const char *value, bool codes[256]);

/* The length of the `FORMAT:` that begins a VALUE_SOURCE, or 0. */
size_t value_format_length(const char *value);

#endif
