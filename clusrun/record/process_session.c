#include "clusrun/record/process_session.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/strlist.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROC_FILE_LIMIT = 4096,
    MOST_ANCESTORS = 100,

    /* In /proc/PID/stat, counted from the field after the program's name. */
    PARENT_FIELD = 1,
    SESSION_FIELD = 3,
    START_FIELD = 19
};

struct session_member {
    pid_t parent;
    uint64_t started;
};

/* False unless the process is alive and in that session. */
static bool read_member(pid_t pid, pid_t session_id, struct session_member *member)
{
    struct error ignored;
    struct buffer text = {0};
    struct strlist fields = {0};
    char *path = alloc_format("/proc/%d/stat", (int)pid);
    const char *name_end =
        file_read(path, PROC_FILE_LIMIT, &text, &ignored) ? strrchr(buffer_text(&text), ')') : NULL;
    if (name_end)
        strlist_split(&fields, name_end + 1, " ");
    bool is_member =
        fields.count > START_FIELD && strtol(fields.items[SESSION_FIELD], NULL, 10) == session_id;
    if (is_member)
        *member = (struct session_member){(pid_t)strtol(fields.items[PARENT_FIELD], NULL, 10),
                                          strtoull(fields.items[START_FIELD], NULL, 10)};
    strlist_free(&fields);
    buffer_free(&text);
    free(path);
    return is_member;
}

static void make_key(pid_t session_id, struct digest *key)
{
    struct error ignored;
    struct buffer text = {0};
    char host[HOST_NAME_MAX + 1] = "";
    if (!file_read("/proc/sys/kernel/random/boot_id", PROC_FILE_LIMIT, &text, &ignored))
        (void)gethostname(host, sizeof host - 1);
    struct stat container = {0};
    (void)stat("/proc/self/ns/pid", &container);
    buffer_format(&text, "%s %llu %d", host, (unsigned long long)container.st_ino, (int)session_id);
    digest_bytes(text.data, text.size, key);
    buffer_free(&text);
}

bool process_session_find(struct process_session *session)
{
    pid_t id = getsid(0);
    struct session_member member;
    if (id <= 0 || !read_member(getpid(), id, &member))
        return false;
    session->joined = member.started;
    /* A script outlives its session's leader when the terminal is closed. */
    if (!read_member(id, id, &member))
        for (int step = 0; step < MOST_ANCESTORS && read_member(member.parent, id, &member);)
            step++;
    session->since = member.started;
    make_key(id, &session->key);
    return true;
}
