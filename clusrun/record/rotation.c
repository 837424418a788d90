/* Keeps the results of a run that repeats for weeks short enough to read. */
#include "clusrun/record/names.h"
#include "clusrun/record/previous.h"
#include "clusrun/record/writer.h"
#include "common/alloc.h"

#include <stdlib.h>

enum {
    LONG_JOURNAL = 1 << 20,
    LEAST_GROWTH = 8 /* times the size of the last lines, or a large run would rotate every round */
};

/* It is copied and not moved, since results.jsonl must never be missing. */
static bool set_journal_aside(struct record *record, struct error *err)
{
    const struct folder *directory = record->folders[COPY_DIRECTORY];
    struct buffer lines = {0};
    struct stat status;
    struct folder *aside = previous_make_folder(directory, record->manifest->run_id, err);
    char *name = alloc_format(JOURNAL_FILE ".%u", ++record->journals_set_aside);
    bool ok = aside && folder_read(directory, JOURNAL_FILE, RESULTS_LIMIT, &lines, &status, err) &&
              folder_publish(aside, name, &lines, PUBLISH_NEW, err);
    free(name);
    folder_free(aside);
    buffer_free(&lines);
    return ok;
}

static bool restart(struct record *record, enum copy_place copy, const struct buffer *lines,
                    struct error *err)
{
    if (!record->journals[copy])
        return true;
    if (!journal_write(record->journals[copy], err) ||
        (copy == COPY_DIRECTORY && !set_journal_aside(record, err)))
        return false;
    struct journal *fresh = journal_restart(record->folders[copy], lines, err);
    if (!fresh)
        return false;
    journal_free(record->journals[copy]);
    record->journals[copy] = fresh;
    return true;
}

bool record_rotate(struct record *record, struct error *err)
{
    if (record->journal_size < LONG_JOURNAL)
        return true;
    struct buffer lines = {0};
    for (size_t rank = 0; rank < record->manifest->node_count; rank++)
        buffer_add(&lines, record->last_lines[rank].data, record->last_lines[rank].size);
    bool ok = true;
    if (record->journal_size >= lines.size * LEAST_GROWTH) {
        ok = restart(record, COPY_DIRECTORY, &lines, err) &&
             restart(record, COPY_HISTORY, &lines, err);
        record->journal_size = lines.size;
    }
    buffer_free(&lines);
    return ok;
}
