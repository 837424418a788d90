#include "clusrun/record/extra_files.h"

#include <string.h>

const char *const *extra_files_of(const char *verb)
{
    static const char *const of_tune[] = {"HPL.dat", "tune.html", "tune.json", NULL};
    static const char *const of_check[] = {"findings.jsonl", NULL};
    static const char *const none[] = {NULL};
    if (verb && strcmp(verb, "check") == 0)
        return of_check;
    return verb && strcmp(verb, "tune") == 0 ? of_tune : none;
}

bool extra_files_owns(const struct record_copy *run, const char *name)
{
    const char *last = NULL;
    for (const char *const *each = extra_files_of(run->file.manifest.verb); *each; each++)
        last = *each;
    return last && record_copy_owns(run, last) && record_copy_owns(run, name);
}

bool extra_files_check_room(const char *directory, const char *verb, struct error *err)
{
    struct error absent;
    struct record_copy earlier = {0};
    struct folder *folder = folder_open(directory, &absent);
    bool has_run = folder && record_copy_open(&earlier, folder, &absent);
    bool ok = true;
    for (const char *const *name = extra_files_of(verb); ok && folder && *name; name++)
        if (folder_has(folder, *name, NULL) && !(has_run && extra_files_owns(&earlier, *name)))
            ok = error_set(err,
                           "%s/%s is a file that no run wrote, and it is in the way: move it, or "
                           "use another output directory",
                           folder_path(folder), *name);
    record_copy_release(&earlier); /* and the folder with it */
    return ok;
}
