#include "clusrun/record/process_session.h"

#include "common/file.h"
#include "common/process.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROC_FILE_LIMIT = 4096,
    MOST_ANCESTORS = 100
};

/* False unless the process is alive and in the session of `member`, whose place it then takes. */
static bool step_to(pid_t id, struct process_facts *member)
{
    struct process_facts other;
    bool is_member = process_read(id, &other) && other.session == member->session;
    if (is_member)
        *member = other;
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
    struct process_facts member;
    if (!process_find_outermost(&member) || member.session <= 0)
        return false;
    session->joined = member.started;
    /* A script outlives its session's leader when the terminal is closed. */
    if (!step_to(member.session, &member))
        for (int step = 0; step < MOST_ANCESTORS && step_to(member.parent, &member);)
            step++;
    session->since = member.started;
    make_key(member.session, &session->key);
    return true;
}
