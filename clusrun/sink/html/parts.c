#include "clusrun/sink/html/parts.h"

#include "common/alloc.h"
#include "common/embed.h"
#include "common/visible.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum {
    FIRST_SHOWN = 100 /* groups; the rest start hidden, or the page would be slow to load */
};

EMBED(report_style, "clusrun/sink/html/report.css");
EMBED(report_script, "clusrun/sink/html/report.js");

struct page parts_page(const char *title)
{
    return (struct page){title, report_style, report_script};
}

void parts_add_time(struct buffer *out, int64_t wall_ms)
{
    char when[64];
    struct tm parts;
    time_t seconds = wall_ms / 1000;
    if (seconds && gmtime_r(&seconds, &parts) && strftime(when, sizeof when, "%F %T UTC", &parts))
        buffer_format(out, ", started %s", when);
}

void parts_add_views(struct buffer *out, bool has_plot)
{
    buffer_add_text(
        out, "<div id=\"controls\" hidden><input id=\"filter\" type=\"search\" "
             "aria-label=\"Filter\" placeholder=\"Filter by n[1-8], outcome or output\">"
             "<span id=\"matches\" class=\"faint\" role=\"status\"></span></div>\n"
             "<div id=\"views\" hidden>\n<h2>Nodes</h2>\n<div id=\"map\"></div>\n"
             "<p id=\"pointed\" class=\"faint\">Point at a node for its name, or click it for its "
             "output.</p>\n");
    if (has_plot)
        buffer_add_text(
            out, "<h2>Durations</h2>\n"
                 "<canvas id=\"plot\" role=\"img\" aria-label=\"Seconds by node\"></canvas>\n"
                 "<p id=\"slowest\"></p>\n");
    buffer_add_text(out, "</div>\n");
}

void parts_begin_groups(struct buffer *out, const char *heading, bool has_majority)
{
    buffer_format(out,
                  "<h2>%s</h2>\n<noscript><style>.group[hidden] { display: block; }</style>"
                  "</noscript>\n<div id=\"groups\"%s>\n",
                  heading, has_majority ? " data-majority=\"yes\"" : "");
}

void parts_begin_group(struct buffer *out, size_t place, const char *kind, const char *label)
{
    buffer_format(out, "<section class=\"group %s\"%s><h3>", kind,
                  place < FIRST_SHOWN ? "" : " hidden");
    page_add_visible(out, label);
    buffer_add_text(out, "</h3>");
}

void parts_end_groups(struct buffer *out)
{
    buffer_add_text(out, "</div>\n<button id=\"more\" hidden></button>\n");
}

static bool add_excerpt(struct buffer *out, const struct text *text, enum stream stream,
                        uint64_t from, size_t size, struct error *err)
{
    char *bytes = alloc_zeroed(size + 1, 1);
    bool ok = text_copy(text, from, bytes, size, err);
    if (bytes[size - 1] != '\n')
        bytes[size++] = '\n';
    struct buffer shown = {0};
    visible_add(&(struct visible){0}, &shown, bytes, size);
    /* A browser drops the newline that follows the tag, and so keeps the output's own. */
    buffer_format(out, "<pre class=\"%s\">\n", stream == STREAM_OUT ? "stdout" : "stderr");
    page_add_visible(out, shown.data);
    buffer_add_text(out, "</pre>");
    buffer_free(&shown);
    free(bytes);
    return ok;
}

bool parts_add_output(struct buffer *out, const struct text *text, enum stream stream,
                      uint64_t share, struct error *err)
{
    if (!text->size)
        return true;
    if (stream == STREAM_ERR)
        buffer_add_text(out, "<p>stderr</p>");
    if (text->size <= share)
        return add_excerpt(out, text, stream, 0, (size_t)text->size, err);
    size_t half = (size_t)share / 2;
    bool ok = add_excerpt(out, text, stream, 0, half, err);
    buffer_format(out, "<p>%" PRIu64 " bytes are left out here; an output directory has all.</p>",
                  text->size - share);
    return add_excerpt(out, text, stream, text->size - half, half, err) && ok;
}
