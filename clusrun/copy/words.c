#include "clusrun/copy/words.h"

#include "common/alloc.h"
#include "common/quote.h"

char *words_remote_path(const char *path)
{
    if (path[0] == '/')
        return alloc_text(path);
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        path += path[1] ? 2 : 1;
    return alloc_format("./%s", path);
}

void words_add(struct buffer *out, const char *text)
{
    buffer_add_byte(out, ' ');
    quote_word(out, text);
}

bool words_add_final(struct buffer *out, const struct layout *layout, size_t index)
{
    struct buffer path = {0};
    layout_add_final(layout, index, &path);
    words_add(out, path.data);
    bool is_shown = digest_shows_name(path.data);
    buffer_free(&path);
    return is_shown;
}

void words_add_command(struct buffer *out, const char *command, struct buffer *words)
{
    if (words->size)
        buffer_format(out, "%s%s\n", command, words->data);
    buffer_free(words);
}
