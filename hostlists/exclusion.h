/*
 * Leaving nodes out, and noticing when that misses. An exclusion that matches nothing would let a
 * command run on the very node that was to be spared, so each one is accounted for.
 */
#ifndef HOSTLISTS_EXCLUSION_H
#define HOSTLISTS_EXCLUSION_H

#include "hostlists/inventory.h"

/* Names that were to be left out. It borrows the inventory. */
struct exclusion;

struct exclusion *exclusion_new(const struct inventory *inventory);
void exclusion_free(struct exclusion *exclusion); /* accepts NULL */

/* Notes the names of `unwanted` that are not in `from`. `is_typed` means spelled out as one word.
 */
void exclusion_note(struct exclusion *exclusion, const struct nodeset *from,
                    const struct nodeset *unwanted, bool is_typed);

/*
 * Removes `unwanted`, which must have been noted, in any spelling: `n1` also takes `N1`, `ops@n1`
 * and `n1:2201` away.
 */
void exclusion_apply(struct exclusion *exclusion, struct nodeset *nodes,
                     const struct nodeset *unwanted);

/*
 * Fails when a name matched nothing while a node that is `left` differs from it only in padding,
 * case, domain or user, or has it as its address.
 */
bool exclusion_check_near(const struct exclusion *exclusion, const struct nodeset *left,
                          struct error *err);

/* Fails when a typed word matched nothing, and holds no node that the inventory knows either. */
bool exclusion_check_known(const struct exclusion *exclusion, const struct nodeset *left,
                           struct error *err);

#endif
