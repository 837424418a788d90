#include "clusrun/verbs/job/jobfile.h"

#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/jsdl.h"
#include "clusrun/verbs/job/pbs.h"
#include "clusrun/verbs/job/reader.h"
#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* Damaged XML must never reach a shell, so the file's name counts too. */
static bool is_xml(const char *path, const char *data, size_t size)
{
    size_t at = 0;
    while (at < size && strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", data[at])) /* and UTF-16's NULs */
        at++;
    return (at < size && data[at] == '<') || text_ends_with(path, ".jsdl") ||
           text_ends_with(path, ".xml");
}

static bool check_size(const struct jobfile *file, struct error *err)
{
    uint64_t totals[3] = {0};
    for (size_t i = 0; i < file->demand_count; i++) {
        const struct demand *demand = &file->demands[i];
        totals[0] += demand->most * demand->slots;
        totals[1] += demand->most * demand->processes;
        totals[2] += demand->most * demand->gpus;
        if (totals[0] > ALLOCATION_LIMIT || totals[1] > ALLOCATION_LIMIT ||
            totals[2] > ALLOCATION_LIMIT)
            return error_set(err, "%s is past the limit of a million slots, processes or GPUs",
                             file->path);
    }
    return true;
}

bool jobfile_parse(struct jobfile *file, const char *path, const char *data, size_t size,
                   struct error *err)
{
    *file = (struct jobfile){.path = alloc_text(path)};
    if (!(is_xml(path, data, size) ? jsdl_read : pbs_read)(file, data, size, err))
        return false;
    if (!file->demand_count)
        (void)jobfile_demand(file, 1, 1);
    if (!file->name)
        file->name = alloc_text(basename(path));
    return check_size(file, err);
}

void jobfile_release(struct jobfile *file)
{
    char *texts[] = {file->path,    file->name,  file->project, file->queue, file->script,
                     file->workdir, file->input, file->output,  file->error};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < file->staging_count; i++) {
        free(file->stagings[i].name);
        free(file->stagings[i].source);
        free(file->stagings[i].target);
    }
    free(file->stagings);
    jobfile_drop_demands(file);
    free(file->demands);
    strlist_free(&file->candidates);
    strlist_free(&file->command);
    strlist_free(&file->environment);
    strlist_free(&file->notices);
    *file = (struct jobfile){0};
}

uint64_t jobfile_least_slots(const struct jobfile *file)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < file->demand_count; i++)
        slots += file->demands[i].count * file->demands[i].slots;
    return slots;
}

uint64_t jobfile_most_slots(const struct jobfile *file)
{
    const struct demand *first = file->demands;
    return jobfile_least_slots(file) + (first->most - first->count) * first->slots;
}
