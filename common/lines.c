#include "common/lines.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct lines {
    char *name;
    char *text;
    char *next;
    unsigned number;
};

static struct lines *adopt(const char *name, struct buffer *content, struct error *err)
{
    if (strlen(buffer_text(content)) != content->size) {
        error_set(err, "%s holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8", name);
        buffer_free(content);
        return NULL;
    }
    struct lines *lines = alloc_zeroed(1, sizeof *lines);
    lines->name = alloc_text(name);
    lines->text = lines->next = buffer_take(content);
    return lines;
}

struct lines *lines_open(const char *path, size_t limit, struct error *err)
{
    struct buffer content = {0};
    if (file_read(path, limit, &content, err))
        return adopt(path, &content, err);
    buffer_free(&content);
    return NULL;
}

struct lines *lines_from(const char *name, const void *data, size_t size, struct error *err)
{
    struct buffer content = {0};
    buffer_add(&content, data, size);
    return adopt(name, &content, err);
}

char *lines_next(struct lines *lines)
{
    char *line = lines->next;
    /* On any line, since files that were joined with cat have a mark each. */
    if (text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    lines->next = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
    *end = '\0';
    lines->number++;
    return line;
}

unsigned lines_number(const struct lines *lines)
{
    return lines->number;
}

const char *lines_name(const struct lines *lines)
{
    return lines->name;
}

bool lines_blame(const struct lines *lines, struct error *err)
{
    return error_wrap(err, "%s:%u", lines->name, lines->number);
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    free(lines->name);
    free(lines->text);
    free(lines);
}
