/*
 * An open directory that other people may be writing to. Whatever they put there, these functions
 * follow no symlink, open nothing but a regular file with one name, and replace nothing unasked.
 * Each `name` is one path component. Failures keep errno in the error's code.
 */
#ifndef RECORD_FOLDER_H
#define RECORD_FOLDER_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

#include <sys/stat.h>

struct folder;

/* These return NULL on failure. `path` itself is the user's choice, and may lead through links. */
struct folder *folder_open(const char *path, struct error *err);
struct folder *folder_again(const struct folder *folder, struct error *err); /* without its lock */
struct folder *folder_child(const struct folder *parent, const char *name, struct error *err);

/* The same, made if missing with its parent's permissions, so that whoever may use the parent may
 * use it. */
struct folder *folder_make_child(const struct folder *parent, const char *name, struct error *err);

void folder_free(struct folder *folder); /* accepts NULL; releases its lock */

const char *folder_path(const struct folder *folder); /* absolute */

/* Whether only the user (and root) can change what is in it. */
bool folder_is_private(const struct folder *folder);

/* For the files that a resumed run trusts: only their owner may write, whatever the umask. */
mode_t folder_record_mode(const struct folder *folder);

/* Fails with EBUSY while another holds it. The system releases it when the process dies. */
bool folder_lock(struct folder *folder, struct error *err);
bool folder_is_busy(const struct folder *folder);    /* whether another holds the lock */
bool folder_was_locked(const struct folder *folder); /* whether anyone ever tried to take it */

/* The same for any byte of the lock file. The second gives one that another holds, or -1. */
bool folder_lock_byte(struct folder *folder, off_t byte, struct error *err);
off_t folder_locked_byte(const struct folder *folder, off_t first, off_t count);

bool folder_list(const struct folder *folder, struct strlist *names, struct error *err);

/* Whether anything has this name. If so, and `status` is not NULL, it is filled in. */
bool folder_has(const struct folder *folder, const char *name, struct stat *status);

/* NULL for a regular file with one name; else what it is, such as "a symbolic link". */
const char *file_oddity(const struct stat *status);

/* These return a descriptor, or -1. The first fails if the name is taken. */
int folder_create(const struct folder *folder, const char *name, mode_t mode, struct error *err);
int folder_open_file(const struct folder *folder, const char *name, int flags, struct stat *status,
                     struct error *err);

/* Closes `fd`, which is where NFS reports a full quota. */
bool folder_close_file(const struct folder *folder, const char *name, int fd, struct error *err);

bool folder_read(const struct folder *folder, const char *name, size_t limit, struct buffer *out,
                 struct stat *status, struct error *err);

enum publishing {
    PUBLISH_NEW,
    PUBLISH_REPLACING /* synced first, so that a power cut cannot take both versions */
};

/* Writes a file that appears whole or not at all. No other writer may be at work in the folder. */
bool folder_publish(const struct folder *folder, const char *name, const struct buffer *content,
                    enum publishing how, struct error *err);

/* Fails with EEXIST if the new name is taken. */
bool folder_move(const struct folder *from, const char *name, const struct folder *to,
                 const char *new_name, struct error *err);

bool folder_remove(const struct folder *folder, const char *name); /* a file or empty directory */

#endif
