#include "clusrun/verbs/job/launcher.h"
#include "clusrun/verbs/job/placement.h"
#include "common/alloc.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void launch(const struct jobfile *file, const struct allocation *held)
{
    struct strlist staged = {0};
    struct buffer script = {0};
    uint64_t slots = 0;
    for (size_t i = 0; i < held->count; i++)
        slots += held->shares[i].slots;
    if (slots < jobfile_least_slots(file) || slots > jobfile_most_slots(file))
        abort();
    for (size_t i = 0; i < file->staging_count; i++)
        strlist_add(&staged, ".staged");
    if (!launcher_write(&script,
                        &(struct job_launcher){file, "run", held, &(struct strlist){0}, "token",
                                               "/", false, &staged},
                        &(struct error){0}))
        abort();
    buffer_free(&script);
    strlist_free(&staged);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct attribute attributes[] = {{"cores", "4"}, {"gpus", "1"}, {"gpu", "h100"}};
    static const struct node nodes[] = {{"n1", "n1", NULL, NULL, 0, attributes, 3},
                                        {"n2", "n2", NULL, NULL, 0, attributes, 1},
                                        {"n3", "n3", NULL, NULL, 0, attributes, 2},
                                        {"n4", "n4", NULL, NULL, 0, NULL, 0}};
    const struct offer offer = {.nodes = nodes, .count = COUNT_OF(nodes)};
    struct error err;
    struct jobfile file;
    struct allocation held = {0};
    if (jobfile_parse(&file, "job", (const char *)data, size, &err) &&
        placement_find(&file, &offer, &held, &err))
        launch(&file, &held);
    free(held.shares);
    jobfile_release(&file);
    return 0;
}
