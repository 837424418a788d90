#include "clusrun/sink/hunks.h"

#include "clusrun/model/style.h"
#include "clusrun/sink/align.h"
#include "common/number.h"

#include <inttypes.h>
#include <string.h>

enum {
    CONTEXT = 3 /* lines */
};

struct line_start {
    uint64_t offset;
    uint64_t line; /* from 0 */
};

struct hunks {
    struct hunk_writer to;
    const struct text *texts[SIDE_COUNT];
    struct line_start at[SIDE_COUNT];
    struct error *err;
    bool failed;

    bool is_changing;
    struct line_start change_from[SIDE_COUNT];

    /* The equal lines since the last change, by their offsets in the old text. */
    uint64_t equal_count;
    uint64_t equal_from;
    uint64_t context_to;      /* where the first CONTEXT of them end */
    uint64_t recent[CONTEXT]; /* where the last of them start, in a ring */

    bool is_open;
    uint64_t first_lines[SIDE_COUNT];
    struct spool body; /* held, because the header counts its lines */

    /* Of the lines being added to the body. */
    const char *opening;
    const char *closing;
    bool mid_line;
};

static void hold(struct hunks *hunks, const char *data, size_t size)
{
    if (!spool_add(hunks->texts[SIDE_OLD]->file, &hunks->body, data, size, hunks->err))
        hunks->failed = true;
}

static void hold_text(struct hunks *hunks, const char *text)
{
    hold(hunks, text, strlen(text));
}

static void hold_marked(void *self, const char *data, size_t size)
{
    struct hunks *hunks = self;
    for (const char *end = data + size; data < end;) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        if (!hunks->mid_line)
            hold_text(hunks, hunks->opening);
        hold(hunks, data, (size_t)((newline ? newline : end) - data));
        if (newline)
            hold_text(hunks, hunks->closing);
        hunks->mid_line = !newline;
        data = newline ? newline + 1 : end;
    }
}

static void hold_lines(struct hunks *hunks, enum side side, uint64_t from, uint64_t to)
{
    if (!text_read(hunks->texts[side], from, to, hold_marked, hunks, hunks->err))
        hunks->failed = true;
    if (hunks->mid_line) {
        hold_text(hunks, hunks->closing);
        hold_text(hunks, "\\ No newline at end of file\n");
        hunks->mid_line = false;
    }
}

static void hold_context(struct hunks *hunks, uint64_t from, uint64_t to)
{
    hunks->opening = " ";
    hunks->closing = "\n";
    hold_lines(hunks, SIDE_OLD, from, to);
}

static void end_change(struct hunks *hunks)
{
    static const char *const plain[SIDE_COUNT] = {"-", "+"};
    static const char *const styled[SIDE_COUNT] = {STYLE_BAD "-", STYLE_GOOD "+"};
    bool colored = hunks->to.colored;
    if (!hunks->is_changing)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        hunks->opening = colored ? styled[side] : plain[side];
        hunks->closing = colored ? STYLE_PLAIN "\n" : "\n";
        hold_lines(hunks, side, hunks->change_from[side].offset, hunks->at[side].offset);
    }
    hunks->is_changing = false;
    hunks->equal_count = 0;
    hunks->equal_from = hunks->context_to = hunks->at[SIDE_OLD].offset;
}

static void close_hunk(struct hunks *hunks)
{
    if (!hunks->is_open)
        return;
    hold_context(hunks, hunks->equal_from, hunks->context_to);
    struct buffer header = {0};
    buffer_add_text(&header, "@@");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        uint64_t end =
            hunks->at[side].line - hunks->equal_count + least(hunks->equal_count, CONTEXT);
        uint64_t count = end - hunks->first_lines[side];
        buffer_format(&header, " %c%" PRIu64, side == SIDE_OLD ? '-' : '+',
                      hunks->first_lines[side] + (count > 0));
        if (count != 1)
            buffer_format(&header, ",%" PRIu64, count);
    }
    buffer_add_text(&header, " @@");
    struct buffer line = {0};
    style_add(&line, hunks->to.colored, STYLE_NAME, header.data);
    buffer_add_byte(&line, '\n');
    hunks->to.take(hunks->to.context, line.data, line.size);
    buffer_free(&line);
    buffer_free(&header);

    struct spool_file *file = hunks->texts[SIDE_OLD]->file;
    if (!spool_read(file, &hunks->body, hunks->to.take, hunks->to.context, hunks->err))
        hunks->failed = true;
    spool_clear(file, &hunks->body);
    hunks->is_open = false;
}

static void begin_change(struct hunks *hunks)
{
    uint64_t from = hunks->equal_from;
    if (hunks->equal_count > 2 * (uint64_t)CONTEXT)
        close_hunk(hunks);
    if (!hunks->is_open) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            hunks->first_lines[side] = hunks->at[side].line - least(hunks->equal_count, CONTEXT);
        if (hunks->equal_count > CONTEXT)
            from = hunks->recent[hunks->equal_count % CONTEXT];
        hunks->is_open = true;
    }
    hold_context(hunks, from, hunks->at[SIDE_OLD].offset);
    memcpy(hunks->change_from, hunks->at, sizeof hunks->at);
    hunks->is_changing = true;
}

static void advance(struct line_start *start, uint64_t size)
{
    start->offset += size;
    start->line++;
}

static void on_same(void *self, uint64_t size)
{
    struct hunks *hunks = self;
    end_change(hunks);
    hunks->recent[hunks->equal_count++ % CONTEXT] = hunks->at[SIDE_OLD].offset;
    advance(&hunks->at[SIDE_OLD], size);
    advance(&hunks->at[SIDE_NEW], size);
    if (hunks->equal_count <= CONTEXT)
        hunks->context_to = hunks->at[SIDE_OLD].offset;
}

static void on_only(void *self, enum side side, uint64_t size)
{
    struct hunks *hunks = self;
    if (!hunks->is_changing)
        begin_change(hunks);
    advance(&hunks->at[side], size);
}

bool hunks_write(struct hunk_writer to, const struct text *old, const struct text *new,
                 struct error *err)
{
    struct hunks hunks = {.to = to, .texts = {old, new}, .err = err};
    bool ok = old == new || align(old, new, (struct alignment){on_same, on_only, &hunks}, err);
    end_change(&hunks);
    close_hunk(&hunks);
    return ok && !hunks.failed;
}

bool hunks_show(struct printer *printer, const struct text *old, const struct text *new,
                struct error *err)
{
    struct hunk_writer to = {printer_take, printer, printer_wants_color(printer)};
    bool ok = hunks_write(to, old, new, err);
    printer_end_line(printer);
    return ok;
}
