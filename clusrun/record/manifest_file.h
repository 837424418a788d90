/* run.json: what a run was asked to do. */
#ifndef RECORD_MANIFEST_FILE_H
#define RECORD_MANIFEST_FILE_H

#include "clusrun/model/tally.h"
#include "clusrun/model/task.h"
#include "clusrun/record/manifest.h"
#include "common/buffer.h"
#include "common/table.h"

#include <jansson.h>

enum {
    RECORD_FORMAT = 1,
    MANIFEST_LIMIT = 64 << 20 /* bytes */
};

enum audience {
    FOR_EVERYONE, /* the values of private settings are withheld */
    FOR_OWNER
};

/* Appends the file for a run that starts now. `directory` may be NULL. */
void manifest_file_write(struct buffer *out, const struct manifest *manifest, const char *directory,
                         int64_t started, enum audience audience);

/* Appends the file anew, for a run that began at `origin`. */
void manifest_file_rewrite(struct buffer *out, const struct manifest *manifest,
                           const char *directory, const struct origin *origin,
                           enum audience audience);

/* The file read back. A plain value that owns all it points to. */
struct manifest_file {
    struct manifest manifest;
    struct origin origin;
    const char *withheld; /* the NAME of a setting whose value is not in this copy, or NULL */
    struct strlist stems; /* see names_of_nodes */

    struct node *nodes;
    struct attribute *attributes;
    struct setting *settings;
    struct table *by_name;
    struct strlist texts;
    json_t *root;
};

/* Trusts nothing in `data`. Call manifest_file_release whatever the answer. */
bool manifest_file_parse(struct manifest_file *file, const char *data, size_t size,
                         struct error *err);
void manifest_file_release(struct manifest_file *file); /* leaves `{0}`, and accepts it */

bool manifest_file_find(const struct manifest_file *file, const char *node, size_t *rank);

#endif
