#include "common/thread.h"

#include "common/alloc.h"
#include "common/number.h"

#include <malloc.h>
#include <sys/resource.h>

enum {
    SMALL_STACK = 1 << 20,
    ARENA_SIZE = 64 << 20,       /* the address space that glibc reserves for a thread's heap */
    PROCESSES_PER_THREAD = 8,    /* a pool takes an eighth of the limit on processes */
    MEMORY_PER_THREAD = 8 << 20, /* and its stacks an eighth of the memory */
    MOST_ARENAS = 8,
    HEAP_RESERVE = 4 << 20, /* of free memory at the top of a heap; untouched, it costs nothing */
    MOST_UNUSED = 16 << 20, /* at the top, before it goes back */
    LARGEST_ON_HEAP = 1 << 20,
};

static rlim_t limit_of(int resource)
{
    struct rlimit limit;
    MUST(getrlimit((unsigned)resource, &limit));
    return limit.rlim_cur;
}

static rlim_t memory_limit(void)
{
    return least(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
}

void thread_fit_limits(void)
{
    if (memory_limit() == RLIM_INFINITY) {
        /*
         * One thread allocates output and another frees it. By default glibc would give those pages
         * back to the kernel all the time, and grow a thread's heap a page at a time.
         */
        (void)mallopt(M_TOP_PAD, HEAP_RESERVE);
        (void)mallopt(M_TRIM_THRESHOLD, MOST_UNUSED);
        (void)mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
        return;
    }
    /* Otherwise every stack is as large as `ulimit -s`, which clusters often set very high. */
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes));
    MUST(pthread_attr_setstacksize(&attributes, SMALL_STACK));
    MUST(pthread_setattr_default_np(&attributes));
    MUST(pthread_attr_destroy(&attributes));
    (void)mallopt(M_ARENA_MAX, (int)least(1 + memory_limit() / 8 / ARENA_SIZE, MOST_ARENAS));
}

size_t thread_allowance(size_t wanted)
{
    rlim_t room =
        least(limit_of(RLIMIT_NPROC) / PROCESSES_PER_THREAD, memory_limit() / MEMORY_PER_THREAD);
    return (size_t)least(wanted, room ? room : 1);
}

bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data, struct error *err)
{
    return pthread_create(thread, NULL, run, data) == 0 ||
           error_set(err, "cannot start a thread: too many processes or too little memory "
                          "(see ulimit -u and -v)");
}

void thread_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t steady;
    MUST(pthread_condattr_init(&steady));
    MUST(pthread_condattr_setclock(&steady, CLOCK_MONOTONIC));
    MUST(pthread_cond_init(condition, &steady));
    MUST(pthread_condattr_destroy(&steady));
}
