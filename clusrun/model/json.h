/*
 * Results, texts and times as JSON, the same in the json format and in the record.
 *
 * JSON cannot hold bytes that are not UTF-8. Such a text has U+FFFD in their place under KEY, for
 * reading, and its exact bytes under KEY_base64.
 */
#ifndef MODEL_JSON_H
#define MODEL_JSON_H

#include "clusrun/model/result.h"
#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

#include <jansson.h>

#define JSON_REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

/* Appends `value` on one line, with no newline, and releases it. `flags` are jansson's. */
void json_write(struct buffer *out, json_t *value, size_t flags);

void json_put(json_t *object, const char *key, json_t *value);         /* takes the value over */
void json_put_text(json_t *object, const char *key, const char *text); /* NULL gives null */
void json_put_time(json_t *object, const char *key, int64_t wall_ms);  /* 0 gives null */

/*
 * Both read what the above wrote; absent and null give NULL and 0. A text lives as long as both
 * `object` and `keep`. They fail, naming the key, for a value of another kind.
 */
bool json_get_text(const json_t *object, const char *key, struct strlist *keep, const char **text,
                   struct error *err);
bool json_get_time(const json_t *object, const char *key, int64_t *wall_ms, struct error *err);

json_t *result_to_json(const char *run_id, const char *node, const struct result *result);

/* All but `run` and `node`. The result's strings live as json_get_text's do. */
bool result_from_json(const json_t *object, struct strlist *keep, struct result *result,
                      struct error *err);

#endif
