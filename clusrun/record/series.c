#include "clusrun/record/series.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/record/copy.h"
#include "clusrun/record/history.h"
#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    FILE_LIMIT = 1 << 20
};

struct strlist series_list(const char *name)
{
    struct error ignored;
    struct buffer text = {0};
    struct strlist ids = {0};
    char *newest = bookmarks_named(name, &ignored);
    struct folder *folder = newest ? history_find(newest, &ignored) : NULL;
    if (folder && folder_read(folder, SERIES_FILE, FILE_LIMIT, &text, &(struct stat){0}, &ignored))
        strlist_split(&ids, buffer_text(&text), "\n");
    buffer_free(&text);
    folder_free(folder);
    free(newest);
    return ids;
}

size_t series_thin(struct strlist *ids, size_t kept)
{
    struct table *older = table_new();
    struct strlist names = {0};
    bookmarks_list_names(&names);
    for (size_t name = 0; name < names.count; name++) {
        struct strlist series = series_list(names.items[name]);
        for (size_t i = kept; i < series.count; i++)
            table_add(older, series.items[i], strlen(series.items[i]));
        strlist_free(&series);
    }
    struct strlist left = {0};
    for (size_t i = 0; i < ids->count; i++)
        if (!table_get(older, ids->items[i], strlen(ids->items[i])))
            strlist_add(&left, ids->items[i]);
    size_t taken = ids->count - left.count;
    strlist_free(ids);
    *ids = left;
    strlist_free(&names);
    table_free(older, NULL);
    return taken;
}

static bool is_same_text(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

/* The run's own manifest decides, so a damaged list cannot remove a run of another kind or name. */
static void remove_run(const char *run_id, const struct manifest *newest)
{
    struct error ignored;
    struct record_copy copy = {0};
    const struct manifest *old = &copy.file.manifest;
    struct folder *folder = run_id_is_valid(run_id) ? history_find(run_id, &ignored) : NULL;
    if (folder && record_copy_open(&copy, folder, &ignored) && !folder_is_busy(folder) &&
        is_same_text(old->verb, newest->verb) && is_same_text(old->name, newest->name) &&
        !old->note)
        history_remove(run_id);
    record_copy_release(&copy); /* and the folder with it */
}

bool series_add(struct record *record, const struct manifest *manifest,
                const struct strlist *earlier, const char *spared, struct error *err)
{
    struct buffer text = {0};
    buffer_format(&text, "%s\n", manifest->run_id);
    for (size_t i = 0; i < earlier->count; i++) {
        if (i + 1 < SERIES_MOST_RUNS)
            buffer_format(&text, "%s\n", earlier->items[i]);
        else if (!is_same_text(earlier->items[i], spared))
            remove_run(earlier->items[i], manifest);
    }
    bool ok = record_add_file(record, COPY_HISTORY, SERIES_FILE, &text, err);
    buffer_free(&text);
    return ok;
}
