#include "clusrun/sink/formats.h"

#include "clusrun/sink/screen.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct format {
    const char *name;
    struct sink (*open)(const struct display *display, struct console console);
};

struct sink none_open(const struct display *display, struct console console)
{
    static const struct sink_type silence = {0};
    (void)display;
    (void)console;
    return (struct sink){&silence, NULL};
}

/* The first is the default. */
static const struct format formats[] = {
    {"prefix", prefix_open}, {"blocks", blocks_open}, {"gather", gather_open},
    {"diff", diff_open},     {"stats", stats_open},   {"json", json_lines_open},
    {"html", html_open},     {"none", none_open},
};

const char *format_name_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index].name : NULL;
}

static const struct format *find(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!name || strcmp(name, formats[i].name) == 0)
            return &formats[i];

    struct strlist names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        strlist_add(&names, formats[i].name);
    char *choices = strlist_join(&names, ", ");
    error_set(err, "unknown format '%s': use one of %s", name, choices);
    free(choices);
    strlist_free(&names);
    return NULL;
}

bool format_check(const char *name, struct error *err)
{
    return find(name, err) != NULL;
}

bool format_open(const struct display *display, struct console console, struct sink *sink,
                 struct error *err)
{
    const struct format *format = find(display->view.format, err);
    if (!format)
        return false;
    if (format->open == html_open && isatty(console.out))
        return error_set(err, "--format html writes a page to stdout: add '> report.html'");
    *sink = format->open(display, console);
    return true;
}
