/* A run's title: what `history`, the reports and --confirm show as its command. Each is to free().
 */
#ifndef RUN_TITLE_H
#define RUN_TITLE_H

#include "clusrun/cli/options.h"

/* For the verb `run`, whose title is also the text that is sent, but for --script and --runbook. */
char *title_of_command(const struct options *options, const struct strlist *words);

/* Like `clusrun put 'a b' /tmp`. Past `most_bytes` the words before the last are left out. */
char *title_of_verb(const char *verb, const struct strlist *words, size_t most_bytes);

#endif
