/* The local files of a `put`, listed once. Then it is only read, so threads share it. */
#ifndef VERBS_PUT_TREE_H
#define VERBS_PUT_TREE_H

#include "common/digest.h"
#include "common/strlist.h"

#include <stdint.h>
#include <sys/stat.h>

#define NO_PARENT SIZE_MAX

/* A regular file, a directory or a symbolic link. */
struct tree_entry {
    char *path;
    const char *name; /* the end of `path`; "." for a source that stands for its contents */
    size_t parent;
    mode_t mode;
    uint64_t size; /* 0 unless it is a regular file */
    struct timespec modified;
    struct timespec changed;
    char *link; /* where a symbolic link points */

    /* Of a regular file, from contents.h. Each may be NULL. */
    const struct digest *digest;
    const char *template; /* its text, if that has placeholders to fill */
};

/* The sources come first. A directory's entries are together, and somewhere after it. */
struct tree {
    struct tree_entry *entries;
    size_t count;
    size_t capacity;
    size_t source_count;
    size_t file_count;
    uint64_t bytes;
    bool is_faulty; /* for its owner to set: it could not be listed or read in full */
};

/*
 * Follows a symbolic link only if it is one of `sources`. Refuses what is missing, unreadable or
 * neither of the three kinds. Clear the tree after a failure too.
 */
bool tree_list(struct tree *tree, const struct strlist *sources, struct error *err);
void tree_clear(struct tree *tree);

/* Differs once anything has been added, removed, renamed or written to. */
void tree_fingerprint(const struct tree *tree, struct digest *digest);

/* Fails if the open file is no longer as it was listed. */
bool entry_check(const struct tree_entry *entry, int fd, struct error *err);

#endif
