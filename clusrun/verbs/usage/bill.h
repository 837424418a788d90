/* Charges, summed by user, node, CPU type or run. */
#ifndef VERBS_USAGE_BILL_H
#define VERBS_USAGE_BILL_H

#include "clusrun/verbs/usage/rates.h"
#include "clusrun/verbs/usage/use.h"
#include "common/buffer.h"

struct bill;

/* `by` is user, node, cpu or run. All three must outlive the bill. */
struct bill *bill_new(const char *by, const struct rates *rates, const struct decimal *discount);
void bill_free(struct bill *bill); /* accepts NULL */

bool bill_add(struct bill *bill, const struct use *use, struct error *err); /* needs its rates */

/* Appends it as a `table`, `csv` or `json`, with the rows sorted. */
void bill_write(const struct bill *bill, const char *format, struct buffer *out);

#endif
