/*
 * Files as Python's configparser reads them: `[section]`, `key: value` or `key = value`, whole
 * lines of comment after `#` or `;`, and lines that go on with a value by being indented further.
 */
#ifndef COMMON_INI_H
#define COMMON_INI_H

#include "common/error.h"
#include "common/strlist.h"

struct ini;

struct ini *ini_new(void);
void ini_free(struct ini *ini); /* accepts NULL */

/* Lays a file over those read before, key by key. Errors give file and line. */
bool ini_read(struct ini *ini, const char *path, struct error *err);

const struct strlist *ini_sections(const struct ini *ini); /* in order, without DEFAULT */

/* `key` is in lower case. Failing the section's own value, that of DEFAULT, else NULL. */
const char *ini_get(const struct ini *ini, const char *section, const char *key);

#endif
