#include "clusrun/record/series.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/record/history.h"
#include "clusrun/record/run_id.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

#define SERIES_FILE "series"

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

/* One that is in progress, as under --every, is left to expire as any run does. */
static void remove_run(const char *run_id)
{
    struct error ignored;
    struct folder *folder = run_id_is_valid(run_id) ? history_find(run_id, &ignored) : NULL;
    if (folder && !folder_is_busy(folder))
        history_remove(run_id);
    folder_free(folder);
}

bool series_add(struct record *record, const char *run_id, const struct strlist *earlier,
                struct error *err)
{
    struct buffer text = {0};
    buffer_format(&text, "%s\n", run_id);
    for (size_t i = 0; i < earlier->count; i++) {
        if (i + 1 < SERIES_MOST_RUNS)
            buffer_format(&text, "%s\n", earlier->items[i]);
        else
            remove_run(earlier->items[i]);
    }
    bool ok = record_add_file(record, COPY_HISTORY, SERIES_FILE, &text, err);
    buffer_free(&text);
    return ok;
}
