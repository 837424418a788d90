#include "clusrun/record/tuned.h"

#include "clusrun/record/copies.h"
#include "clusrun/record/writer.h"
#include "common/alloc.h"

#include <string.h>

enum {
    RESULT_LIMIT = 256 << 20
};

bool tuned_is_kind(const struct manifest *manifest)
{
    return manifest->verb && strcmp(manifest->verb, "tune") == 0;
}

const char *tuned_file(size_t index)
{
    static const char *const names[] = {TUNED_INPUT, TUNED_PAGE, TUNED_RESULT};
    return index < COUNT_OF(names) ? names[index] : NULL;
}

bool tuned_owns(const struct stored *run, const char *name)
{
    return tuned_is_kind(&run->file.manifest) && stored_owns(run, TUNED_RESULT) &&
           stored_owns(run, name);
}

const struct tally *tuned_tally(const struct record *record)
{
    return record->tally;
}

bool tuned_check_room(const char *directory, struct error *err)
{
    struct error absent;
    struct stored earlier = {0};
    struct folder *folder = folder_open(directory, &absent);
    struct folder *same = folder ? folder_again(folder, &absent) : NULL;
    bool has_run = same && stored_open(&earlier, same, &absent);
    bool ok = true;
    for (size_t i = 0; ok && folder && tuned_file(i); i++)
        if (folder_has(folder, tuned_file(i), NULL) &&
            !(has_run && tuned_owns(&earlier, tuned_file(i))))
            ok = error_set(err,
                           "%s/%s is a file that no run wrote, and it is in the way: move it, or "
                           "use another output directory",
                           folder_path(folder), tuned_file(i));
    stored_release(&earlier);
    folder_free(folder);
    return ok;
}

static bool put(const struct folder *folder, const char *name, const struct buffer *content,
                struct error *err)
{
    return !folder || !content->size ||
           folder_publish(folder, name, content, PUBLISH_REPLACING, err);
}

bool tuned_store(struct record *record, const struct tuned_files *files, struct error *err)
{
    const struct folder *directory = record->folders[COPY_DIRECTORY];
    bool in_history = put(record->folders[COPY_HISTORY], TUNED_RESULT, &files->result, err);
    return put(directory, TUNED_RESULT, &files->result, err) &&
           put(directory, TUNED_INPUT, &files->input, err) &&
           put(directory, TUNED_PAGE, &files->page, err) && in_history;
}

bool tuned_read(const struct past_run *run, struct buffer *result, struct error *err)
{
    struct stat status;
    if (!tuned_is_kind(past_run_manifest(run)))
        return error_set(err, "run %s was no tuning", past_run_manifest(run)->run_id);
    return folder_read(stored_folder_of(run->results, TUNED_RESULT), TUNED_RESULT, RESULT_LIMIT,
                       result, &status, err);
}
