#include "clusrun/engine/capacity.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/thread.h"

#include <dirent.h>
#include <sched.h>
#include <sys/resource.h>

enum {
    MOST_DEFAULT_THREADS = 8,
    TASKS_PER_THREAD = 8, /* fewer do not pay for another thread's start */
    DESCRIPTORS_PER_THREAD = 8,
    SPARE_DESCRIPTORS = 20, /* signals, name look-ups, the agent, and connections still closing */
};

static size_t count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : MOST_DEFAULT_THREADS;
}

static size_t count_open_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return SPARE_DESCRIPTORS;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count - 3; /* the two dots, and the directory itself */
}

static size_t claim_descriptors(size_t needed)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    struct rlimit raised = {least(needed, limit.rlim_max), limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        return raised.rlim_cur;
    return limit.rlim_cur;
}

/* `room` is what the limit leaves for threads, tasks and kept connections. */
static struct capacity narrow(struct capacity capacity, size_t room, size_t per_connection,
                              size_t per_task)
{
    capacity.threads =
        least(capacity.threads, 1 + room / (TASKS_PER_THREAD * per_task + DESCRIPTORS_PER_THREAD));
    room -= least(room, capacity.threads * DESCRIPTORS_PER_THREAD);
    capacity.fanout = least(capacity.fanout, (capacity.kept ? room / 2 : room) / per_task);
    capacity.fanout += capacity.fanout == 0;
    room -= least(room, capacity.fanout * per_task);
    capacity.kept = least(capacity.kept, room / per_connection);
    return capacity;
}

struct capacity capacity_claim(struct capacity wanted, size_t per_connection, size_t others)
{
    size_t suitable = least(least(count_cores(), MOST_DEFAULT_THREADS),
                            (wanted.fanout + TASKS_PER_THREAD - 1) / TASKS_PER_THREAD);
    struct capacity capacity = wanted;
    capacity.threads = least(wanted.threads ? wanted.threads : suitable, wanted.fanout);
    size_t allowed = thread_allowance(capacity.threads);
    if (!wanted.is_quiet && wanted.threads && allowed < capacity.threads)
        notice("working with %zu of %zu threads, to stay within ulimit -u and -v", allowed,
               capacity.threads);
    capacity.threads = least(capacity.threads, allowed);
    size_t fixed = count_open_descriptors() + SPARE_DESCRIPTORS;
    size_t connections = wanted.kept > wanted.fanout ? wanted.kept : wanted.fanout;
    size_t needed = fixed + capacity.threads * DESCRIPTORS_PER_THREAD +
                    connections * per_connection + wanted.fanout * others;
    size_t limit = claim_descriptors(needed);
    if (limit >= needed)
        return capacity;

    capacity =
        narrow(capacity, limit - least(limit, fixed), per_connection, per_connection + others);
    if (wanted.is_quiet)
        return capacity;
    if (capacity.kept < wanted.kept)
        notice("running %zu at a time and keeping %zu of %zu connections open, as only %zu files "
               "may be open; `ulimit -n %zu` would allow all",
               capacity.fanout, capacity.kept, wanted.kept, limit, needed);
    else if (capacity.fanout < wanted.fanout)
        notice("running %zu at a time, not %zu, as only %zu files may be open; `ulimit -n %zu` "
               "would allow all",
               capacity.fanout, wanted.fanout, limit, needed);
    return capacity;
}
