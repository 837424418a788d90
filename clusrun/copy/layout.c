#include "clusrun/copy/layout.h"

#include "common/alloc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct layout layout_new(const struct tree *tree, const char *stage)
{
    return (struct layout){
        .tree = tree, .stage = stage, .present = alloc_zeroed(tree->count / CHAR_BIT + 1, 1)};
}

void layout_clear(struct layout *layout)
{
    free(layout->present);
    layout->present = NULL;
}

void layout_set_present(struct layout *layout, size_t index)
{
    layout->present[index / CHAR_BIT] |= (unsigned char)(1U << index % CHAR_BIT);
}

bool layout_is_present(const struct layout *layout, size_t index)
{
    return index == NO_PARENT || layout->present[index / CHAR_BIT] >> index % CHAR_BIT & 1;
}

const char *layout_name(const struct layout *layout, size_t index)
{
    return index == 0 && layout->new_name ? layout->new_name : layout->tree->entries[index].name;
}

static void add_name(struct buffer *out, const char *name)
{
    if (strcmp(name, ".") == 0)
        return;
    buffer_add_byte(out, '/');
    buffer_add_text(out, name);
}

void layout_add_final(const struct layout *layout, size_t index, struct buffer *out)
{
    if (index == NO_PARENT) {
        buffer_add_byte(out, '.');
        return;
    }
    layout_add_final(layout, layout->tree->entries[index].parent, out);
    add_name(out, layout_name(layout, index));
}

void layout_add_stage(const struct layout *layout, size_t directory, struct buffer *out)
{
    layout_add_final(layout, directory, out);
    add_name(out, layout->stage);
    /* Two directories here may be one on the node, as /bin and /usr/bin are. */
    if (directory != NO_PARENT)
        buffer_format(out, "-%zu", directory);
}

void layout_add_staged(const struct layout *layout, size_t index, struct buffer *out)
{
    size_t parent = layout->tree->entries[index].parent;
    if (layout_is_present(layout, parent))
        layout_add_stage(layout, parent, out);
    else
        layout_add_staged(layout, parent, out);
    add_name(out, layout_name(layout, index));
}

bool layout_add_seal(const struct layout *layout, struct buffer *out)
{
    for (size_t index = 0; index < layout->tree->count; index++) {
        if (!layout_is_present(layout, index)) {
            layout_add_stage(layout, layout->tree->entries[index].parent, out);
            add_name(out, layout->stage);
            return true;
        }
    }
    return false;
}
