#include "clusrun/record/names.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/table.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_STEM = 200 /* leaves room for every suffix in a name of 255 bytes */
};

/* `~` is escaped too, so a name that ends in ~RANK is no other node's. */
static void add_escaped(struct buffer *stem, const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at <= ' ' || *at >= '~' || strchr("/\\%\"*?<>|", *at) || (*at == '.' && !stem->size))
            buffer_format(stem, "%%%02X", *at);
        else
            buffer_add_byte(stem, (char)*at);
    }
}

struct strlist names_of_nodes(const struct node *nodes, size_t count)
{
    struct strlist stems = {0};
    struct table *taken = table_new();
    for (size_t rank = 0; rank < count; rank++) {
        struct buffer stem = {0};
        add_escaped(&stem, nodes[rank].name);
        char *lowered = text_lower(alloc_text(buffer_text(&stem)));
        if (!table_add(taken, lowered, stem.size) || stem.size > LONGEST_STEM) {
            buffer_truncate(&stem, LONGEST_STEM);
            buffer_format(&stem, "~%zu", rank);
        }
        free(lowered);
        strlist_adopt(&stems, buffer_take(&stem));
    }
    table_free(taken, NULL);
    return stems;
}

char *names_file(const struct strlist *stems, const struct task *task, enum stream stream)
{
    const char *stem = stems->items[task->rank];
    const char *ending = stream == STREAM_OUT ? "out" : "err";
    return task->has_index ? alloc_format("%s.%" PRIu64 ".%s", stem, task->index, ending)
                           : alloc_format("%s.%s", stem, ending);
}
