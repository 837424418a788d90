/* The names of a record's files. They are part of the stored format. */
#ifndef RECORD_NAMES_H
#define RECORD_NAMES_H

#include "clusrun/model/task.h"
#include "common/strlist.h"

#define MANIFEST_FILE "run.json"
#define JOURNAL_FILE "results.jsonl"
#define LOG_FILE "output.log"
#define SUMMARY_FILE "summary.txt"
#define MESSAGES_FILE ".clusrun.messages" /* the stderr of a controller in the background */
#define SERIES_FILE "series"              /* in the history: see record/series.h */
#define PREVIOUS_FOLDER "previous"
#define OUTPUT_FOLDER                                                                              \
    "output" /* in the history: the directory of a named run that had no other                     \
              */

/*
 * By rank, the stems: what each node's files are named before `.out` and `.err`: as a rule the
 * node's name. No two differ only in case, and none is too long, hidden, or more than one path
 * component.
 */
struct strlist names_of_nodes(const struct node *nodes, size_t count);

/* Like n1.out, or n1.7.out for index 7. To free(). */
char *names_file(const struct strlist *stems, const struct task *task, enum stream stream);

#endif
