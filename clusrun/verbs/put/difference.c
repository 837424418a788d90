#include "clusrun/verbs/put/difference.h"

#include "clusrun/sink/hunks.h"
#include "clusrun/verbs/put/contents.h"
#include "clusrun/verbs/put/modes.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

static void add_rights(struct buffer *out, const struct put *put, size_t index, struct found old)
{
    const struct layout *layout = put_layout(put);
    const char *owner = layout->settings->owner;
    if (!old.is_known && !layout->tree->entries[index].link)
        buffer_format(out, ", mode %o", mode_final(layout, index, old));
    else if (old.is_known && mode_changes(layout, index, old))
        buffer_format(out, ", mode %o to %o", old.mode & ALLPERMS, mode_final(layout, index, old));
    if (!old.is_known && owner)
        buffer_format(out, ", owner %s", owner);
    else if (old.has_wrong_owner || old.is_planted)
        buffer_format(out, ", owner %s to %s", put_survey_owner(put_survey(put), old),
                      owner ? owner : "root");
}

struct difference *difference_new(const struct put *put, size_t index)
{
    const struct layout *layout = put_layout(put);
    const struct tree_entry *entry = &layout->tree->entries[index];
    struct found old = put_survey_found(put_survey(put), index);
    bool is_equal = layout_is_present(layout, index);
    bool has_other_rights =
        old.has_wrong_owner || (!entry->link && mode_changes(layout, index, old));
    if (is_equal && (layout_is_spared(layout, index) || !has_other_rights))
        return NULL;

    struct difference *difference = alloc_zeroed(1, sizeof *difference);
    difference->entry = entry;
    difference->node = layout->node;
    difference->old_kind = is_equal ? OLD_EQUAL : OLD_NOTHING;
    /* Whoever planted a file could have made it a hard link to any secret. */
    difference->shows_content = !is_equal && S_ISREG(entry->mode) && !old.is_planted &&
                                !layout->settings->hides_content &&
                                entry->size <= DIFFERENCE_LARGEST_TEXT;
    struct buffer path = {0};
    put_add_path(put, index, &path);
    visible_text(&difference->path, path.data);
    buffer_free(&path);
    add_rights(&difference->rights, put, index, old);
    return difference;
}

void difference_free(void *self)
{
    struct difference *difference = self;
    if (!difference)
        return;
    buffer_free(&difference->path);
    buffer_free(&difference->rights);
    buffer_free(&difference->old);
    buffer_free(&difference->output);
    free(difference);
}

static bool is_binary(const struct buffer *content)
{
    return strlen(buffer_text(content)) < content->size;
}

/* A terminal shows no CR, so the lines that differ would look equal. */
static void add_line_ends(struct buffer *out, const struct buffer *old, const struct buffer *new)
{
    bool old_has_crlf = strstr(buffer_text(old), "\r\n") != NULL;
    bool new_has_crlf = strstr(buffer_text(new), "\r\n") != NULL;
    if (old_has_crlf != new_has_crlf && strchr(buffer_text(old_has_crlf ? new : old), '\n'))
        buffer_format(out, ", line ends %s", old_has_crlf ? "CRLF to LF" : "LF to CRLF");
}

static void collect(void *out, const char *data, size_t size)
{
    buffer_add(out, data, size);
}

static bool add_hunks(struct buffer *out, const struct buffer *old, const struct buffer *new,
                      struct error *err)
{
    struct spool_file *file = spool_file_new();
    struct archive *archive = archive_new(file);
    const struct buffer *contents[] = {old, new};
    const struct text *texts[] = {NULL, NULL};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(contents); i++) {
        struct spool spool = {0};
        ok = spool_add(file, &spool, buffer_text(contents[i]), contents[i]->size, err) &&
             archive_keep(archive, &spool, &texts[i], err);
        spool_clear(file, &spool);
    }
    ok = ok && hunks_write((struct hunk_writer){.take = collect, .context = out}, texts[0],
                           texts[1], err);
    archive_free(archive);
    spool_file_free(file);
    return ok;
}

/* `obstacle` says why no lines follow, or is empty. */
static void add_heading(struct difference *difference, const char *obstacle)
{
    struct buffer *out = &difference->output;
    const struct tree_entry *entry = difference->entry;
    const char *rights = buffer_text(&difference->rights);
    buffer_format(out, "%s: ", difference->path.data);
    if (difference->old_kind == OLD_EQUAL) {
        rights += strlen(", ");
    } else if (difference->old_kind == OLD_UNREADABLE) {
        buffer_add_text(out, "cannot be read");
    } else if (entry->link) {
        buffer_add_text(out, "new link to ");
        visible_text(out, entry->link);
    } else if (difference->old_kind == OLD_FILE) {
        buffer_format(out, "%scontent differs", obstacle);
    } else {
        buffer_format(out, "new %s%s", obstacle, S_ISDIR(entry->mode) ? "directory" : "file");
    }
    if (difference->old_kind == OLD_LINK) {
        buffer_add_text(out, " in place of a link to ");
        visible_text(out, buffer_text(&difference->old));
    } else if (difference->old_kind == OLD_FILE && entry->link) {
        buffer_add_text(out, " in place of a file");
    }
    visible_text(out, rights);
    buffer_add_byte(out, '\n');
}

void difference_write(void *self)
{
    struct difference *difference = self;
    const struct buffer nothing = {0};
    const struct buffer *old = difference->old_kind == OLD_FILE ? &difference->old : &nothing;
    struct buffer new = {0};
    bool shows = difference->shows_content && difference->old_kind != OLD_UNREADABLE &&
                 entry_read(difference->entry, difference->node, &new, &difference->err);
    bool is_large =
        difference->entry->size > DIFFERENCE_LARGEST_TEXT || old->size > DIFFERENCE_LARGEST_TEXT;
    const char *obstacle = is_large ? "large " : is_binary(old) || is_binary(&new) ? "binary " : "";
    if (shows && !*obstacle)
        add_line_ends(&difference->rights, old, &new);
    add_heading(difference, obstacle);
    if (shows && !*obstacle && old->size + new.size) {
        buffer_format(&difference->output, "--- %s\n+++ %s\n",
                      old == &nothing ? "/dev/null" : difference->path.data, difference->path.data);
        (void)add_hunks(&difference->output, old, &new, &difference->err);
    }
    buffer_free(&new);
}
