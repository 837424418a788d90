#include "clusrun/record/reserved.h"

#include "clusrun/record/extra_files.h"
#include "clusrun/record/names.h"
#include "common/text.h"

#include <string.h>

static bool is_output_of_node(const struct manifest *run, const char *name)
{
    if (!text_ends_with(name, ".out") && !text_ends_with(name, ".err"))
        return false;
    struct strlist stems = names_of_nodes(run->nodes, run->node_count);
    bool found = false;
    for (size_t rank = 0; !found && rank < stems.count; rank++) {
        const char *rest = text_after(name, stems.items[rank]);
        /* In a sweep, an index stands before the ending. */
        found = rest && *rest == '.' && (run->sweep.count || !strchr(rest + 1, '.'));
    }
    strlist_free(&stems);
    return found;
}

bool reserved_by_run(const struct manifest *run, const char *name)
{
    static const char *const always[] = {MANIFEST_FILE, JOURNAL_FILE,    LOG_FILE, SUMMARY_FILE,
                                         SERIES_FILE,   PREVIOUS_FOLDER, NULL};
    return text_is_one_of(name, always) || text_is_one_of(name, extra_files_of(run->verb)) ||
           text_starts_with(name, ".clusrun.") || is_output_of_node(run, name);
}

bool reserved_in_directory(const char *directory, const char *name)
{
    struct error absent;
    struct record_copy copy = {0};
    struct folder *folder = folder_open(directory, &absent);
    bool is_reserved = folder && record_copy_open(&copy, folder, &absent) &&
                       reserved_by_run(&copy.file.manifest, name);
    record_copy_release(&copy); /* and the folder with it */
    return is_reserved;
}
