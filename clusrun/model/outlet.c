#include "clusrun/model/outlet.h"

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

struct outlet {
    int fd;
    char *name;
    struct outlet *partner;
    struct buffer held;
    bool is_terminal;
    struct visible visible;
    bool mid_line;
    bool line_begun; /* part of the current line is already written */
    bool failed;
    struct error failure;
};

struct outlet *outlet_new(int fd, const char *name, bool colors)
{
    struct outlet *outlet = alloc_zeroed(1, sizeof *outlet);
    outlet->fd = fd;
    outlet->name = alloc_text(name);
    outlet->is_terminal = isatty(fd);
    outlet->visible.colors = colors;
    return outlet;
}

void outlet_free(struct outlet *outlet)
{
    if (!outlet)
        return;
    if (outlet->is_terminal && outlet->line_begun)
        terminal_give();
    buffer_free(&outlet->held);
    free(outlet->name);
    free(outlet);
}

void outlet_pair(struct outlet *one, struct outlet *other)
{
    one->partner = other;
    other->partner = one;
}

bool outlet_is_terminal(const struct outlet *outlet)
{
    return outlet->is_terminal;
}

static void write_held(struct outlet *outlet)
{
    if (!outlet->held.size)
        return;
    /* The terminal stays ours until the line is whole. */
    if (outlet->is_terminal && !outlet->line_begun)
        terminal_take();
    outlet->failed = outlet->failed || !file_write(outlet->fd, outlet->held.data, outlet->held.size,
                                                   outlet->name, &outlet->failure);
    outlet->line_begun = outlet->mid_line;
    if (outlet->is_terminal && !outlet->line_begun)
        terminal_give();
    buffer_truncate(&outlet->held, 0);
}

static void write_if_due(struct outlet *outlet)
{
    if (outlet->mid_line ? outlet->held.size >= LONGEST_HELD
                         : outlet->held.size >= BATCH_SIZE || outlet->line_begun)
        write_held(outlet);
}

static void hold(struct outlet *outlet, const char *data, size_t size)
{
    if (outlet->is_terminal)
        visible_add(&outlet->visible, &outlet->held, data, size);
    else
        buffer_add(&outlet->held, data, size);
}

bool outlet_wants_color(const struct outlet *outlet)
{
    return outlet->visible.colors;
}

void outlet_add(struct outlet *outlet, const char *data, size_t size)
{
    if (!size)
        return;
    if (outlet->partner)
        write_held(outlet->partner);
    hold(outlet, data, size);
    outlet->mid_line = data[size - 1] != '\n';
    write_if_due(outlet);
}

void outlet_add_text(struct outlet *outlet, const char *text)
{
    outlet_add(outlet, text, strlen(text));
}

void outlet_take(void *outlet, const char *data, size_t size)
{
    outlet_add(outlet, data, size);
}

void outlet_end_line(struct outlet *outlet)
{
    if (outlet->mid_line)
        outlet_add(outlet, "\n", 1);
}

/* Every line of output passes here, so the plain case is two copies and no more. */
static void hold_line(struct outlet *outlet, const char *prefix, size_t prefix_size,
                      const char *line, size_t size)
{
    if (outlet->is_terminal) {
        hold(outlet, prefix, prefix_size);
        hold(outlet, line, size);
        return;
    }
    char *room = buffer_reserve(&outlet->held, prefix_size + size);
    memcpy(mempcpy(room, prefix, prefix_size), line, size);
    buffer_commit(&outlet->held, prefix_size + size);
}

size_t outlet_add_lines(struct outlet *outlet, const char *prefix, size_t prefix_size,
                        const char *data, size_t size)
{
    const char *line = data;
    const char *newline = memchr(line, '\n', size);
    if (newline && outlet->partner)
        write_held(outlet->partner);
    for (; newline; newline = memchr(line, '\n', size - (size_t)(line - data))) {
        hold_line(outlet, prefix, prefix_size, line, (size_t)(newline + 1 - line));
        write_if_due(outlet);
        line = newline + 1;
    }
    return (size_t)(line - data);
}

bool outlet_check(const struct outlet *outlet, struct error *err)
{
    if (outlet->failed)
        *err = outlet->failure;
    return !outlet->failed;
}

bool outlet_flush(struct outlet *outlet, struct error *err)
{
    write_held(outlet);
    return outlet_check(outlet, err);
}
