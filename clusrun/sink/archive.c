#include "clusrun/sink/archive.h"

#include "common/alloc.h"
#include "common/table.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

/* Each spool costs a block of memory, so outputs are copied into one, unless they are very large.
 */
enum {
    LARGEST_COPIED = 1024 * SPOOL_BLOCK
};

struct archive_entry {
    struct text text;
    struct spool own;
};

struct archive {
    struct spool_file *file;
    struct spool shared;
    struct table *entries; /* by key */
    EVP_MD_CTX *digest;
    char last_byte; /* of what was digested */
};

struct archive_key {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    bool is_cut;
};

struct archive *archive_new(struct spool_file *file)
{
    struct archive *archive = alloc_zeroed(1, sizeof *archive);
    archive->file = file;
    archive->entries = table_new();
    archive->digest = EVP_MD_CTX_new();
    MUST(!archive->digest);
    return archive;
}

void archive_free(struct archive *archive)
{
    for (size_t i = 0; i < table_count(archive->entries); i++) {
        struct archive_entry *entry = table_value_at(archive->entries, i);
        spool_clear(archive->file, &entry->own);
    }
    table_free(archive->entries, free);
    spool_clear(archive->file, &archive->shared);
    EVP_MD_CTX_free(archive->digest);
    free(archive);
}

static void add_to_digest(void *self, const char *data, size_t size)
{
    struct archive *archive = self;
    MUST(!EVP_DigestUpdate(archive->digest, data, size));
    archive->last_byte = data[size - 1];
}

static void add_to_shared(void *self, const char *data, size_t size)
{
    struct archive *archive = self;
    struct error unused; /* a failure marks the spool as cut, which the caller sees */
    (void)spool_add(archive->file, &archive->shared, data, size, &unused);
}

static bool copy_to_shared(struct archive *archive, const struct spool *output)
{
    struct error unused; /* after a failure the output keeps its own spool */
    return output->size <= LARGEST_COPIED &&
           spool_read(archive->file, output, add_to_shared, archive, &unused) &&
           !archive->shared.cut;
}

static struct archive_entry *new_entry(struct archive *archive, struct spool *output, bool is_cut)
{
    struct archive_entry *entry = alloc_zeroed(1, sizeof *entry);
    entry->text = (struct text){.size = output->size,
                                .lacks_newline = archive->last_byte != '\n',
                                .is_cut = is_cut,
                                .file = archive->file,
                                .spool = &archive->shared,
                                .offset = archive->shared.size};
    if (!copy_to_shared(archive, output)) {
        entry->own = *output;
        *output = (struct spool){0};
        entry->text.spool = &entry->own;
        entry->text.offset = 0;
    }
    return entry;
}

bool archive_keep(struct archive *archive, struct spool *output, const struct text **text,
                  struct error *err)
{
    archive->last_byte = '\n';
    MUST(!EVP_DigestInit_ex(archive->digest, EVP_sha256(), NULL));
    bool ok = spool_read(archive->file, output, add_to_digest, archive, err);
    struct archive_key key = {.is_cut = output->cut || !ok};
    MUST(!EVP_DigestFinal_ex(archive->digest, key.digest, NULL));

    void **entry = table_slot(archive->entries, &key, sizeof key);
    if (!*entry)
        *entry = new_entry(archive, output, key.is_cut);
    *text = &((const struct archive_entry *)*entry)->text;
    spool_clear(archive->file, output);
    return ok;
}

bool text_copy(const struct text *text, uint64_t from, char *data, size_t size, struct error *err)
{
    return spool_read_at(text->file, text->spool, text->offset + from, data, size, err);
}

bool text_read(const struct text *text, uint64_t from, uint64_t to,
               void (*take)(void *context, const char *data, size_t size), void *context,
               struct error *err)
{
    while (from < to) {
        char piece[SPOOL_BLOCK];
        size_t size = to - from < sizeof piece ? (size_t)(to - from) : sizeof piece;
        if (!text_copy(text, from, piece, size, err))
            return false;
        take(context, piece, size);
        from += size;
    }
    return true;
}
