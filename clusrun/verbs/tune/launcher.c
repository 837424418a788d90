#include "clusrun/verbs/tune/launcher.h"

#include "clusrun/model/mpi.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"

#include <stdlib.h>
#include <string.h>

#define END_MARK "clusrun-tune-end " /* as in launcher.sh */

EMBED_SCRIPT(tune_ending);
EMBED_SCRIPT(tune_find_program);
EMBED_SCRIPT(tune_survey);
EMBED_SCRIPT(tune_machine_facts);
EMBED_SCRIPT(tune_write_files);
EMBED_SCRIPT(tune_choose_network);
EMBED_SCRIPT(tune_launch);

char *launcher_confirmed(const char *script)
{
    return alloc_format("%s%s", tune_ending, script);
}

char *launcher_read_end(const char *output, int *status)
{
    const char *line = strstr(output, END_MARK);
    if (!line || !strchr(line, '\n'))
        return NULL;
    char *rest = NULL;
    *status = (int)strtol(line + strlen(END_MARK), &rest, 10);
    if (*rest != ' ')
        return NULL;
    char *rows = alloc_bytes(rest, strcspn(rest, "\n"));
    for (char *at = rows; (at = strchr(at, ';'));)
        *at = '\n';
    return rows;
}

static void add_program(struct buffer *out, const char *program)
{
    bool is_at_home = strncmp(program, "~/", 2) == 0;
    buffer_add_text(out, is_at_home ? "name=$HOME/" : "name=");
    quote_word(out, is_at_home ? program + 2 : program);
    buffer_format(out, "; %s", tune_find_program);
}

char *launcher_survey(const struct launcher *launcher)
{
    struct buffer script = {0};
    add_program(&script, launcher->program);
    buffer_add_text(&script, "set --");
    quote_argument(&script, tune_machine_facts);
    buffer_format(&script, "; %s", tune_survey);
    return buffer_take(&script);
}

/* Defines a function that prints the text. Each line is a word, since csh cannot quote a newline.
 */
static void add_printer(struct buffer *out, const char *name, const char *text)
{
    struct strlist lines = {0};
    strlist_split(&lines, text, "\n");
    buffer_format(out, "%s() { printf '%%s\\n'", name);
    for (size_t i = 0; i < lines.count; i++)
        quote_argument(out, lines.items[i]);
    buffer_add_text(out, "; }; ");
    strlist_free(&lines);
}

static void add_launch(struct buffer *out, const struct launcher *launcher,
                       const struct tuning *tuning, struct problem problem)
{
    buffer_format(
        out,
        "clusrun_threads=${OMP_NUM_THREADS:-%u}; if test \"$clusrun_threads\" != 1; then :; %sfi; ",
        tuning_active(tuning).threads, mpi_unbind(launcher->mpirun));
    buffer_format(out, "set -- -np %u env %s \"OMP_NUM_THREADS=$clusrun_threads\"",
                  problem.rows * problem.columns, launcher->mark);
    for (size_t i = 0; i < launcher->environment->count; i++) {
        const char *name = launcher->environment->items[i];
        int length = (int)strcspn(name, "=");
        buffer_format(out, " \"%.*s=$%.*s\"", length, name, length, name);
    }
    buffer_add_text(out, "; ");
    quote_assignment(out, "launcher", launcher->mpirun);
    buffer_add_text(out, tune_launch);
}

/* Takes over `hosts`, which has lines of "HOST RANKS". */
static char *trial_script(const struct launcher *launcher, const struct tuning *tuning,
                          struct problem problem, char *hosts, bool chooses_network)
{
    struct buffer script = {0};
    struct buffer input = {0};
    hpl_dat_write(&input, problem, &tuning->options.start.method);
    add_program(&script, launcher->program);
    add_printer(&script, "clusrun_input", input.data);
    add_printer(&script, "clusrun_hosts", hosts);
    buffer_add_text(&script, tune_write_files);
    if (chooses_network) {
        hosts[strcspn(hosts, " ")] = '\0';
        quote_assignment(&script, "address", hosts);
        buffer_add_text(&script, tune_choose_network);
    }
    add_launch(&script, launcher, tuning, problem);
    buffer_free(&input);
    free(hosts);
    return buffer_take(&script);
}

char *launcher_on_each(const struct launcher *launcher, const struct tuning *tuning,
                       struct problem problem)
{
    char *hosts = alloc_format("localhost %u", problem.rows * problem.columns);
    return trial_script(launcher, tuning, problem, hosts, false);
}

char *launcher_on_all(const struct launcher *launcher, const struct tuning *tuning,
                      struct problem problem)
{
    if (tuning_active(tuning).count == 1)
        return launcher_on_each(launcher, tuning, problem);
    struct allocation active = {.shares = alloc_zeroed(tuning->node_count, sizeof *active.shares)};
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        const struct tuned_node *tuned = &tuning->nodes[rank];
        if (!tuned->left_out)
            active.shares[active.count++] =
                (struct share){.node = *tuned->node, .processes = tuned->machine.ranks};
    }
    char *hosts = mpi_host_file(&active, "msmpi", true, &(struct error){0});
    if (!hosts) /* every node that takes part has a rank */
        abort();
    free(active.shares);
    return trial_script(launcher, tuning, problem, hosts, launcher->names_network);
}
