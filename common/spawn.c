#include "common/spawn.h"

#include "common/alloc.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STANDARD_FDS = 3,
    CLOSE_ON_EXEC_FLAG = 4 /* CLOSE_RANGE_CLOEXEC, which older C libraries do not name */
};

/* Everything that the new process needs, made beforehand since it may not allocate. */
struct spawn_launch {
    const struct spawn_request *request;
    const char *program;
    const char *directory;
    char **environment;
    pid_t parent;
    sigset_t mask; /* of the calling thread */
    int report_fd; /* gets errno if the program does not start */
};

static bool is_inherited(const char *setting, const struct strlist *extra, const char *withheld)
{
    return !strlist_find_variable(extra, setting) &&
           !(withheld && text_starts_with(setting, withheld));
}

/* The array is the caller's to free; the strings are borrowed. */
static char **merged_environment(const struct spawn_request *request)
{
    const struct strlist none = {0};
    const struct strlist *extra = request->environment ? request->environment : &none;
    char *const *base = surroundings_environment(request->surroundings);
    size_t inherited = 0;
    while (base[inherited])
        inherited++;
    char **merged = (char **)alloc_zeroed(inherited + extra->count + 1, sizeof *merged);
    size_t count = 0;
    for (size_t i = 0; i < inherited; i++)
        if (is_inherited(base[i], extra, request->withheld))
            merged[count++] = base[i];
    for (size_t i = 0; i < extra->count; i++)
        merged[count++] = extra->items[i];
    return merged;
}

/* Ours are all close-on-exec. This is for those that we inherited, or a library opened. */
static void close_others_on_exec(void)
{
#ifdef __NR_close_range
    if (syscall(__NR_close_range, STANDARD_FDS, ~0U, CLOSE_ON_EXEC_FLAG) == 0)
        return;
#endif
    /* Before Linux 5.11 they have to be listed, and opendir would allocate. */
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirent64 entries[16];
    long size = 0;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            long fd = strtol(entry->d_name, NULL, 10);
            if (fd >= STANDARD_FDS)
                (void)fcntl((int)fd, F_SETFD, FD_CLOEXEC);
            at += entry->d_reclen;
        }
    }
}

static bool place_descriptors(const int *fds)
{
    /* Copied out of the way first, since one of them may already be 0, 1 or 2. */
    int copies[STANDARD_FDS];
    for (int i = 0; i < STANDARD_FDS; i++) {
        int fd = fds[i] >= 0 ? fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        copies[i] = fd < 0 || fd >= STANDARD_FDS ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS);
        if (copies[i] < 0)
            return false;
    }
    for (int i = 0; i < STANDARD_FDS; i++)
        if (dup2(copies[i], i) < 0)
            return false;
    return true;
}

static bool prepare_process(const struct spawn_launch *launch)
{
    const struct spawn_request *request = launch->request;
    bool is_detached = request->kind >= SPAWN_DETACHED;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        if (is_detached || (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN))
            (void)sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    if (request->kind == SPAWN_HELPER &&
        (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != launch->parent))
        return false;
    if ((is_detached && setsid() < 0) || !place_descriptors(request->fds))
        return false;
    if (request->kind >= SPAWN_ISOLATED)
        close_others_on_exec();
    sigset_t none;
    sigemptyset(&none);
    return (!request->has_terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
           (!launch->directory || chdir(launch->directory) == 0) &&
           pthread_sigmask(SIG_SETMASK, is_detached ? &none : &launch->mask, NULL) == 0;
}

/* Runs in the parent's memory, so it only makes system calls. */
__attribute__((noreturn, noinline)) static void become_program(const struct spawn_launch *launch)
{
    char *const *arguments = (char *const *)launch->request->arguments;
    /* execvpe would hand a file without `#!` to sh, which ssh does not do for KnownHostsCommand. */
    bool is_exact = launch->request->kind < SPAWN_ISOLATED && strchr(launch->program, '/');
    if (prepare_process(launch))
        (is_exact ? execve : execvpe)(launch->program, arguments, launch->environment);
    int refusal = errno;
    _exit(write(launch->report_fd, &refusal, sizeof refusal) < 0);
}

/* posix_spawn cannot ask for a signal at the parent's death, and fork copies the page tables. */
static pid_t fork_program(const struct spawn_launch *launch)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();
    if (pid == 0)
        become_program(launch);
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

static int spawn_program(const struct spawn_request *request, const char *program, pid_t *pid)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    struct spawn_launch launch = {
        .request = request,
        .program = program,
        .directory = request->directory || !request->surroundings
                         ? request->directory
                         : request->surroundings->directory,
        .environment = merged_environment(request),
        .parent = getpid(),
        .report_fd = report[1],
    };
    /* None of our handlers may run in the new process while it shares our memory. */
    sigset_t all;
    sigfillset(&all);
    MUST(pthread_sigmask(SIG_SETMASK, &all, &launch.mask));
    *pid = fork_program(&launch);
    int refusal = *pid < 0 ? errno : 0;
    close(report[1]);
    if (*pid > 0 && read(report[0], &refusal, sizeof refusal) > 0)
        (void)waitpid(*pid, NULL, 0);
    MUST(pthread_sigmask(SIG_SETMASK, &launch.mask, NULL));
    close(report[0]);
    free((void *)launch.environment);
    return refusal;
}

int spawn_process(const struct spawn_request *request, pid_t *pid)
{
    const char *program = request->program ? request->program : request->arguments[0];
    if (!request->surroundings || strchr(program, '/'))
        return spawn_program(request, program, pid);
    /* execvpe would search our own $PATH. */
    char *found = spawn_find(request->surroundings, program, "/bin:/usr/bin");
    int refusal = found ? spawn_program(request, found, pid) : ENOENT;
    free(found);
    return refusal;
}

bool spawn_wait(pid_t pid)
{
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

char *spawn_find(const struct surroundings *surroundings, const char *program,
                 const char *default_path)
{
    struct strlist folders = {0};
    const char *search = surroundings_variable(surroundings, "PATH");
    strlist_split(&folders, search && *search ? search : default_path, ":");
    char *path = NULL;
    for (size_t i = 0; i < folders.count && !path; i++) {
        path = alloc_format("%s/%s", folders.items[i], program);
        surroundings_make_absolute(surroundings, &path);
        if (access(path, X_OK) != 0)
            alloc_replace(&path, NULL);
    }
    strlist_free(&folders);
    return path;
}

bool spawn_is_in_path(const char *program, const char *default_path)
{
    char *path = spawn_find(NULL, program, default_path);
    bool found = path != NULL;
    free(path);
    return found;
}
