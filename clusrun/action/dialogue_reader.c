#include "clusrun/action/dialogue_reader.h"

#include <string.h>

enum {
    LONGEST_LINE = 16384
};

static void flush_remark(struct dialogue_reader *reader, struct buffer *line)
{
    if (line->size)
        reader->remark(reader->owner, line);
    buffer_truncate(line, 0);
}

static void take_unmarked(struct dialogue_reader *reader, enum stream stream, const char *data,
                          size_t size)
{
    if (size && stream == STREAM_OUT && reader->is_in_data) {
        reader->data(reader->owner, data, size);
        return;
    }
    struct buffer *line = &reader->remarks[stream];
    while (size) {
        const char *newline = memchr(data, '\n', size);
        size_t length = newline ? (size_t)(newline - data) + 1 : size;
        buffer_add(line, data, length);
        data += length;
        size -= length;
        if (newline || line->size >= LONGEST_LINE)
            flush_remark(reader, line);
    }
}

/* Where a mark begins, or the part of one that the text ends in; else `end`. */
static char *find_mark(const char *mark, char *start, char *end)
{
    size_t length = strlen(mark);
    char *found = memmem(start, (size_t)(end - start), mark, length);
    if (found)
        return found;
    found = (size_t)(end - start) < length ? start : end - length + 1;
    while (found < end && memcmp(found, mark, (size_t)(end - found)) != 0)
        found++;
    return found;
}

void dialogue_reader_add(struct dialogue_reader *reader, enum stream stream, const char *data,
                         size_t size)
{
    struct buffer *unread = &reader->unread[stream];
    buffer_add(unread, data, size);
    char *at = unread->data;
    char *end = at + unread->size;
    for (bool goes_on = true; goes_on && at < end;) {
        char *mark = find_mark(reader->mark, at, end);
        char *newline = memchr(mark, '\n', (size_t)(end - mark));
        if (!newline && end - mark > LONGEST_LINE)
            mark = end;
        take_unmarked(reader, stream, at, (size_t)(mark - at));
        at = newline ? newline + 1 : mark;
        if (!newline)
            break;
        *newline = '\0';
        goes_on = reader->line(reader->owner, mark + strlen(reader->mark));
    }
    buffer_consume(unread, (size_t)(at - unread->data));
}

void dialogue_reader_finish(struct dialogue_reader *reader)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const struct buffer *unread = &reader->unread[stream];
        if (stream == STREAM_ERR || !reader->is_in_data)
            take_unmarked(reader, stream, unread->data, unread->size);
        flush_remark(reader, &reader->remarks[stream]);
    }
}

void dialogue_reader_clear(struct dialogue_reader *reader)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        buffer_free(&reader->unread[stream]);
        buffer_free(&reader->remarks[stream]);
    }
}
