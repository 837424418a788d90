/* One function a format, each in its own file, and what they share. Errors give file and line. */
#ifndef HOSTLISTS_READERS_READER_H
#define HOSTLISTS_READERS_READER_H

#include "common/lines.h"
#include "hostlists/inventory_build.h"

enum {
    READER_FILE_LIMIT = 256 << 20,
    READER_INCLUDE_LIMIT = 1000, /* files that one source may include, at any depth */
    READER_INCLUDE_DEPTH = 16
};

#define READER_HOSTFILE_GROUP "--hostfile"

typedef bool reader_fn(struct inventory *inventory, const char *path, struct error *err);

reader_fn read_plain;
reader_fn read_hostfile; /* one plain list, as the group READER_HOSTFILE_GROUP */
reader_fn read_exec;     /* its path is a command */
reader_fn read_genders;
reader_fn read_clustershell;
reader_fn read_ansible;
reader_fn read_slurm; /* asks sinfo when the path is empty */
reader_fn read_torque;
reader_fn read_pbsnodes;
reader_fn read_pssh;
reader_fn read_mpi;
bool read_job(struct inventory *inventory, struct error *err); /* from the environment */

/* A plain list that a command printed. It frees `lines`, which may be NULL after a failure. */
bool read_printed_list(struct inventory *inventory, struct lines *lines, struct error *err);

/* Appends a file to `text`. For a host file, `-` is stdin. */
bool reader_load(struct inventory *inventory, const char *path, struct buffer *text,
                 struct error *err);

typedef bool line_fn(void *context, char *line, struct error *err);

/* Calls `read_line` on each line, and puts the place before its error. The second frees `lines`. */
bool reader_each_line(struct inventory *inventory, const char *path, line_fn *read_line,
                      void *context, struct error *err);
bool reader_each_of(struct inventory *inventory, struct lines *lines, line_fn *read_line,
                    void *context, struct error *err);

enum reader_dialect {
    DIALECT_PLAIN,
    DIALECT_SHELL, /* a backslash keeps the next character */
    DIALECT_SLURM  /* only " quotes, and comments are gone already */
};

/*
 * Adds the words of a line, up to a `#`. Blanks inside quotes, or inside brackets before any `=`,
 * do not end a word, and quotes are dropped. Fails when a quote is left open.
 */
bool reader_split_words(const char *line, enum reader_dialect dialect, struct strlist *words,
                        struct error *err);

/* Removes the blanks on both sides of each `sign`. */
void reader_close_gaps(char *line, char sign);

/* Adds the paths of a folder's files, sorted, without hidden ones, backups and notes. */
bool reader_list_folder(const char *folder, bool with_folders, struct strlist *paths,
                        struct error *err);

/* The files of a folder and of those within it, but for the folders named in `skipped`. */
bool reader_list_tree(const char *folder, const char *const *skipped, struct strlist *paths,
                      struct error *err);
bool reader_is_folder(const char *path);

/* Keeps includes from going round or multiplying. A plain value: start from `{0}`. */
struct includes {
    const char *path; /* of the file being read */
    unsigned depth;
    unsigned count;
};

/* reader_each_line for `name`, which is relative to the file being read. */
bool reader_include(struct inventory *inventory, struct includes *includes, const char *name,
                    line_fn *read_line, void *context, struct error *err);

/* A set of the one node `name`, or NULL when that is no valid name. The caller frees it. */
struct nodeset *reader_one_node(const char *name, struct error *err);

/* For each of `a,b`, adds `nodes` to the group `KIND:a`, which may also be called `a`. */
bool reader_add_kinds(struct inventory *inventory, const char *kind, const char *list,
                      const struct nodeset *nodes, struct error *err);

#endif
