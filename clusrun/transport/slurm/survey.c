#include "clusrun/transport/slurm/survey.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

enum survey_field {
    FIELD_NAME,
    FIELD_PARTITION,
    FIELD_AVAILABILITY,
    FIELD_STATE,
    FIELD_COUNT /* the reason is the rest of the line */
};

enum partition_rank {
    PARTITION_CLOSED,
    PARTITION_UP,
    PARTITION_DEFAULT
};

struct survey_entry {
    char *partition;
    enum partition_rank rank;
    char *state;
    char *reason;
};

struct slurm_survey {
    const char *job;
    const char *partitions;
    struct table *entries;
    struct nodeset *allocated;
};

struct slurm_survey *survey_new(const char *job, const char *partitions)
{
    struct slurm_survey *survey = alloc_zeroed(1, sizeof *survey);
    *survey = (struct slurm_survey){job, job ? NULL : partitions, table_new(), nodeset_new()};
    return survey;
}

static void free_entry(void *self)
{
    struct survey_entry *entry = self;
    if (!entry)
        return;
    free(entry->partition);
    free(entry->state);
    free(entry->reason);
    free(entry);
}

void survey_free(struct slurm_survey *survey)
{
    table_free(survey->entries, free_entry);
    nodeset_free(survey->allocated);
    free(survey);
}

void survey_sinfo_arguments(const struct slurm_survey *survey, struct strlist *arguments)
{
    strlist_split(arguments, "sinfo --noheader --Node --format=%N|%P|%a|%T|%E", " ");
    if (survey->job)
        strlist_add(arguments, "--all");
    if (survey->partitions)
        strlist_adopt(arguments, alloc_format("--partition=%s", survey->partitions));
}

void survey_read_sinfo(struct slurm_survey *survey, char *line)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&line, "|");
    if (!line)
        return;
    char *partition = fields[FIELD_PARTITION];
    enum partition_rank rank = strchr(partition, '*') ? PARTITION_DEFAULT : PARTITION_UP;
    if (strcmp(fields[FIELD_AVAILABILITY], "up") != 0)
        rank = PARTITION_CLOSED;
    void **slot = table_slot(survey->entries, fields[FIELD_NAME], strlen(fields[FIELD_NAME]));
    struct survey_entry *entry = *slot;
    if (entry && entry->rank >= rank)
        return;
    free_entry(entry);
    *slot = entry = alloc_zeroed(1, sizeof *entry);
    *entry = (struct survey_entry){alloc_bytes(partition, strcspn(partition, "*")), rank,
                                   alloc_text(fields[FIELD_STATE]),
                                   alloc_text(strcmp(line, "none") == 0 ? "" : line)};
}

void survey_squeue_arguments(const struct slurm_survey *survey, struct strlist *arguments)
{
    strlist_split(arguments, "squeue --noheader --states=RUNNING --format=%N", " ");
    strlist_adopt(arguments, alloc_format("--jobs=%s", survey->job));
}

void survey_read_squeue(struct slurm_survey *survey, const char *line)
{
    struct error ignored;
    struct nodeset *nodes = nodeset_parse(line, NULL, &ignored);
    if (nodes)
        nodeset_unite(survey->allocated, nodes);
    nodeset_free(nodes);
}

/* A node that is being drained still runs the steps of the jobs that it has. */
static bool takes_work(const char *state, bool has_job)
{
    static const char *const refusing[] = {"down", "drain", "fail", "future", "inval"};
    if (strchr(state, '*'))
        return false;
    for (size_t i = 0; i < COUNT_OF(refusing) && !has_job; i++)
        if (text_starts_with(state, refusing[i]))
            return false;
    return true;
}

static bool refuse_state(const struct survey_entry *entry, struct error *err)
{
    return error_set(err, "Slurm has it as %.*s%s%s%s%s; it needs SSH",
                     (int)strspn(entry->state, "abcdefghijklmnopqrstuvwxyz_"), entry->state,
                     strchr(entry->state, '*') ? " and not responding" : "",
                     *entry->reason ? " (" : "", entry->reason, *entry->reason ? ")" : "");
}

bool survey_classify(const struct slurm_survey *survey, const char *name,
                     struct node_class *node_class, struct error *err)
{
    const struct survey_entry *entry = table_get(survey->entries, name, strlen(name));
    *node_class = (struct node_class){"", ""};
    if (survey->job && !nodeset_count(survey->allocated))
        return error_set(err, "$SLURM_JOB_ID names job %s, which is not running", survey->job);
    if (survey->job && !nodeset_has(survey->allocated, name))
        return error_set(err, "not in the allocation of job %s", survey->job);
    if (entry && !takes_work(entry->state, survey->job != NULL))
        return refuse_state(entry, err);
    if (survey->job)
        return true;
    if (!entry && survey->partitions)
        return error_set(err, "not in partition %s, which $SLURM_PARTITION names",
                         survey->partitions);
    if (!entry)
        return error_set(err, "Slurm has no node of this name in a partition that is open to you");
    if (entry->rank == PARTITION_CLOSED)
        return error_set(err, "its partition %s is not up; it needs SSH", entry->partition);
    bool is_free = strcmp(entry->state, "completing") == 0 || strcmp(entry->state, "idle") == 0;
    *node_class = (struct node_class){entry->partition, is_free ? "idle" : entry->state};
    return true;
}
