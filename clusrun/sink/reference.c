#include "clusrun/sink/reference.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_FILE = 64 << 20
};

static bool has_node(const struct display *display, const char *name)
{
    for (size_t rank = 0; rank < display->node_count; rank++)
        if (strcmp(display->nodes[rank].name, name) == 0)
            return true;
    return false;
}

/* A directory of that name, as `get` makes, cannot be meant. */
static bool check_node(const struct view *view, bool is_sweep, struct error *err)
{
    const char *name = view->against;
    struct stat status;
    if (stat(name, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(err,
                         "--against: '%s' is both a node and a file here; write ./%s for the file, "
                         "or do this in another directory for the node",
                         name, name);
    return !is_sweep ||
           error_set(err, "--against takes a file in a sweep, where a node has many outputs");
}

static bool read_file(struct reference *reference, struct error *err)
{
    if (file_read(reference->name, LARGEST_FILE, &reference->text, err))
        return true;
    if (err->code == ENOENT)
        error_set(err, "'%s' is neither a file nor one of the run's nodes", reference->name);
    return error_wrap(err, "--against");
}

bool reference_load(struct display *display, bool is_sweep, struct error *err)
{
    const struct view *view = &display->view;
    if (!view->against)
        return true;
    if (strcmp(view->format, "diff") != 0)
        return error_set(err, "--against is for --format diff, not %s", view->format);
    if (view->failures_only)
        return error_set(err, "--failures-only would hide the nodes that differ from --against; "
                              "to be told of drift alone, use `put --diff` or `check`");
    struct reference *reference = display->against = alloc_zeroed(1, sizeof *reference);
    reference->name = view->against;
    reference->is_node = has_node(display, view->against);
    return reference->is_node ? check_node(view, is_sweep, err) : read_file(reference, err);
}

void reference_free(struct reference *reference)
{
    if (!reference)
        return;
    buffer_free(&reference->text);
    free(reference);
}
