#include "clusrun/transport/slurm/srun.h"

#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/nodeset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 9
};

void srun_add_arguments(struct strlist *arguments, const struct step_settings *settings,
                        const struct strlist *names)
{
    /* These size a new job, but would narrow a step that is to share all of one. */
    if (settings->job)
        strlist_split(arguments, "--unset=SLURM_EXCLUSIVE --unset=SRUN_CPUS_PER_TASK", " ");
    /* Where it sees this variable, srun lets the other tasks live when one node's stream breaks. */
    strlist_add(arguments, "SLURM_PTY_PORT=0");
    strlist_split(
        arguments,
        "srun --job-name=clusrun --label --input=all --mpi=none --cpu-bind=none --chdir=/ "
        "--no-kill --kill-on-bad-exit=0 --wait=0 --ntasks-per-node=1 --propagate=NONE "
        "--export=HOME,LANG,LOGNAME,PATH,SHELL,USER",
        " ");
    char *list = strlist_join(names, ",");
    strlist_adopt(arguments, alloc_format("--nodelist=%s", list));
    strlist_adopt(arguments, alloc_format("--nodes=%zu", names->count));
    strlist_adopt(arguments, alloc_format("--ntasks=%zu", names->count));
    free(list);
    /* Our own timeout comes first. This one ends a queued job if we are killed meanwhile. */
    strlist_adopt(arguments, alloc_format("--immediate=%" PRIu64, settings->timeout / 1000 + 5));
    if (settings->job) {
        strlist_adopt(arguments, alloc_format("--jobid=%s", settings->job));
        strlist_split(arguments, "--overlap --whole", " ");
    } else {
        strlist_adopt(arguments, alloc_format("--partition=%s", settings->partition));
    }
}

static bool read_number(const char **at, size_t *number)
{
    size_t digits = strspn(*at, DIGITS);
    *number = strtoul(*at, NULL, 10);
    *at += digits;
    return digits && digits <= MOST_DIGITS;
}

const char *srun_after_label(const char *line, size_t *task)
{
    line += strspn(line, " ");
    return read_number(&line, task) && text_starts_with(line, ": ") ? line + 2 : NULL;
}

bool srun_read_report(const char *line, struct srun_report *report)
{
    const char *at = srun_after_label(line, &report->task);
    if (!at || at[0] != '~' || !at[1] || at[2] != ' ')
        return false;
    report->kind = (enum agent_report)at[1];
    at += 3;
    size_t number = 0;
    if (!read_number(&at, &number) || (*at && *at != ' '))
        return false;
    report->number = (unsigned)number;
    report->text = at + (*at == ' ');
    return true;
}

static char *after(char *text, const char *words)
{
    char *found = text ? strstr(text, words) : NULL;
    return found ? found + strlen(words) : NULL;
}

/* Returns the nodes, or NULL. The cause leaves them out, so that equal causes fold. */
static char *find_failure(char *error, struct error *cause)
{
    char *nodes = after(error, "Node failure on ");
    if (nodes) {
        error_set(cause, "Slurm says that the node has failed");
        return nodes;
    }
    nodes = after(after(error, "Task launch for "), " failed on node ");
    char *why = after(nodes, ": ");
    if (why) {
        error_set(cause, "Slurm could not start a task on it: %s", why);
        return nodes;
    }
    why = after(after(error, ": task"), ": ");
    if (why && strcmp(why, "Exited with exit code 97") == 0) /* see agent.sh */
        error_set(cause, "the node has neither /usr/bin/perl nor /bin/bash");
    else if (why)
        error_set(cause, "Slurm's task on the node ended (%s)", why);
    return why ? error : NULL;
}

void srun_read_failures(char *line,
                        void (*failed)(void *owner, const char *name, const char *cause),
                        void *owner)
{
    struct error cause;
    struct error ignored;
    char *text = find_failure(after(line, "srun: error: "), &cause);
    if (!text)
        return;
    text[strcspn(text, ": ")] = '\0';
    struct nodeset *nodes = nodeset_parse(text, NULL, &ignored);
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; nodes && i < nodeset_count(nodes); i++)
        failed(owner, nodeset_name(nodes, i, name), cause.text);
    nodeset_free(nodes);
}
