/* JSON that a command has printed. No error quotes it, since it may hold passwords. */
#ifndef HOSTLISTS_READERS_PRINTED_JSON_H
#define HOSTLISTS_READERS_PRINTED_JSON_H

#include "common/buffer.h"
#include "common/error.h"

#include <jansson.h>

/* An array of the objects that follow one another in `text`, at least one; or NULL. */
json_t *printed_json_load(const struct buffer *text, struct error *err);

/* A string, number or truth value as text, to free; NULL for anything else. */
char *printed_json_text(const json_t *value);

#endif
