#include "clusrun/sink/formats.h"

#include "clusrun/sink/failures_only.h"
#include "clusrun/sink/screen.h"
#include "clusrun/sink/since.h"
#include "common/alloc.h"

#include <string.h>
#include <unistd.h>

static const struct format_type none_format = {
    .name = "none", .size = sizeof(struct screen), .sink = {.free = screen_free}};

/* The first is the default. */
static const struct format_type *const formats[] = {
    &prefix_format, &blocks_format, &gather_format, &lines_format, &files_format,
    &diff_format,   &stats_format,  &json_format,   &html_format,  &none_format};

static const struct format_type *find(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!name || strcmp(name, formats[i]->name) == 0)
            return formats[i];

    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i]->name);
    error_set(err, "unknown format '%s': use one of %s", name, names.data);
    buffer_free(&names);
    return NULL;
}

bool format_check(const char *name, struct error *err)
{
    return find(name, err) != NULL;
}

bool format_compares(const char *name)
{
    const struct format_type *format = find(name, &(struct error){0});
    return format && format->compares;
}

bool format_is_complete(const char *name)
{
    return find(name, &(struct error){0}) == &json_format;
}

bool format_open(const struct display *display, struct console console, struct sink *sink,
                 struct error *err)
{
    const struct format_type *format = find(display->view.format, err);
    if (!format)
        return false;
    if (format == &html_format && isatty(console.out))
        return error_set(err, "--format html writes a page to stdout: add '> report.html'");
    if (display->since && format == &stats_format)
        return error_set(err, "--format stats describes all nodes, so it cannot show --since; use "
                              "diff, or report each run by itself");
    if (display->since && (format == &diff_format || format == &html_format))
        format = format == &diff_format ? &since_diff_format : &since_html_format;
    struct screen *screen = screen_new(format->size, display, console);
    screen->compares = format->compares;
    *sink = (struct sink){&format->sink, screen};
    if (format->init)
        format->init(sink->self);
    if (display->view.failures_only && format != &none_format)
        *sink = failures_only_around(*sink);
    if (display->since)
        *sink = since_around(*sink, display->since);
    return true;
}
