#include "clusrun/verbs/put/words.h"

#include "common/quote.h"

void words_add_final(struct buffer *out, const struct layout *layout, size_t index)
{
    struct buffer path = {0};
    layout_add_final(layout, index, &path);
    quote_argument(out, path.data);
    buffer_free(&path);
}

void words_add_command(struct buffer *out, const char *command, struct buffer *words)
{
    if (words->size)
        buffer_format(out, "%s%s\n", command, words->data);
    buffer_free(words);
}
