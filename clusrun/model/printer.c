#include "clusrun/model/printer.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/terminal.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_SIZE = 65536,
    LONGEST_HELD = 4 * BATCH_SIZE /* a longer line is written in pieces */
};

struct printer {
    int fd;
    char *name;
    struct printer *partner;
    struct buffer held;
    bool is_terminal;
    struct visible visible;
    bool mid_line;
    bool line_begun; /* part of the current line is already written */
    bool failed;
    struct error failure;
};

struct printer *printer_new(int fd, const char *name, bool colors)
{
    struct printer *printer = alloc_zeroed(1, sizeof *printer);
    printer->fd = fd;
    printer->name = alloc_text(name);
    printer->is_terminal = isatty(fd);
    printer->visible.colors = colors;
    return printer;
}

void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    if (printer->is_terminal && printer->line_begun)
        terminal_give();
    buffer_free(&printer->held);
    free(printer->name);
    free(printer);
}

void printer_pair(struct printer *one, struct printer *other)
{
    one->partner = other;
    other->partner = one;
}

bool printer_is_terminal(const struct printer *printer)
{
    return printer->is_terminal;
}

static void write_held(struct printer *printer)
{
    if (!printer->held.size)
        return;
    /* The terminal stays ours until the line is whole. */
    if (printer->is_terminal && !printer->line_begun)
        terminal_take();
    printer->failed =
        printer->failed || !file_write(printer->fd, printer->held.data, printer->held.size,
                                       printer->name, &printer->failure);
    printer->line_begun = printer->mid_line;
    if (printer->is_terminal && !printer->line_begun)
        terminal_give();
    buffer_truncate(&printer->held, 0);
}

static void write_if_due(struct printer *printer)
{
    if (printer->mid_line ? printer->held.size >= LONGEST_HELD
                          : printer->held.size >= BATCH_SIZE || printer->line_begun)
        write_held(printer);
}

static void hold(struct printer *printer, const char *data, size_t size)
{
    if (printer->is_terminal)
        visible_add(&printer->visible, &printer->held, data, size);
    else
        buffer_add(&printer->held, data, size);
}

bool printer_wants_color(const struct printer *printer)
{
    return printer->visible.colors;
}

void printer_add(struct printer *printer, const char *data, size_t size)
{
    if (!size)
        return;
    if (printer->partner)
        write_held(printer->partner);
    hold(printer, data, size);
    printer->mid_line = data[size - 1] != '\n';
    write_if_due(printer);
}

void printer_add_text(struct printer *printer, const char *text)
{
    printer_add(printer, text, strlen(text));
}

void printer_take(void *printer, const char *data, size_t size)
{
    printer_add(printer, data, size);
}

void printer_end_line(struct printer *printer)
{
    if (printer->mid_line)
        printer_add(printer, "\n", 1);
}

/*
 * Holds at least one of the whole lines before `end`, and returns the start of the next. Every line
 * of output passes here, so the plain case is a search and two copies, and no more.
 */
static const char *hold_lines(struct printer *printer, const char *prefix, size_t prefix_size,
                              const char *line, const char *end)
{
    size_t size = (size_t)((const char *)rawmemchr(line, '\n') + 1 - line);
    if (printer->is_terminal) {
        hold(printer, prefix, prefix_size);
        hold(printer, line, size);
        return line + size;
    }
    size_t room = prefix_size + size + BATCH_SIZE;
    char *start = buffer_reserve(&printer->held, room);
    size_t used = 0;
    while (used + prefix_size + size <= room) {
        memcpy(mempcpy(start + used, prefix, prefix_size), line, size);
        used += prefix_size + size;
        line += size;
        if (line == end)
            break;
        size = (size_t)((const char *)rawmemchr(line, '\n') + 1 - line);
    }
    buffer_commit(&printer->held, used);
    return line;
}

size_t printer_add_lines(struct printer *printer, const char *prefix, size_t prefix_size,
                         const char *data, size_t size)
{
    const char *last = memrchr(data, '\n', size);
    if (!last)
        return 0;
    if (printer->partner)
        write_held(printer->partner);
    for (const char *line = data; line <= last;) {
        line = hold_lines(printer, prefix, prefix_size, line, last + 1);
        write_if_due(printer);
    }
    return (size_t)(last + 1 - data);
}

bool printer_check(const struct printer *printer, struct error *err)
{
    if (printer->failed)
        *err = printer->failure;
    return !printer->failed;
}

bool printer_flush(struct printer *printer, struct error *err)
{
    write_held(printer);
    return printer_check(printer, err);
}
