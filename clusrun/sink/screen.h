/* What a format is, and what all formats share: stdout, stderr and the output that they hold back.
 */
#ifndef SINK_SCREEN_H
#define SINK_SCREEN_H

#include "clusrun/model/held_output.h"
#include "clusrun/model/printer.h"
#include "clusrun/sink/formats.h"

/* A format's own struct begins with this, which lets it use the functions below. */
struct screen {
    const struct display *display;
    struct printer *printers[STREAM_COUNT];
    struct held_output held;
    bool compares; /* as its format_type says */
};

struct format_type {
    const char *name;
    bool compares;            /* see format_compares */
    size_t size;              /* of its own struct, which is the sink's `self` */
    void (*init)(void *self); /* fills in what follows the screen; NULL if zeroes will do */
    struct sink_type sink;
};

/* Each has a file of its own, and a place in the list in formats.c. */
extern const struct format_type prefix_format, blocks_format, gather_format, lines_format,
    files_format, diff_format, stats_format, json_format, html_format;

/* The screen at the start of `size` bytes, the rest of which are zero. */
struct screen *screen_new(size_t size, const struct display *display, struct console console);

bool screen_wants_color(const struct view *view, int fd);
bool screen_check(const struct screen *screen, struct error *err); /* whether all writes worked */

/* A line of our own, in a style of model/style.h if the printer wants colour. */
void screen_add_line(struct printer *printer, const char *style, const char *text);

/*
 * These fit struct sink_type. screen_hold keeps output until the format takes it from `held`, with
 * a heading wherever that of a step begins. screen_hold_exact adds nothing.
 */
bool screen_hold_exact(void *self, const struct task *task, enum stream stream, const char *data,
                       size_t size, struct error *err);
bool screen_hold(void *self, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err);
bool screen_flush(void *self, struct error *err);
bool screen_finish(void *self, const struct tally *tally, struct error *err);
void screen_free(void *self); /* frees `self` too */

#endif
