#include "clusrun/verbs/check/series.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/record/history.h"
#include "clusrun/record/run_id.h"

#include <stdlib.h>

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
