/* When all nodes have ended: their first lines, equal ones once; then their second, and so on. */
#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/number.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_SIZE = 1024,
    MOST_LABELS = 256 /* that are remembered, since folding names is slow */
};

/* A place in the output of one group of the gathering. */
struct line_cursor {
    const struct node_group *group;
    const struct text *text;
    uint64_t line_from;
    uint64_t line_to; /* without the newline */
    uint64_t next;
    uint64_t window_from;
    uint64_t window_to;
    char window[WINDOW_SIZE];
};

/* The outputs whose current lines are equal. */
struct equal_lines {
    const struct line_cursor **cursors;
    size_t count;
    size_t capacity;
    size_t node_count;
    size_t first_rank;
};

struct line_printer {
    const struct display *display;
    struct printer *printer;
    const char *style;    /* of the names; NULL leaves them off */
    struct table *labels; /* by list of cursors */
};

static bool fill_window(struct line_cursor *cursor, struct error *err)
{
    size_t size = (size_t)least(cursor->text->size - cursor->next, WINDOW_SIZE);
    cursor->window_from = cursor->next;
    cursor->window_to = cursor->next + size;
    return text_copy(cursor->text, cursor->next, cursor->window, size, err);
}

/* No line holds a newline, so this key is not that of a short line. */
static void shorten_key(struct buffer *key)
{
    struct digest digest;
    digest_bytes(key->data, key->size, &digest);
    buffer_truncate(key, 0);
    buffer_format(key, "\n%s", digest.text);
}

/* Moves on by one line. Equal lines get equal keys, which are short however long the line is. */
static bool read_line(struct line_cursor *cursor, struct buffer *key, struct error *err)
{
    cursor->line_from = cursor->next;
    buffer_truncate(key, 0);
    for (;;) {
        const char *rest = cursor->window + (cursor->next - cursor->window_from);
        size_t size = (size_t)(cursor->window_to - cursor->next);
        const char *newline = memchr(rest, '\n', size);
        if (newline || (size < WINDOW_SIZE && cursor->window_to == cursor->text->size)) {
            size = newline ? (size_t)(newline - rest) : size;
            buffer_add(key, rest, size);
            cursor->line_to = cursor->next + size;
            cursor->next = cursor->line_to + 1;
            return true;
        }
        if (size == WINDOW_SIZE) {
            buffer_add(key, rest, size);
            shorten_key(key);
            cursor->next += size;
        }
        if (!fill_window(cursor, err))
            return false;
    }
}

static void add_cursor(struct equal_lines *equal, const struct line_cursor *cursor)
{
    size_t rank = likeness_of(cursor->group)->first_rank;
    if (!equal->count || rank < equal->first_rank)
        equal->first_rank = rank;
    equal->node_count += cursor->group->count;
    equal->cursors = alloc_grow(equal->cursors, &equal->capacity, equal->count + 1,
                                sizeof(const struct line_cursor *));
    equal->cursors[equal->count++] = cursor;
}

static void free_equal_lines(void *self)
{
    struct equal_lines *equal = self;
    free(equal->cursors);
    free(equal);
}

static int largest_first(const void *one, const void *other)
{
    const struct equal_lines *left = *(void *const *)one;
    const struct equal_lines *right = *(void *const *)other;
    if (left->node_count != right->node_count)
        return left->node_count > right->node_count ? -1 : 1;
    return (left->first_rank > right->first_rank) - (left->first_rank < right->first_rank);
}

static char *make_label(const struct line_printer *to, const struct equal_lines *equal)
{
    struct node_group nodes = {0};
    for (size_t i = 0; i < equal->count; i++)
        for (size_t k = 0; k < equal->cursors[i]->group->count; k++)
            node_group_add(&nodes, equal->cursors[i]->group->names[k]);
    struct buffer names = {0};
    struct buffer label = {0};
    char *folded = to->display->fold
                       ? to->display->fold(to->display->fold_context, nodes.names, nodes.count)
                       : NULL;
    if (folded)
        buffer_add_text(&names, folded);
    else
        node_group_show(&names, &nodes);
    free(folded);
    style_add(&label, printer_wants_color(to->printer), to->style, names.data);
    buffer_add_text(&label, ": ");
    buffer_free(&names);
    free(nodes.names);
    return buffer_take(&label);
}

static const char *label_of(struct line_printer *to, const struct equal_lines *equal)
{
    if (table_count(to->labels) >= MOST_LABELS) {
        table_free(to->labels, free);
        to->labels = table_new();
    }
    void **label =
        table_slot(to->labels, equal->cursors, equal->count * sizeof(const struct line_cursor *));
    if (!*label)
        *label = make_label(to, equal);
    return *label;
}

static bool show_line(struct line_printer *to, const struct equal_lines *equal, struct error *err)
{
    const struct line_cursor *cursor = equal->cursors[0];
    bool ok = true;
    if (to->style)
        printer_add_text(to->printer, label_of(to, equal));
    if (cursor->line_from >= cursor->window_from)
        printer_add(to->printer, cursor->window + (cursor->line_from - cursor->window_from),
                    (size_t)(cursor->line_to - cursor->line_from));
    else
        ok = text_read(cursor->text, cursor->line_from, cursor->line_to, printer_take, to->printer,
                       err);
    printer_add_text(to->printer, "\n");
    return ok;
}

/* Shows the next line of each of `live`, and removes from it those that have no more. */
static bool show_next_lines(struct line_printer *to, void **live, size_t *live_count,
                            struct error *err)
{
    struct table *by_line = table_new();
    struct buffer key = {0};
    size_t left = 0;
    bool ok = true;
    for (size_t i = 0; i < *live_count; i++) {
        struct line_cursor *cursor = live[i];
        if (!read_line(cursor, &key, err)) {
            ok = false;
            continue;
        }
        add_cursor(table_ensure(by_line, buffer_text(&key), key.size, sizeof(struct equal_lines)),
                   cursor);
        if (cursor->next < cursor->text->size)
            live[left++] = cursor;
    }
    *live_count = left;
    buffer_free(&key);

    size_t count = table_count(by_line);
    void **sorted = alloc_zeroed(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = table_value_at(by_line, i);
    qsort(sorted, count, sizeof *sorted, largest_first);
    for (size_t i = 0; i < count; i++)
        ok = show_line(to, sorted[i], err) && ok;
    free(sorted);
    table_free(by_line, free_equal_lines);
    return ok;
}

static bool show_stream(const struct screen *screen, const struct grouping *grouping,
                        enum stream stream, struct error *err)
{
    struct line_printer to = {
        .display = screen->display, .printer = screen->printers[stream], .labels = table_new()};
    if (!screen->display->view.no_prefix)
        to.style = stream == STREAM_OUT ? STYLE_NAME : STYLE_ODD;
    struct line_cursor *cursors = alloc_zeroed(grouping->count + 1, sizeof *cursors);
    void **live = alloc_zeroed(grouping->count + 1, sizeof *live);
    size_t live_count = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        cursors[i].group = grouping->groups[i];
        cursors[i].text = likeness_of(grouping->groups[i])->texts[stream];
        if (cursors[i].text->size)
            live[live_count++] = &cursors[i];
    }
    bool ok = true;
    while (live_count && printer_check(to.printer, err))
        ok = show_next_lines(&to, live, &live_count, err) && ok;
    table_free(to.labels, free);
    free(live);
    free(cursors);
    return ok;
}

static void name_incomplete(const struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->by_stdout.count; i++) {
        const struct node_group *group = gathering->by_stdout.groups[i];
        if (!likeness_of(group)->is_in_doubt && !likeness_of(group)->texts[STREAM_OUT]->is_cut)
            continue;
        struct buffer line = {0};
        buffer_add_text(&line, "=== ");
        likeness_add_label(&line, group);
        /* Under a peer's name, stdout has only what that tool would print. */
        enum stream stream = gathering->screen.display->fold ? STREAM_ERR : STREAM_OUT;
        screen_add_line(gathering->screen.printers[stream], STYLE_ODD, line.data);
        buffer_free(&line);
    }
}

static bool lines_finish(void *self, const struct tally *tally, struct error *err)
{
    struct gathering *gathering = self;
    (void)tally;
    bool ok = show_stream(self, &gathering->by_stdout, STREAM_OUT, err);
    name_incomplete(gathering);
    ok = show_stream(self, &gathering->by_stderr, STREAM_ERR, err) && ok;
    return screen_flush(self, err) && ok;
}

const struct format_type lines_format = {
    .name = "lines",
    .compares = true,
    .size = sizeof(struct gathering),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = gathering_end,
             .finish = lines_finish,
             .free = gathering_free},
};
