/* What pdsh, pdcp and rpdcp print in place of a run. Each returns the exit status. */
#ifndef COMPAT_PDSH_LISTING_H
#define COMPAT_PDSH_LISTING_H

#include "clusrun/compat/pdsh_call.h"
#include "hostlists/nodeset.h"

int pdsh_list_usage(const struct pdsh_call *call);                                 /* -h */
int pdsh_list_version(const struct pdsh_call *call);                               /* -V and -L */
int pdsh_list_settings(const struct pdsh_call *call, const struct nodeset *hosts); /* -q and -Q */

#endif
