#include "clusrun/verbs/put/layout.h"

#include "common/alloc.h"
#include "common/quote.h"

#include <stdlib.h>
#include <string.h>

struct layout layout_new(const struct tree *tree, const struct put_settings *settings,
                         const struct node *node, const char *stage)
{
    struct layout layout = {.tree = tree,
                            .settings = settings,
                            .node = node,
                            .stage = alloc_text(stage),
                            .flags = alloc_zeroed(tree->count + 1, 1)};
    layout_set(&layout, NO_PARENT, LAYOUT_PRESENT);
    return layout;
}

struct layout layout_copy(const struct layout *layout)
{
    struct layout copy = *layout;
    copy.flags = (unsigned char *)alloc_bytes(layout->flags, layout->tree->count + 1);
    copy.stage = alloc_text(layout->stage);
    copy.new_name = alloc_text(layout->new_name);
    copy.scratch = alloc_text(layout->scratch);
    copy.target = alloc_text(layout->target);
    return copy;
}

void layout_clear(struct layout *layout)
{
    free(layout->stage);
    free(layout->flags);
    free(layout->new_name);
    free(layout->scratch);
    free(layout->target);
    *layout = (struct layout){0};
}

void layout_set(struct layout *layout, size_t index, enum layout_flag flag)
{
    layout->flags[index == NO_PARENT ? layout->tree->count : index] |= (unsigned char)flag;
}

void layout_unset(struct layout *layout, size_t index, enum layout_flag flag)
{
    layout->flags[index == NO_PARENT ? layout->tree->count : index] &= (unsigned char)~flag;
}

bool layout_has(const struct layout *layout, size_t index, enum layout_flag flag)
{
    return layout->flags[index == NO_PARENT ? layout->tree->count : index] & flag;
}

bool layout_is_present(const struct layout *layout, size_t index)
{
    return layout_has(layout, index, LAYOUT_PRESENT);
}

bool layout_is_spared(const struct layout *layout, size_t index)
{
    return index == NO_PARENT || (index == 0 && layout->spares_target);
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
    if (layout_has(layout, directory, LAYOUT_CLOSED))
        buffer_add_text(out, layout->scratch);
    else
        layout_add_final(layout, directory, out);
    add_name(out, layout->stage);
    /* Two directories here may be one on the node, as /bin and /usr/bin are. */
    buffer_format(out, "-%zu", directory == NO_PARENT ? layout->tree->count : directory);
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
            /* Else a tool's "NAME: error" would look like the dialogue's mark. */
            buffer_add_text(out, ".end");
            return true;
        }
    }
    return false;
}

void layout_add_word(struct buffer *out, const struct layout *layout, size_t index)
{
    struct buffer path = {0};
    layout_add_final(layout, index, &path);
    quote_argument(out, path.data);
    buffer_free(&path);
}

void layout_add_command(struct buffer *out, const char *command, struct buffer *words)
{
    if (words->size)
        buffer_format(out, "%s%s\n", command, words->data);
    buffer_free(words);
}
