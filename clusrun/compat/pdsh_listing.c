#include "clusrun/compat/pdsh_listing.h"

#include "clusrun/cli/version.h"
#include "clusrun/compat/pdsh_hostlist.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define RCMD_TYPES "rcmd modules: ssh,exec (default: %s)\n"

int pdsh_list_usage(const struct pdsh_call *call)
{
    (void)fprintf(stderr,
                  "Usage: %s [options] %s"
                  "  -w HOSTS    the targets: [rcmd:][user@]n[1-4], ^FILE, /REGEX/, -EXCLUDED, or "
                  "- for stdin\n"
                  "  -x HOSTS    leave these out\n"
                  "  -g, -X      take or leave out the nodes of a genders query or a dsh group\n"
                  "  -j, -P      the nodes of these Slurm jobs (or all), or partitions\n"
                  "  -a, -A      all nodes of genders, without or with those marked pdsh_all_skip\n"
                  "  -F FILE     the genders file; -i swaps its canonical and alternate names\n"
                  "  -q, -Q      list the settings and the targets, and run nothing\n"
                  "  -R TYPE     the rcmd type\n"
                  "  -l USER     log in as USER\n"
                  "  -f N        at most N hosts at once (32)\n"
                  "  -t, -u      the seconds allowed for connecting, and for the command\n"
                  "  -N, -K      no host names before lines; keep their domains\n"
                  "This is clusrun under the name %s; see clusrun-switching(7).\n"
                  "available " RCMD_TYPES,
                  call->tool,
                  call->is_copy ? "SOURCE... TARGET\n"
                                  "  -r          copy directories\n"
                                : "[COMMAND...]\n"
                                  "  -S          exit with the highest status of any host\n"
                                  "  -k          stop all hosts when one fails\n",
                  call->tool, call->rcmd);
    return PDSH_STATUS_ERROR;
}

int pdsh_list_version(const struct pdsh_call *call)
{
    printf("pdsh (clusrun " CLUSRUN_VERSION ")\n" RCMD_TYPES "misc modules: " PDSH_MODULES "\n",
           call->rcmd);
    return 0;
}

static const char *yes_or_no(bool value)
{
    return value ? "Yes" : "No";
}

static void list_command(const struct pdsh_call *call)
{
    char *command = strlist_join(&call->operands, " ");
    printf("-- DSH-specific options --\nSeparate stderr/stdout\tYes\n");
    printf("Path prepended to cmd\t%s\n", call->path_setting ? call->path_setting : "none");
    printf("Appended to cmd         none\nCommand:\t\t%s\n",
           call->operands.count ? command : "none");
    free(command);
}

static void list_copy(const struct pdsh_call *call)
{
    const struct strlist *paths = &call->operands;
    printf("-- PCP-specific options --\nInfile(s)\t\t");
    for (size_t i = 0; i + 1 < paths->count; i++)
        printf("%s%s", i ? ", " : "", paths->items[i]);
    printf("\nOutfile\t\t\t%s\n", paths->items[paths->count - 1]);
    printf("Recursive\t\t%s\n", yes_or_no(call->is_recursive));
    printf("Preserve mod time/mode\t%s\n", yes_or_no(call->preserves));
}

/* Scripts read these lines, above all the last, so their labels and tabs are pdsh's. */
int pdsh_list_settings(const struct pdsh_call *call, const struct nodeset *hosts)
{
    (call->is_copy ? list_copy : list_command)(call);
    printf("Full program pathname\t%s\nRemote program path\tnone\n", program_invocation_name);
    printf("\n-- Generic options --\n");
    printf("Local username\t\t%s\nLocal uid     \t\t%s\n", call->account.name, call->account.uid);
    printf("Remote username\t\t%s\nRcmd type\t\t%s\n", call->user, call->rcmd);
    printf("one ^C will kill pdsh   %s\n", yes_or_no(call->is_batch));
    printf("Connect timeout (secs)\t%" PRIu64 "\n", call->connect_seconds);
    printf("Command timeout (secs)\t%" PRIu64 "\n", call->command_seconds);
    printf("Fanout\t\t\t%" PRIu64 "\n", call->fanout);
    printf("Display hostname labels\t%s\n", yes_or_no(call->has_labels));
    printf("Debugging       \t%s\n", yes_or_no(call->is_debugging));
    char *text = pdsh_hostlist_text(hosts, call->query == 'q');
    printf("\n-- Target nodes --\n%s\n", text);
    free(text);
    return 0;
}
