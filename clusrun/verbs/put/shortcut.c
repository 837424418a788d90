#include "clusrun/verbs/put/shortcut.h"

#include "clusrun/verbs/put/contents.h"
#include "common/quote.h"

#include <inttypes.h>

enum {
    MOST_ENTRIES = 2000,
    MOST_BYTES = 8 << 20 /* a node that differs reads its files twice */
};

/* The words for stat and sha256sum, and what they must print. */
struct shortcut {
    struct buffer paths;
    struct buffer facts;
    struct buffer files;
    struct buffer sums;
};

/* In a sticky directory an equal file may be another user's, which the survey must look into. */
static bool add_entry(struct shortcut *shortcut, const struct layout *layout, size_t index)
{
    const struct tree_entry *entry = &layout->tree->entries[index];
    struct buffer path = {0};
    layout_add_final(layout, index, &path);
    quote_argument(&shortcut->paths, path.data);
    buffer_format(&shortcut->facts, "%x %jd%s\n", entry->mode, (intmax_t)entry->modified.tv_sec,
                  layout->settings->owner ? " $uid:$gid" : "");
    if (entry->digest) {
        struct digest digest = entry_digest(entry, layout->node);
        quote_argument(&shortcut->files, path.data);
        buffer_format(&shortcut->sums, "%s  %s\n", digest.text, path.data);
    }
    bool suits = !entry->link && !(entry->mode & S_ISVTX) && digest_shows_name(path.data);
    buffer_free(&path);
    return suits && shortcut->paths.size < LAYOUT_PIECE_SIZE;
}

void shortcut_add(struct buffer *piece, const struct layout *layout)
{
    const struct tree *tree = layout->tree;
    struct shortcut shortcut = {0};
    bool suits = layout->settings->compares && tree->file_count && tree->count <= MOST_ENTRIES &&
                 tree->bytes <= MOST_BYTES;
    for (size_t index = 0; suits && index < tree->count; index++)
        suits = layout_is_spared(layout, index) || add_entry(&shortcut, layout, index);
    if (suits) {
        buffer_format(piece, "has_facts \"%s\"%s && has_sums", shortcut.facts.data,
                      shortcut.paths.data);
        quote_argument(piece, shortcut.sums.data);
        buffer_format(piece, "%s && say equal && finish\n", shortcut.files.data);
    }
    buffer_free(&shortcut.paths);
    buffer_free(&shortcut.facts);
    buffer_free(&shortcut.files);
    buffer_free(&shortcut.sums);
}
