/* All sinks of a run as one. It shows each sink's first failure, and keeps calling them all. */
#ifndef ENGINE_OUTLET_H
#define ENGINE_OUTLET_H

#include "clusrun/model/sink.h"

struct outlet;

struct outlet *outlet_new(const struct sink *sinks, size_t count); /* the array must last */
void outlet_free(struct outlet *outlet);

size_t outlet_descriptors(const struct outlet *outlet); /* for each running task */

void outlet_start(struct outlet *outlet, const struct task *task, const char *transport);
void outlet_output(struct outlet *outlet, const struct task *task, enum stream stream,
                   const char *data, size_t size);
void outlet_end(struct outlet *outlet, const struct task *task, const struct result *result);
void outlet_flush(struct outlet *outlet);
void outlet_finish(struct outlet *outlet, const struct tally *tally);

bool outlet_has_failed(const struct outlet *outlet);
bool outlet_lost_reader(const struct outlet *outlet); /* a closed pipe, which is not shown */

#endif
