#include "clusrun/transport/openssh/query.h"

#include "clusrun/ssh/program.h"
#include "clusrun/transport/openssh/arguments.h"
#include "common/alloc.h"

#include <string.h>

#define PATH_LABEL "\ncontrolpath "

enum {
    TIMEOUT_S = 5 /* a Match exec may hang */
};

char *query_control_path(const struct login *login)
{
    struct strlist arguments = {0};
    struct buffer output = {0};
    struct program ssh;
    struct error unused;
    strlist_split(&arguments, "ssh -G -T", " ");
    bool ok = destination_arguments(login, &arguments, &unused) &&
              program_start(&ssh, (const char *const *)arguments.items, NULL, &unused) &&
              program_finish_within(&ssh, TIMEOUT_S, &output);

    const char *line = ok ? strstr(buffer_text(&output), PATH_LABEL) : NULL;
    const char *start = line ? line + strlen(PATH_LABEL) : NULL;
    const char *end = start ? strchr(start, '\n') : NULL;
    char *path = end ? alloc_bytes(start, (size_t)(end - start)) : NULL;
    buffer_free(&output);
    strlist_free(&arguments);
    return path;
}
