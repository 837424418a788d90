/* What the formats share: stdout and stderr, and the output that they hold back. */
#ifndef SINK_SCREEN_H
#define SINK_SCREEN_H

#include "clusrun/model/holding.h"
#include "clusrun/model/outlet.h"
#include "clusrun/sink/formats.h"

/* A plain value. A format's own struct begins with it, which lets it use the functions below. */
struct screen {
    struct outlet *outlets[STREAM_COUNT];
    struct holding held;
};

struct screen screen_new(const struct view *view, struct console console);

bool screen_wants_color(const struct view *view, int fd);
bool screen_check(const struct screen *screen, struct error *err); /* whether all writes worked */

/* A line of our own, in a style of model/style.h if the outlet wants colour. */
void screen_add_line(struct outlet *outlet, const char *style, const char *text);

/* These fit struct sink_type. screen_hold keeps output until the format takes it from `held`. */
bool screen_hold(void *self, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err);
bool screen_flush(void *self, struct error *err);
bool screen_finish(void *self, const struct tally *tally, struct error *err);
void screen_free(void *self); /* frees `self` too */

/* The formats, a file each, listed in formats.c. */
struct sink prefix_open(const struct display *display, struct console console);
struct sink blocks_open(const struct display *display, struct console console);
struct sink gather_open(const struct display *display, struct console console);
struct sink diff_open(const struct display *display, struct console console);
struct sink stats_open(const struct display *display, struct console console);
struct sink html_open(const struct display *display, struct console console);
struct sink json_lines_open(const struct display *display, struct console console);
struct sink none_open(const struct display *display, struct console console);

#endif
