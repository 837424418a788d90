#include "clusrun/verbs/put/pack.h"

#include "clusrun/verbs/put/fill.h"
#include "common/alloc.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TAR_BLOCK = 512
};

struct pack {
    struct layout layout;
    struct archive *archive;
    struct archive_entry *header;
    struct buffer path;
    struct buffer *out; /* during a call that appends */
    size_t next;
    int fd; /* of the entry before `next`, while it is being read */
    uint64_t left;
    uint64_t progress;
};

static la_ssize_t collect(struct archive *archive, void *self, const void *data, size_t size)
{
    (void)archive;
    struct pack *pack = self;
    if (!pack->out)
        return -1;
    buffer_add(pack->out, data, size);
    return (la_ssize_t)size;
}

struct pack *pack_new(const struct layout *layout)
{
    struct pack *pack = alloc_zeroed(1, sizeof *pack);
    *pack = (struct pack){.layout = layout_copy(layout),
                          .archive = archive_write_new(),
                          .header = archive_entry_new(),
                          .fd = -1};
    /* Every tar reads GNU's format, and its names are bytes, of any length and no character set. */
    MUST(!pack->archive || !pack->header || archive_write_set_format_gnutar(pack->archive) ||
         archive_write_set_bytes_per_block(pack->archive, 0) ||
         archive_write_open(pack->archive, pack, NULL, collect, NULL));
    return pack;
}

void pack_free(void *self)
{
    struct pack *pack = self;
    if (pack->fd >= 0)
        close(pack->fd);
    (void)archive_write_free(pack->archive);
    archive_entry_free(pack->header);
    buffer_free(&pack->path);
    layout_clear(&pack->layout);
    free(pack);
}

/* With a stage outside the target, tar runs in the root directory. */
static void set_name(struct pack *pack, struct archive_entry *header)
{
    const char *path = pack->path.data;
    const char *target = pack->layout.target;
    char *name = !target        ? alloc_text(path)
                 : *path == '/' ? alloc_format(".%s", path)
                                : alloc_format(".%s%s", target, path + 1);
    archive_entry_copy_pathname(header, name);
    free(name);
}

static bool write_header(struct pack *pack, const struct tree_entry *entry, mode_t mode,
                         struct error *err)
{
    struct archive_entry *header = archive_entry_clear(pack->header);
    set_name(pack, header);
    archive_entry_set_mode(header, mode);
    archive_entry_set_mtime(header, entry->modified.tv_sec, 0);
    archive_entry_set_size(header, (la_int64_t)entry->size);
    if (entry->link)
        archive_entry_copy_symlink(header, entry->link);
    buffer_truncate(&pack->path, 0);
    return archive_write_header(pack->archive, header) == ARCHIVE_OK ||
           error_set(err, "cannot pack %s: %s", entry->path, archive_error_string(pack->archive));
}

/* The progress counts the template's size, as the total does. */
static bool write_rendered(struct pack *pack, struct tree_entry entry, mode_t mode,
                           struct error *err)
{
    struct buffer text = {0};
    fill_add(&text, FILL_TEXT, entry.template, pack->layout.node);
    pack->progress += entry.size;
    entry.size = text.size;
    bool ok = write_header(pack, &entry, mode, err);
    MUST(ok && text.size &&
         archive_write_data(pack->archive, text.data, text.size) != (la_ssize_t)text.size);
    buffer_free(&text);
    return ok;
}

static bool begin_entry(struct pack *pack, struct error *err)
{
    size_t index = pack->next++;
    const struct tree_entry *entry = &pack->layout.tree->entries[index];
    if (layout_is_present(&pack->layout, index))
        return true;
    if (S_ISREG(entry->mode) && !entry->template) {
        pack->fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (pack->fd < 0)
            return error_system(err, errno, "cannot read %s", entry->path);
        pack->left = entry->size;
    }
    layout_add_staged(&pack->layout, index, &pack->path);
    /* Directories and replacing files get their true modes last, as those may forbid writing. */
    mode_t mode = entry->mode | (S_ISDIR(entry->mode) ? S_IRWXU : 0);
    if (layout_has(&pack->layout, index, LAYOUT_HEIR))
        mode = S_IFREG | S_IRUSR | S_IWUSR;
    return entry->template ? write_rendered(pack, *entry, mode, err)
                           : write_header(pack, entry, mode, err);
}

static bool copy_data(struct pack *pack, size_t room, struct error *err)
{
    const struct tree_entry *entry = &pack->layout.tree->entries[pack->next - 1];
    char data[64 * 1024];
    ssize_t got = read(pack->fd, data, room < sizeof data ? room : sizeof data);
    if (got < 0)
        return error_system(err, errno, "cannot read %s", entry->path);
    if (got && (uint64_t)got <= pack->left) {
        pack->left -= (uint64_t)got;
        pack->progress += (uint64_t)got;
        MUST(archive_write_data(pack->archive, data, (size_t)got) != got);
        return true;
    }
    bool ok = entry_check(entry, pack->fd, err) &&
              ((!got && !pack->left) ||
               error_set(err, "%s does not hold as many bytes as its size says", entry->path));
    close(pack->fd);
    pack->fd = -1;
    return ok;
}

bool pack_read(void *self, uint64_t offset, size_t size, struct buffer *out, struct error *err)
{
    struct pack *pack = self;
    (void)offset; /* it is read in order */
    size_t count = pack->layout.tree->count;
    bool ok = true;
    pack->out = out;
    while (ok && out->size < size && (pack->next < count || pack->fd >= 0)) {
        if (pack->fd >= 0)
            ok = copy_data(pack, size - out->size, err);
        else
            ok = begin_entry(pack, err);
    }
    pack->out = NULL;
    return ok;
}

void pack_begin_seal(struct pack *pack, struct buffer *out)
{
    const struct tree_entry seal = {.path = pack->layout.stage, .size = TAR_BLOCK};
    struct error err;
    pack->out = out;
    (void)layout_add_seal(&pack->layout, &pack->path);
    MUST(!write_header(pack, &seal, S_IFREG | S_IRUSR | S_IWUSR, &err));
    pack->out = NULL;
}

/* An archive ends with two blocks of zeros. */
void pack_end_seal(const struct cksum *sum, struct buffer *out)
{
    char blocks[3 * TAR_BLOCK] = {0};
    cksum_make_trailer(sum, blocks, TAR_BLOCK, sizeof blocks - TAR_BLOCK);
    buffer_add(out, blocks, sizeof blocks);
}

uint64_t pack_progress(const struct pack *pack)
{
    return pack->progress;
}
