#include "clusrun/verbs/get/unpack.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/verbs/get/notes.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * libarchive pulls its input and cannot wait for more. So it is called only when more has arrived
 * than the longest header takes, or when all has.
 */
enum {
    BLOCK_SIZE = 32 * 1024,
    LOOKAHEAD = 2 * BLOCK_SIZE,
    LONGEST_RECORD = 8192
};

struct unpack {
    const struct get_plan *plan;
    size_t rank;
    char *stage;
    struct landing *landing;
    struct notes *notes;
    struct table *sources; /* by name: a bool, whether something of it has come or was equal */
    struct unpack_status status;

    struct buffer input;
    bool has_all;
    struct archive *archive;      /* NULL between those of two sources */
    la_int64_t position;          /* of the input's first byte in the archive */
    size_t supplied;              /* bytes of `input`; libarchive reads past an archive's end */
    char block[BLOCK_SIZE];       /* libarchive uses it until it asks for the next */
    struct archive_entry *header; /* of the file that is being written, or NULL */
    int fd;
    la_int64_t written;
};

struct unpack *unpack_new(const struct get_plan *plan, size_t rank, const char *stage)
{
    struct unpack *unpack = alloc_zeroed(1, sizeof *unpack);
    unpack->plan = plan;
    unpack->rank = rank;
    unpack->sources = table_new();
    unpack->stage = alloc_text(stage);
    return unpack;
}

void unpack_free(struct unpack *unpack)
{
    if (unpack->header)
        close(unpack->fd);
    (void)archive_read_free(unpack->archive);
    table_free(unpack->sources, free);
    notes_free(unpack->notes);
    landing_close(unpack->landing);
    buffer_free(&unpack->input);
    free(unpack->stage);
    free(unpack);
}

/* Appends the next part of `*path` that is not a dot, and returns whether there was one. */
static bool take_part(struct buffer *name, const char **path)
{
    while (**path == '/' || text_starts_with(*path, "./") || strcmp(*path, ".") == 0)
        ++*path;
    size_t length = strcspn(*path, "/");
    if (length && name->size)
        buffer_add_byte(name, '/');
    buffer_add(name, *path, length);
    *path += length;
    return length > 0;
}

static bool add_source(struct unpack *unpack, const char *path, struct error *err)
{
    struct buffer name = {0};
    while (take_part(&name, &path))
        continue;
    if (!name.size)
        buffer_add_byte(&name, '.');
    bool ok = !table_get(unpack->sources, name.data, name.size) ||
              error_set(err, "two of the sources are named %s", name.data);
    (void)table_ensure(unpack->sources, name.data, name.size, sizeof(bool));
    buffer_free(&name);
    return ok;
}

/* The value of the outermost source that `path` is, or is in. Otherwise NULL. */
static bool *find_source(const struct unpack *unpack, const char *path)
{
    struct buffer name = {0};
    bool *has_come = NULL;
    while (!has_come && take_part(&name, &path))
        has_come = table_get(unpack->sources, name.data, name.size);
    buffer_free(&name);
    return has_come ? has_come : table_get(unpack->sources, ".", 1); /* DIR/. may hold any name */
}

/* Notes the arrival of the source that `path` is in, and returns whether there is one. */
static bool note_source(struct unpack *unpack, const char *path)
{
    bool *has_come = find_source(unpack, path);
    if (has_come)
        *has_come = unpack->status.has_any = true;
    return has_come != NULL;
}

static bool check_apart(const struct unpack *unpack, struct error *err)
{
    for (size_t i = 0; i < table_count(unpack->sources); i++)
        if (find_source(unpack, table_key_at(unpack->sources, i)) !=
            table_value_at(unpack->sources, i))
            return error_set(err, "%s is inside another source", table_key_at(unpack->sources, i));
    return true;
}

static bool check_sources(const struct unpack *unpack, struct error *err)
{
    for (size_t i = 0; i < table_count(unpack->sources); i++)
        if (!*(bool *)table_value_at(unpack->sources, i))
            return error_set(err, "the node's tar did not send %s",
                             table_key_at(unpack->sources, i));
    return true;
}

static bool take_record(struct unpack *unpack, const char *record, struct buffer *reply,
                        struct error *err)
{
    size_t replied = reply->size;
    if (!*record) {
        unpack->status.has_records = true;
        return check_apart(unpack, err);
    }
    if (text_starts_with(record, "n "))
        return add_source(unpack, record + 2, err);
    if (text_starts_with(record, "k ")) {
        unpack->status.expected_bytes += strtoumax(record + 2, NULL, 10) * 1024;
    } else if (!notes_add_record(unpack->notes, record, reply, err)) {
        return false;
    } else if (reply->size > replied) {
        unpack->status.skipped_files++;
        (void)note_source(unpack, record + 2 + DIGEST_LENGTH + 2);
    }
    return true;
}

static bool read_records(struct unpack *unpack, struct buffer *reply, struct error *err)
{
    struct buffer *input = &unpack->input;
    while (!unpack->status.has_records && input->size) {
        size_t length = strlen(input->data);
        if (length > LONGEST_RECORD)
            return error_set(err,
                             "the node's list of its files cannot be read; " DIALOGUE_NOISE_HINT);
        if (length == input->size)
            break;
        if (!take_record(unpack, input->data, reply, err))
            return false;
        buffer_consume(input, length + 1);
    }
    return true;
}

static la_ssize_t supply(struct archive *archive, void *self, const void **block)
{
    struct unpack *unpack = self;
    size_t size = unpack->input.size - unpack->supplied;
    size = size < BLOCK_SIZE ? size : BLOCK_SIZE;
    if (!size && !unpack->has_all) {
        archive_set_error(archive, EINVAL, "a header is too long");
        return -1;
    }
    memcpy(unpack->block, buffer_text(&unpack->input) + unpack->supplied, size);
    unpack->supplied += size;
    *block = unpack->block;
    return (la_ssize_t)size;
}

static bool blame_archive(struct unpack *unpack, struct error *err)
{
    const char *why = archive_error_string(unpack->archive);
    return error_set(err, "the node sent a damaged archive: %s; " DIALOGUE_NOISE_HINT,
                     why ? why : "it cannot be read");
}

/* The archive of a skipped source is all zeros, and any number of those may come in a row. */
static bool open_archive(struct unpack *unpack, struct error *err)
{
    size_t padding = 0;
    while (padding < unpack->input.size && !unpack->input.data[padding])
        padding++;
    buffer_consume(&unpack->input, padding);
    if (padding)
        return true;
    struct archive *archive = unpack->archive = archive_read_new();
    MUST(!archive || archive_read_support_format_tar(archive));
    return archive_read_open(archive, unpack, NULL, supply, NULL) == ARCHIVE_OK ||
           blame_archive(unpack, err);
}

static void drop_used_input(struct unpack *unpack)
{
    size_t used = (size_t)(archive_filter_bytes(unpack->archive, 0) - unpack->position);
    buffer_consume(&unpack->input, used);
    unpack->supplied -= used;
    unpack->position += (la_int64_t)used;
}

static void close_archive(struct unpack *unpack)
{
    (void)archive_read_free(unpack->archive);
    unpack->archive = NULL;
    unpack->position = 0;
    unpack->supplied = 0;
}

static bool store_entry(struct unpack *unpack, struct archive_entry *header, struct error *err)
{
    struct landing *landing = unpack->landing;
    const char *name = archive_entry_pathname(header);
    const char *original = archive_entry_hardlink(header);
    const char *target = archive_entry_symlink(header);
    mode_t mode = archive_entry_mode(header);
    if (!name || (S_ISLNK(mode) && !target))
        return blame_archive(unpack, err);
    if (strstr(name, unpack->stage))
        return error_set(err, "%s is inside the source, on a file system that the node shares",
                         unpack->plan->directory);
    if (!note_source(unpack, name))
        return error_set(err, "the node's tar sent %s, which was not asked for", name);
    if (original)
        return landing_add_hard_link(landing, name, original, err);
    if (S_ISLNK(mode))
        return landing_add_symlink(landing, name, target, err);
    if (S_ISDIR(mode))
        return landing_add_directory(landing, name, err) &&
               notes_add_directory(unpack->notes, name, mode, archive_entry_mtime(header), err);
    if (!S_ISREG(mode)) {
        unpack->status.special_files++;
        return true;
    }
    unpack->status.files++;
    unpack->written = 0;
    unpack->fd = landing_add_file(landing, name, err);
    unpack->header = unpack->fd >= 0 ? header : NULL;
    return unpack->header != NULL;
}

/* libarchive warns of a name that is not in the locale's character set, but keeps its bytes. */
static bool read_header(struct unpack *unpack, struct error *err)
{
    struct archive_entry *header = NULL;
    int status = archive_read_next_header(unpack->archive, &header);
    drop_used_input(unpack);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        return store_entry(unpack, header, err);
    if (status != ARCHIVE_EOF)
        return blame_archive(unpack, err);
    close_archive(unpack);
    return true;
}

static bool end_file(struct unpack *unpack, const char *name, struct error *err)
{
    struct archive_entry *header = unpack->header;
    struct timespec modified = {archive_entry_mtime(header), archive_entry_mtime_nsec(header)};
    bool ok = (unpack->written == archive_entry_size(header) || blame_archive(unpack, err)) &&
              notes_set_attributes(unpack->fd, archive_entry_mode(header), modified, name, err);
    unpack->header = NULL;
    /* On NFS a full disk or quota may show only now. */
    if (close(unpack->fd) != 0 && ok)
        return error_system(err, errno, "cannot write %s", name);
    return ok;
}

static bool read_data(struct unpack *unpack, struct error *err)
{
    const char *name = basename(archive_entry_pathname(unpack->header));
    const void *data = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    int status = archive_read_data_block(unpack->archive, &data, &size, &offset);
    drop_used_input(unpack);
    if (status == ARCHIVE_EOF)
        return end_file(unpack, name, err);
    if (status != ARCHIVE_OK || offset != unpack->written)
        return blame_archive(unpack, err);
    unpack->written += (la_int64_t)size;
    unpack->status.stored_bytes += size;
    return file_write(unpack->fd, data, size, name, err);
}

static bool can_go_on(const struct unpack *unpack)
{
    return unpack->has_all ? unpack->archive || unpack->input.size
                           : unpack->input.size - unpack->supplied >= LOOKAHEAD;
}

static bool read_archive(struct unpack *unpack, struct error *err)
{
    bool ok = true;
    while (ok && can_go_on(unpack)) {
        if (!unpack->archive)
            ok = open_archive(unpack, err);
        else
            ok = unpack->header ? read_data(unpack, err) : read_header(unpack, err);
    }
    return ok;
}

bool unpack_feed(struct unpack *unpack, const char *data, size_t size, struct buffer *reply,
                 struct error *err)
{
    const struct get_plan *plan = unpack->plan;
    if (!unpack->landing) {
        const char *node = plan->node_folders.items[unpack->rank];
        unpack->landing =
            landing_open(plan->directory, node, plan->appends_node, unpack->stage, err);
        if (!unpack->landing)
            return false;
        unpack->notes = notes_new(unpack->landing);
    }
    buffer_add(&unpack->input, data, size);
    return read_records(unpack, reply, err) &&
           (!unpack->status.has_records || read_archive(unpack, err));
}

bool unpack_finish(struct unpack *unpack, bool is_complete, struct error *err)
{
    if (!unpack->status.has_records)
        return error_set(err, "the node sent no files");
    unpack->has_all = true;
    const struct get_plan *plan = unpack->plan;
    if (!read_archive(unpack, err) ||
        (is_complete && !plan->newer_than && !check_sources(unpack, err)) ||
        (plan->checksum && !notes_verify(unpack->notes, unpack->status.files, is_complete, err)))
        return false;
    /* A node that has nothing new gets no directory. */
    return (plan->newer_than && !unpack->status.has_any) ||
           (landing_commit(unpack->landing, err) && notes_finish_directories(unpack->notes, err));
}

struct unpack_status unpack_status(const struct unpack *unpack)
{
    return unpack->status;
}
