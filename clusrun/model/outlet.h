/*
 * Lines on their way to a descriptor, written in batches that end where a line ends, so that other
 * writers to the same pipe or terminal fall between lines. A terminal gets them made visible,
 * and never on the row of the status line. One thread uses an outlet and frees it.
 *
 * Adding never fails: after a failed write the rest is dropped, and every check gives the cause.
 */
#ifndef MODEL_OUTLET_H
#define MODEL_OUTLET_H

#include "common/error.h"

#include <stddef.h>

struct outlet;

/* `name` is for messages. `colors` lets a node's pass to a terminal. The descriptor is not closed.
 */
struct outlet *outlet_new(int fd, const char *name, bool colors);
void outlet_free(struct outlet *outlet); /* accepts NULL; does not flush */

/* For two that may lead to one place: each writes what it holds before the other takes more. */
void outlet_pair(struct outlet *one, struct outlet *other);

bool outlet_is_terminal(const struct outlet *outlet);
bool outlet_wants_color(const struct outlet *outlet); /* `colors`, as given */

void outlet_add(struct outlet *outlet, const char *data, size_t size);
void outlet_add_text(struct outlet *outlet, const char *text);
void outlet_take(void *outlet, const char *data, size_t size); /* outlet_add, for spool_read */
void outlet_end_line(struct outlet *outlet); /* adds a newline unless a line has just ended */

/* Adds each line of `data` after `prefix`. Returns the bytes used: up to the last newline. */
size_t outlet_add_lines(struct outlet *outlet, const char *prefix, size_t prefix_size,
                        const char *data, size_t size);

bool outlet_check(const struct outlet *outlet, struct error *err);
bool outlet_flush(struct outlet *outlet, struct error *err); /* writes, then checks */

#endif
