/* A run as clush shows it, and its exit status. */
#ifndef COMPAT_CLUSH_VIEW_H
#define COMPAT_CLUSH_VIEW_H

#include "clusrun/compat/clush_showing.h"
#include "clusrun/sink/formats.h"

/* These fit struct handover, with a struct clush_showing as the context. */
struct sink clush_view_open(void *context, const struct display *display);
int clush_judge(void *context, const struct tally *tally);

#endif
