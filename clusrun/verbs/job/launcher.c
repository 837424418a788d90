#include "clusrun/verbs/job/launcher.h"

#include "clusrun/model/mpi.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RANK_LIST "OMPI_MCA_mca_base_env_list"

/*
 * It ends in REMOTE_TOKEN_VARIABLE, so the guard finds it. With LC_ it also passes through an ssh
 * that is not wrapped, where the locale is passed on, as it is by default on Debian.
 */
#define JOB_TOKEN "LC_CLUSRUN_TOKEN"

enum {
    LONGEST_VARIABLE = 128 * 1024 - 64 /* with a longer one, Linux starts no program */
};

EMBED_SCRIPT(job_inherit_script);
EMBED_SCRIPT(job_staging_start);
EMBED_SCRIPT(job_staging_end);
EMBED_SCRIPT(job_check_workdir);
EMBED_SCRIPT(job_outlive_signals);
EMBED_SCRIPT(job_run_start);
EMBED_SCRIPT(job_resolve_stream);
EMBED_SCRIPT(job_open_stderr);
EMBED_SCRIPT(job_resolve_program);
EMBED_SCRIPT(job_run_end);
EMBED_SCRIPT(ssh_wrapper_script);
EMBED_SCRIPT(ssh_wrapper_install);

/* Appends a space and the path, with ./ so that no name reads as an option. */
static void add_path(struct buffer *out, const char *path)
{
    buffer_add_text(out, *path == '/' ? " " : " ./");
    quote_word(out, path);
}

static void add_file(struct buffer *out, const char *name, const char *content)
{
    buffer_add_text(out, "printf %s");
    quote_argument(out, content);
    buffer_format(out, " >\"${0%%/*}/%s\" || exit 1\n", name);
}

static bool add_host_file(struct buffer *out, const struct job_launcher *launcher, const char *name,
                          struct error *err)
{
    char *text =
        mpi_host_file(launcher->held, name + strlen("hosts."), launcher->uses_addresses, err);
    if (!text)
        return false;
    add_file(out, name, text);
    free(text);
    return true;
}

static void add_stagings(struct buffer *out, const struct job_launcher *launcher)
{
    static const char *const names[] = {
        [CREATION_OVERWRITE] = "overwrite", [CREATION_APPEND] = "append", [CREATION_KEEP] = "keep"};
    const struct jobfile *file = launcher->file;
    if (!file->staging_count)
        return;
    quote_assignment(out, "clusrun_inherit", job_inherit_script);
    buffer_add_text(out, job_staging_start);
    for (size_t i = 0; i < file->staging_count; i++) {
        if (!file->stagings[i].source)
            continue;
        buffer_format(out, "stage %s", names[file->stagings[i].creation]);
        add_path(out, launcher->staged->items[i]);
        add_path(out, file->stagings[i].name);
        buffer_add_byte(out, '\n');
    }
    buffer_add_text(out, job_staging_end);
}

static bool is_given(const struct job_launcher *launcher, const char *name)
{
    const struct strlist *given = launcher->environment;
    for (size_t i = 0; i < given->count; i++)
        if (text_starts_with(given->items[i], name) && given->items[i][strlen(name)] == '=')
            return true;
    return false;
}

/* A variable that --env gives is left as it is. */
static void add_variable(struct buffer *out, const struct job_launcher *launcher, const char *name,
                         const char *value)
{
    if (is_given(launcher, name))
        return;
    buffer_format(out, "export %s=", name);
    quote_word(out, value);
    buffer_add_byte(out, '\n');
}

static void add_count(struct buffer *out, const struct job_launcher *launcher, const char *name,
                      uint64_t count)
{
    char *text = alloc_format("%" PRIu64, count);
    add_variable(out, launcher, name, text);
    free(text);
}

static uint64_t process_count(const struct allocation *held)
{
    uint64_t count = 0;
    for (size_t i = 0; i < held->count; i++)
        count += held->shares[i].processes;
    return count;
}

static void add_node_list(struct buffer *out, const struct job_launcher *launcher)
{
    const struct allocation *held = launcher->held;
    struct buffer list = {0};
    buffer_format(&list, "%zu", held->count);
    for (size_t i = 0; i < held->count; i++) {
        const struct node *node = &held->shares[i].node;
        buffer_format(&list, " %s %" PRIu64,
                      launcher->uses_addresses && node->address ? node->address : node->host,
                      held->shares[i].processes);
    }
    if (list.size <= LONGEST_VARIABLE)
        add_variable(out, launcher, "CCP_NODES", list.data);
    else
        notice("$CCP_NODES is not set, as it cannot hold %zu nodes", held->count);
    buffer_free(&list);
}

/* PBS_ENVIRONMENT stays unset: with it, MPI launchers would look for PBS's own daemon. */
static void add_pbs_variables(struct buffer *out, const struct job_launcher *launcher)
{
    static const char *const host_files[][2] = {{"PBS_NODEFILE", "pbs"},
                                                {"HYDRA_HOST_FILE", "pbs"},
                                                {"OMPI_MCA_orte_default_hostfile", "openmpi"},
                                                {"PRTE_MCA_prte_default_hostfile", "openmpi"}};
    for (size_t i = 0; i < COUNT_OF(host_files); i++)
        if (!is_given(launcher, host_files[i][0]))
            buffer_format(out, "export %s=\"${0%%/*}/hosts.%s\"\n", host_files[i][0],
                          host_files[i][1]);
    add_variable(out, launcher, "PBS_O_WORKDIR", launcher->origin);
    add_variable(out, launcher, "PBS_JOBID", launcher->run_id);
    add_variable(out, launcher, "PBS_JOBNAME", launcher->file->name);
    if (launcher->file->queue)
        add_variable(out, launcher, "PBS_QUEUE", launcher->file->queue);
    add_count(out, launcher, "PBS_NP", process_count(launcher->held));
    add_count(out, launcher, "PBS_NUM_NODES", launcher->held->count);
    add_count(out, launcher, "PBS_NUM_PPN", launcher->held->shares[0].processes);
    add_node_list(out, launcher);
}

/* As in PBS Professional, the first chunk of the request gives the number of threads. */
static void add_threads(struct buffer *out, const struct job_launcher *launcher)
{
    const struct jobfile *file = launcher->file;
    const struct demand *first = file->demands;
    if (!file->script || !first->threads)
        return;
    add_count(out, launcher, "NCPUS", first->threads);
    add_count(out, launcher, "OMP_NUM_THREADS", first->threads);
    /* A script that leaves the launch to another may have placement options that we cannot see. */
    if (first->slots >= 2 * first->processes &&
        (strstr(file->script, "mpirun") || strstr(file->script, "mpiexec")))
        buffer_add_text(out, mpi_unbind(file->script));
}

static void add_file_variables(struct buffer *out, const struct job_launcher *launcher)
{
    const struct strlist *settings = &launcher->file->environment;
    for (size_t i = 0; i < settings->count; i++) {
        const char *equals = strchr(settings->items[i], '=');
        char *name = alloc_bytes(settings->items[i], strcspn(settings->items[i], "="));
        const char *value = equals ? equals + 1 : getenv(name);
        if (value)
            add_variable(out, launcher, name, value);
        else if (!is_given(launcher, name))
            notice("not acted on: -v %s, which is not set here", name);
        free(name);
    }
}

/* Open MPI gives ranks on other nodes only the variables that are listed. Hydra gives them all. */
static void add_rank_variables(struct buffer *out, const struct job_launcher *launcher)
{
    const struct strlist *lists[] = {&launcher->file->environment, launcher->environment};
    struct buffer names = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const char *setting = lists[list]->items[i];
            if (!text_starts_with(setting, "OMPI_")) /* Open MPI passes these on by itself */
                buffer_format(&names, "%s%.*s", names.size ? ";" : "", (int)strcspn(setting, "="),
                              setting);
        }
    }
    if (names.size)
        buffer_format(out, "export " RANK_LIST "=\"${" RANK_LIST ":+$" RANK_LIST ";}%s\"\n",
                      names.data);
    buffer_free(&names);
}

/* The length of `$NAME` or `${NAME}` at `text` if PBS would expand it in a path; else 0. */
static size_t variable_length(const char *text)
{
    static const char *const names[] = {"PBS_JOBID", "PBS_JOBNAME", "PBS_O_WORKDIR", "HOME",
                                        "USER"};
    if (*text != '$')
        return 0;
    bool has_braces = text[1] == '{';
    const char *name = text + 1 + has_braces;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *end = name + strlen(names[i]);
        if (strncmp(name, names[i], strlen(names[i])) == 0 &&
            (has_braces ? *end == '}' : !isalnum((unsigned char)*end) && *end != '_'))
            return (size_t)(end - text) + has_braces;
    }
    return 0;
}

/* Appends the path in double quotes, with only `~/` and those variables left to the shell. */
static void add_expanded(struct buffer *out, const char *path)
{
    buffer_add_byte(out, '"');
    if (strncmp(path, "~/", 2) == 0) {
        buffer_add_text(out, "$HOME");
        path++;
    }
    while (*path) {
        size_t length = variable_length(path);
        if (!length && strchr("$`\"\\", *path))
            buffer_add_byte(out, '\\');
        length += !length;
        buffer_add(out, path, length);
        path += length;
    }
    buffer_add_byte(out, '"');
}

/* Leaves the path in "$1". For PBS it starts where the job was sent from, and may be a folder. */
static void add_stream_path(struct buffer *out, const struct jobfile *file, const char *path,
                            char letter)
{
    buffer_add_text(out, "set --");
    if (!file->script) {
        add_path(out, path);
        buffer_add_byte(out, '\n');
        return;
    }
    buffer_add_byte(out, ' ');
    add_expanded(out, path);
    buffer_format(out, " %c\n%s", letter, job_resolve_stream);
}

static void add_streams(struct buffer *out, const struct jobfile *file)
{
    if (file->input) {
        add_stream_path(out, file, file->input, 'i');
        buffer_add_text(out, "exec <\"$1\" || exit 1\n");
    }
    if (file->output && file->output_joins_error)
        notice("not acted on: -o %s, as -j eo sends stdout to stderr", file->output);
    else if (file->output) {
        add_stream_path(out, file, file->output, 'o');
        buffer_add_text(out, "exec >\"$1\" || exit 1\n");
    }
    if (file->error && file->error_joins_output)
        notice("not acted on: -e %s, as -j oe sends stderr to stdout", file->error);
    else if (file->error) {
        add_stream_path(out, file, file->error, 'e');
        buffer_add_text(out, job_open_stderr);
    }
    if (file->error_joins_output || file->output_joins_error)
        buffer_add_text(out, file->error_joins_output ? "exec 2>&1\n" : "exec >&2\n");
}

static void add_script_start(struct buffer *out, const struct jobfile *file)
{
    buffer_add_text(out, file->command.count ? "exec" : "exec \"${SHELL:-/bin/sh}\"");
    for (size_t i = 0; i < file->command.count; i++)
        quote_argument(out, file->command.items[i]);
    buffer_add_text(out, " \"${0%/*}/script\"\n");
}

static void add_program_start(struct buffer *out, const struct job_launcher *launcher)
{
    const struct jobfile *file = launcher->file;
    buffer_add_text(out, "set --");
    quote_argument(out, file->command.items[0]);
    buffer_format(out, "\n%sexec", job_resolve_program);
    if (file->mpi_processes)
        buffer_format(out, " mpiexec -n %" PRIu64,
                      file->mpi_processes == JOBFILE_ALL_PROCESSES ? process_count(launcher->held)
                                                                   : file->mpi_processes);
    buffer_add_text(out, " \"$1\"");
    for (size_t i = 1; i < file->command.count; i++)
        quote_argument(out, file->command.items[i]);
    buffer_add_byte(out, '\n');
}

/* Marks the processes that the job starts on its other nodes, so that a stop can find them. */
static void add_ssh_wrapper(struct buffer *out, const char *token)
{
    /* The test is true in csh and fish, where both kinds of quote treat a backslash alike. */
    char *mark = alloc_format("test \"\\\\\" = '\\\\' && setenv " JOB_TOKEN
                              " %s || export " JOB_TOKEN "=%s;",
                              token, token);
    buffer_format(out, "export " JOB_TOKEN "=%s\nset -- " SSH_WRAPPER_DIRECTORY "%s", token, token);
    quote_argument(out, mark);
    quote_argument(out, ssh_wrapper_script);
    buffer_format(out, "\n%s", ssh_wrapper_install);
    free(mark);
}

bool launcher_write(struct buffer *out, const struct job_launcher *launcher, struct error *err)
{
    const struct jobfile *file = launcher->file;
    add_stagings(out, launcher);
    if (!add_host_file(out, launcher, "hosts.pbs", err) ||
        !add_host_file(out, launcher, "hosts.openmpi", err))
        return false;
    if (file->script)
        add_file(out, "script", file->script);
    add_pbs_variables(out, launcher);
    if (file->script && strstr(file->script, "PBS_O_WORKDIR"))
        buffer_add_text(out, job_check_workdir);
    buffer_add_text(out, job_outlive_signals);
    quote_assignment(out, "clusrun_token", launcher->token);
    if (launcher->held->count > 1)
        add_ssh_wrapper(out, launcher->token);
    buffer_add_text(out, job_run_start);
    add_threads(out, launcher);
    add_file_variables(out, launcher);
    buffer_add_text(out, "[ -z \"$clusrun_wrapper\" ] || PATH=$clusrun_wrapper:$PATH\n");
    if (file->mpi_processes)
        add_rank_variables(out, launcher);
    add_streams(out, file);
    if (file->script)
        add_script_start(out, file);
    else
        add_program_start(out, launcher);
    buffer_add_text(out, job_run_end);
    return true;
}
