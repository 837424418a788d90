#include "clusrun/verbs/tune/launcher.h"

#include "clusrun/model/binding.h"
#include "common/alloc.h"
#include "common/quote.h"
#include "hostlists/machinefile.h"

#include <stdlib.h>
#include <string.h>

#define END_MARK "clusrun-tune-end "

/*
 * The last line is short enough for one write, so no other process can print into the middle of it.
 * It has the lines of HPL's output that hpl_read_output needs, each followed by a semicolon.
 */
static const char ending[] =
    "dir=; clusrun_end() { status=$?; rows=; test -z \"$dir\" || { "
    "rows=$(cat \"$dir/stdout\" \"$dir/hpccoutf.txt\" 2>/dev/null | LC_ALL=C awk "
    "'/^[ \\t]*(W[RC][0-9]|[|][|]Ax-b[|][|])/ && n++ < 12 { printf \"%.200s;\", $0 }'); "
    "rm -rf \"$dir\"; }; printf '" END_MARK "%s %s\\n' $status \"$rows\"; exit $status; }; "
    "trap clusrun_end EXIT; trap 'exit 143' HUP INT TERM; ";

char *launcher_confirmed(const char *script)
{
    return alloc_format("%s%s", ending, script);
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

/* Sets $hpl to a path that holds in any directory. */
static void add_program(struct buffer *out, const char *program)
{
    bool is_at_home = strncmp(program, "~/", 2) == 0;
    buffer_add_text(out, is_at_home ? "name=$HOME/" : "name=");
    quote_word(out, is_at_home ? program + 2 : program);
    buffer_add_text(out, "; hpl=$(command -v -- \"$name\") && test -f \"$hpl\" && test -x \"$hpl\" "
                         "|| { printf '%s is not a program there; install it, or see --hpl\\n' "
                         "\"$name\" >&2; exit 127; }; "
                         "case $hpl in /*) ;; *) hpl=$PWD/$hpl;; esac; ");
}

char *launcher_survey(const struct launcher *launcher)
{
    struct buffer script = {0};
    add_program(&script, launcher->program);
    buffer_add_text(&script, machine_script);
    return buffer_take(&script);
}

static void add_lines_as_words(struct buffer *out, const char *text, const char *separators)
{
    struct strlist words = {0};
    strlist_split(&words, text, separators);
    for (size_t i = 0; i < words.count; i++) {
        buffer_add_byte(out, ' ');
        quote_word(out, words.items[i]);
    }
    strlist_free(&words);
}

/* The input goes under both names, so nothing needs to know which program it is. */
static void add_files(struct buffer *out, const struct tuning *tuning, struct problem problem,
                      const char *hosts)
{
    struct buffer input = {0};
    hpl_dat_write(&input, problem, &tuning->options.start.method);
    buffer_add_text(out, "dir=$(mktemp -d \"${TMPDIR:-/tmp}/clusrun-tune.XXXXXX\") || exit; "
                         "printf '%s\\n'");
    add_lines_as_words(out, input.data, "\n");
    buffer_add_text(out, " >\"$dir/HPL.dat\" && cp \"$dir/HPL.dat\" \"$dir/hpccinf.txt\" && "
                         "printf '%s %s\\n'");
    add_lines_as_words(out, hosts, " \n");
    /* Open MPI and MPICH both read a line a slot, which would be too long to send. */
    buffer_add_text(out, " | awk '{ while ($2-- > 0) print $1 }' >\"$dir/hosts\" || exit; ");
    buffer_free(&input);
}

/* Only rank 0 uses the directory, so the nodes need no shared file system. */
static void add_launch(struct buffer *out, const struct launcher *launcher,
                       const struct tuning *tuning, struct problem problem)
{
    buffer_format(
        out, "clusrun_threads=${OMP_NUM_THREADS:-%u}; if test \"$clusrun_threads\" != 1; then :; ",
        tuning_active(tuning).threads);
    binding_add_unbound(out, launcher->mpirun);
    buffer_format(out, "fi; set -- -machinefile \"$dir/hosts\" -np %u env %s",
                  problem.rows * problem.columns, launcher->mark);
    buffer_add_text(out, " \"OMP_NUM_THREADS=$clusrun_threads\"");
    for (size_t i = 0; i < launcher->environment->count; i++) {
        const char *name = launcher->environment->items[i];
        int length = (int)strcspn(name, "=");
        buffer_format(out, " \"%.*s=$%.*s\"", length, name, length, name);
    }
    buffer_add_text(out, " /bin/sh -c 'cd \"$1\" 2>/dev/null; exec \"$2\"' hpl \"$dir\" \"$hpl\"; "
                         "launcher=");
    quote_word(out, launcher->mpirun);
    /* In the background, or the shell would put its traps off until the launcher has ended. */
    buffer_add_text(out, "; { (eval \"$launcher\" '\"$@\"'); echo $? >\"$dir/status\"; } | "
                         "tee \"$dir/stdout\" & wait $!; cat \"$dir/hpccoutf.txt\" 2>/dev/null; "
                         "read -r status <\"$dir/status\" || exit 1; exit $status");
}

char *launcher_on_each(const struct launcher *launcher, const struct tuning *tuning,
                       struct problem problem)
{
    struct buffer script = {0};
    char *hosts = alloc_format("localhost %u", problem.rows * problem.columns);
    add_program(&script, launcher->program);
    add_files(&script, tuning, problem, hosts);
    add_launch(&script, launcher, tuning, problem);
    free(hosts);
    return buffer_take(&script);
}

/* "HOST RANKS" lines, to free(). */
static char *list_hosts(const struct tuning *tuning)
{
    struct node *nodes = alloc_zeroed(tuning->node_count, sizeof *nodes);
    struct attribute *slots = alloc_zeroed(tuning->node_count, sizeof *slots);
    struct strlist numbers = {0};
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        const struct tuned_node *tuned = &tuning->nodes[rank];
        size_t at = numbers.count;
        if (tuned->left_out)
            continue;
        strlist_adopt(&numbers, alloc_format("%u", tuned->machine.ranks));
        slots[at] = (struct attribute){"slots", numbers.items[at]};
        nodes[at] = (struct node){.attributes = &slots[at], .attribute_count = 1};
        nodes[at].host = tuned->node->address ? tuned->node->address : tuned->node->host;
    }
    char *text = NULL;
    size_t size = 0;
    struct error err;
    FILE *stream = open_memstream(&text, &size);
    MUST(!stream);
    MUST(!machinefile_write(stream, &(struct machinefile){.format = "msmpi"}, nodes, numbers.count,
                            &err));
    MUST(fclose(stream));
    strlist_free(&numbers);
    free(slots);
    free(nodes);
    return text;
}

/* Whatever the host file says, Open MPI spreads TCP over every interface that it finds. */
static void add_network(struct buffer *out, const char *hosts)
{
    char *first = alloc_bytes(hosts, strcspn(hosts, " "));
    buffer_add_text(out, "address=");
    quote_word(out, first);
    buffer_add_text(out,
                    "; address=$(getent ahostsv4 \"$address\" | awk '{ print $1; exit }'); "
                    "subnet=$(PATH=$PATH:/usr/sbin:/sbin ip -o -4 address show to \"$address\" "
                    "2>/dev/null | awk '{ print $4; exit }'); "
                    "test -z \"$subnet\" || "
                    "test -n \"$OMPI_MCA_btl_tcp_if_include$OMPI_MCA_btl_tcp_if_exclude\" || "
                    "export OMPI_MCA_btl_tcp_if_include=\"$subnet\"; ");
    free(first);
}

char *launcher_on_all(const struct launcher *launcher, const struct tuning *tuning,
                      struct problem problem)
{
    if (tuning_active(tuning).count == 1)
        return launcher_on_each(launcher, tuning, problem);
    struct buffer script = {0};
    char *hosts = list_hosts(tuning);
    add_program(&script, launcher->program);
    add_files(&script, tuning, problem, hosts);
    if (launcher->names_network)
        add_network(&script, hosts);
    add_launch(&script, launcher, tuning, problem);
    free(hosts);
    return buffer_take(&script);
}
