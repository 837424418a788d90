/*
 * Lines on their way to a descriptor, written in batches that end where a line ends, so that other
 * writers to the same pipe or terminal fall between lines. For a terminal they are made visible,
 * and the status line is erased first. One thread uses a printer and frees it.
 *
 * Adding never fails: after a failed write the rest is dropped, and every check gives the cause.
 */
#ifndef MODEL_PRINTER_H
#define MODEL_PRINTER_H

#include "common/error.h"

#include <stddef.h>

struct printer;

/* `name` is for messages. `colors` lets colour sequences through. It never closes `fd`. */
struct printer *printer_new(int fd, const char *name, bool colors);
void printer_free(struct printer *printer); /* accepts NULL; does not flush */

/* Keeps the order of two that may share a file: each writes all it has before the other adds. */
void printer_pair(struct printer *one, struct printer *other);

bool printer_is_terminal(const struct printer *printer);
bool printer_wants_color(const struct printer *printer); /* `colors`, as given */

void printer_add(struct printer *printer, const char *data, size_t size);
void printer_add_text(struct printer *printer, const char *text);
void printer_take(void *printer, const char *data, size_t size); /* printer_add, for spool_read */
void printer_end_line(struct printer *printer); /* adds a newline unless a line has just ended */

/* Adds each line of `data` after `prefix`. Returns the bytes used: up to the last newline. */
size_t printer_add_lines(struct printer *printer, const char *prefix, size_t prefix_size,
                         const char *data, size_t size);

bool printer_check(const struct printer *printer, struct error *err);
bool printer_flush(struct printer *printer, struct error *err); /* writes, then checks */

#endif
