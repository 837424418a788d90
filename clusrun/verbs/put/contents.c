#include "clusrun/verbs/put/contents.h"

#include "clusrun/verbs/put/fill.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGEST_TEMPLATE = 16 << 20,
    SAMPLE_SIZE = 8192 /* of a file's start: a NUL there spares reading the rest */
};

struct content {
    struct digest digest;
    char *template;
};

static int open_entry(const struct tree_entry *entry, struct error *err)
{
    int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        error_system(err, errno, "cannot read %s", entry->path);
    return fd;
}

/* It has NULs, so it would pass for binary and be sent with its placeholders unfilled. */
static bool is_utf16_template(const char *sample, size_t size)
{
    return (text_starts_with(sample, "\xff\xfe") || text_starts_with(sample, "\xfe\xff")) &&
           memmem(sample, size, "{\0{", 3);
}

static bool read_template(const struct tree_entry *entry, int fd, struct content *content,
                          struct table *names, struct error *err)
{
    char sample[SAMPLE_SIZE + 1] = {0};
    ssize_t size = pread(fd, sample, SAMPLE_SIZE, 0);
    if (size < 0)
        return error_system(err, errno, "cannot read %s", entry->path);
    if (is_utf16_template(sample, (size_t)size))
        return error_set(err, "cannot render %s: it is in UTF-16; save it as UTF-8", entry->path);
    if (strlen(sample) < (size_t)size)
        return true;
    if (entry->size > LARGEST_TEMPLATE)
        return error_set(err, "cannot render %s: it is text of more than %d MiB; put it apart",
                         entry->path, LARGEST_TEMPLATE >> 20);
    struct buffer text = {0};
    bool ok = file_read_descriptor(fd, entry->path, LARGEST_TEMPLATE, &text, err);
    if (ok && strlen(buffer_text(&text)) == text.size &&
        fill_find(FILL_TEXT, buffer_text(&text), entry->path, names))
        content->template = buffer_take(&text);
    buffer_free(&text);
    return ok;
}

static bool read_content(const struct tree_entry *entry, const struct put_settings *settings,
                         struct content *content, struct table *names, struct error *err)
{
    int fd = open_entry(entry, err);
    if (fd < 0)
        return false;
    bool ok = (!settings->renders || read_template(entry, fd, content, names, err)) &&
              (!settings->compares || digest_file(fd, entry->path, &content->digest, err)) &&
              entry_check(entry, fd, err);
    close(fd);
    return ok;
}

bool contents_read(struct table *contents, struct tree *tree, const struct put_settings *settings,
                   struct table *names, struct error *err)
{
    for (size_t i = 0; (settings->compares || settings->renders) && i < tree->count; i++) {
        struct tree_entry *entry = &tree->entries[i];
        if (!S_ISREG(entry->mode))
            continue;
        size_t known = table_count(contents);
        struct content *content =
            table_ensure(contents, entry->path, strlen(entry->path), sizeof *content);
        if (table_count(contents) > known && !read_content(entry, settings, content, names, err))
            return false;
        entry->digest = settings->compares ? &content->digest : NULL;
        entry->template = content->template;
    }
    return true;
}

static void free_content(void *self)
{
    struct content *content = self;
    free(content->template);
    free(content);
}

void contents_free(struct table *contents)
{
    table_free(contents, free_content);
}

struct digest entry_digest(const struct tree_entry *entry, const struct node *node)
{
    struct digest digest = *entry->digest;
    if (entry->template) {
        struct buffer text = {0};
        fill_add(&text, FILL_TEXT, entry->template, node);
        digest_bytes(buffer_text(&text), text.size, &digest);
        buffer_free(&text);
    }
    return digest;
}

bool entry_read(const struct tree_entry *entry, const struct node *node, struct buffer *out,
                struct error *err)
{
    if (entry->template) {
        fill_add(out, FILL_TEXT, entry->template, node);
        return true;
    }
    int fd = open_entry(entry, err);
    if (fd < 0)
        return false;
    bool ok = entry_check(entry, fd, err) &&
              file_read_descriptor(fd, entry->path, entry->size, out, err) &&
              entry_check(entry, fd, err);
    close(fd);
    return ok;
}
