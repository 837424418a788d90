#include "clusrun/verbs/get/notes.h"

#include "clusrun/action/dialogue.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/spool.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A note is a record as in get.h, or one of type `d`, which is like `f` but for a directory. */
enum {
    SUM_START = 2,
    SUM_NAME_START = SUM_START + DIGEST_LENGTH + 2
};

struct notes {
    struct landing *landing;
    struct spool_file *file;
    struct spool spool;
    bool sends_all;
    bool has_skipped;
};

/* One reading of all the notes of one type. */
struct notes_pass {
    struct notes *notes;
    char type;
    bool (*take)(struct notes_pass *pass, const char *note);
    struct buffer rest;
    bool is_complete;
    size_t verified;
    bool ok;
    struct error *err;
};

struct notes *notes_new(struct landing *landing)
{
    struct notes *notes = alloc_zeroed(1, sizeof *notes);
    *notes = (struct notes){.landing = landing, .file = spool_file_new()};
    return notes;
}

void notes_free(struct notes *notes)
{
    if (!notes)
        return;
    spool_clear(notes->file, &notes->spool);
    spool_file_free(notes->file);
    free(notes);
}

/* Closes `fd`. */
static bool has_sum(int fd, const char *record)
{
    struct digest digest;
    struct error ignored;
    bool is_equal = digest_file(fd, "", &digest, &ignored) &&
                    memcmp(digest.text, record + SUM_START, DIGEST_LENGTH) == 0;
    close(fd);
    return is_equal;
}

/* Whether every tar reads the name as itself in a list of patterns. */
static bool can_skip(const char *name)
{
    return *name && !strpbrk(name, "\\\r\n*?[") && !isspace((unsigned char)name[strlen(name) - 1]);
}

bool notes_add_record(struct notes *notes, const char *record, struct buffer *skips,
                      struct error *err)
{
    size_t length = strlen(record);
    if (strcmp(record, "a") == 0) {
        notes->sends_all = true;
        return true;
    }
    if (length <= SUM_START || !(*record == 'f' || (*record == 's' && length > SUM_NAME_START)))
        return error_set(err, "the node's list of its files cannot be read; " DIALOGUE_NOISE_HINT);
    if (*record == 's' && !notes->sends_all && can_skip(record + SUM_NAME_START)) {
        int fd = landing_find(notes->landing, LANDING_KEPT, record + SUM_NAME_START, false);
        if (fd >= 0 && has_sum(fd, record)) {
            buffer_format(skips, "%s\n", record + SUM_NAME_START);
            notes->has_skipped = true;
            return true;
        }
    }
    return spool_add(notes->file, &notes->spool, record, length + 1, err);
}

bool notes_add_directory(struct notes *notes, const char *name, mode_t mode, time_t modified,
                         struct error *err)
{
    char *note = alloc_format("d %o %jd %s", mode, (intmax_t)modified, name);
    bool ok = spool_add(notes->file, &notes->spool, note, strlen(note) + 1, err);
    free(note);
    return ok;
}

static void take_bytes(void *self, const char *data, size_t size)
{
    struct notes_pass *pass = self;
    struct buffer *rest = &pass->rest;
    if (pass->ok)
        buffer_add(rest, data, size);
    while (pass->ok && rest->size && memchr(rest->data, '\0', rest->size)) {
        pass->ok = *rest->data != pass->type || pass->take(pass, rest->data);
        buffer_consume(rest, strlen(rest->data) + 1);
    }
}

static bool read_all(struct notes_pass *pass)
{
    pass->ok = true;
    bool ok = spool_read(pass->notes->file, &pass->notes->spool, take_bytes, pass, pass->err);
    buffer_free(&pass->rest);
    return ok && pass->ok;
}

bool notes_set_attributes(int fd, mode_t mode, struct timespec modified, const char *name,
                          struct error *err)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, modified};
    /* A share or a FAT disk may have no modes, and the file is no less whole for that. */
    return ((fchmod(fd, mode & (ACCESSPERMS | S_ISVTX)) == 0 || errno == EPERM ||
             errno == EOPNOTSUPP) &&
            futimens(fd, times) == 0) ||
           error_system(err, errno, "cannot set the mode and time of %s", name);
}

/* A file that is staged has its attributes from the archive. */
static bool apply_attributes(struct notes_pass *pass, const char *note)
{
    struct landing *landing = pass->notes->landing;
    bool is_directory = *note == 'd';
    char *name = NULL;
    mode_t mode = (mode_t)strtoul(note + 1, &name, 8) | (is_directory ? S_IRUSR | S_IXUSR : 0);
    struct timespec modified = {.tv_sec = (time_t)strtoimax(name, &name, 10)};
    name += *name != '\0';
    int fd = is_directory ? -1 : landing_find(landing, LANDING_STAGED, name, false);
    bool ok = true;
    if (fd < 0 && (fd = landing_find(landing, LANDING_KEPT, name, is_directory)) >= 0)
        ok = notes_set_attributes(fd, mode, modified, name, pass->err);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool check_sum(struct notes_pass *pass, const char *note)
{
    int fd = landing_find(pass->notes->landing, LANDING_STAGED, note + SUM_NAME_START, false);
    pass->verified += fd >= 0;
    if (fd < 0 ? !pass->is_complete : has_sum(fd, note))
        return true;
    return error_set(pass->err, "%s %s: it changed on the node, or was damaged on the way",
                     basename(note + SUM_NAME_START),
                     fd < 0 ? "did not arrive" : "has the wrong checksum");
}

bool notes_verify(struct notes *notes, size_t file_count, bool is_complete, struct error *err)
{
    struct notes_pass pass = {
        .notes = notes, .type = 's', .take = check_sum, .is_complete = is_complete, .err = err};
    if (!read_all(&pass))
        return false;
    if (pass.verified < file_count)
        return error_set(err, "files arrived that have no checksum: they are new on the node");
    pass.type = 'f';
    pass.take = apply_attributes;
    return !is_complete || !notes->has_skipped || read_all(&pass);
}

bool notes_finish_directories(struct notes *notes, struct error *err)
{
    return read_all(
        &(struct notes_pass){.notes = notes, .type = 'd', .take = apply_attributes, .err = err});
}
