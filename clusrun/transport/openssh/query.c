#include "clusrun/transport/openssh/query.h"

#include "clusrun/ssh/program.h"
#include "clusrun/transport/openssh/arguments.h"
#include "common/alloc.h"

#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define PATH_LABEL "\ncontrolpath "

enum {
    PATIENCE_S = 5 /* a Match exec may hang */
};

char *query_control_path(const struct login *login)
{
    int alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (alarm_fd < 0)
        return NULL;
    MUST(timerfd_settime(alarm_fd, 0, &(struct itimerspec){.it_value.tv_sec = PATIENCE_S}, NULL));
    struct strlist arguments = {0};
    struct buffer output = {0};
    struct program ssh;
    struct error unused;
    strlist_split(&arguments, "ssh -G -T", " ");
    bool ok = destination_arguments(login, &arguments, &unused) &&
              program_start(&ssh, (const char *const *)arguments.items, NULL, &unused) &&
              program_finish(&ssh, alarm_fd, &output);

    const char *line = ok ? strstr(buffer_text(&output), PATH_LABEL) : NULL;
    const char *start = line ? line + strlen(PATH_LABEL) : NULL;
    const char *end = start ? strchr(start, '\n') : NULL;
    char *path = end ? alloc_bytes(start, (size_t)(end - start)) : NULL;
    buffer_free(&output);
    strlist_free(&arguments);
    close(alarm_fd);
    return path;
}
