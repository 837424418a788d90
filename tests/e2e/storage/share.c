/*
 * Preloaded to make a local directory behave like a poor network share: no links of either kind, no
 * flags to rename, no reserving of space, and fixed permissions. The environment adds faults:
 *
 *   FAIL_CLOSE=SUFFIX   closing a file of that name, open for writing, reports a full quota
 *   FULL_LATER=SUFFIX   what is written to a file of that name is lost, as only a sync tells
 *   NO_LOCKS=1          the server has no lock manager
 *   KILL_AT_RENAME=N    the process dies just before its Nth rename
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

static int refuse(int code)
{
    errno = code;
    return -1;
}

#define REFUSED(code, ...) ((void)(const void *[]){__VA_ARGS__}, refuse(code))

int symlink(const char *target, const char *name)
{
    return REFUSED(EOPNOTSUPP, target, name);
}

int symlinkat(const char *target, int directory, const char *name)
{
    return REFUSED(EOPNOTSUPP, target, &directory, name);
}

int link(const char *target, const char *name)
{
    /* ssh links its control socket, which is not on the share. */
    if (strcmp(program_invocation_short_name, "ssh") == 0)
        return (int)syscall(SYS_linkat, AT_FDCWD, target, AT_FDCWD, name, 0);
    return REFUSED(EOPNOTSUPP, target, name);
}

int linkat(int from, const char *target, int to, const char *name, int flags)
{
    return REFUSED(EOPNOTSUPP, &from, target, &to, name, &flags);
}

int fchmod(int fd, mode_t mode)
{
    return REFUSED(EPERM, &fd, &mode);
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    return REFUSED(EOPNOTSUPP, &fd, &mode, &offset, &size);
}

int renameat2(int from, const char *name, int to, const char *new_name, unsigned flags)
{
    return flags ? refuse(EINVAL) : renameat(from, name, to, new_name);
}

int renameat(int from, const char *name, int to, const char *new_name)
{
    static long count;
    const char *fatal = getenv("KILL_AT_RENAME");
    if (fatal && ++count == strtol(fatal, NULL, 10))
        raise(SIGKILL);
    return (int)syscall(SYS_renameat2, from, name, to, new_name, 0);
}

static bool name_ends_with(int fd, const char *suffix)
{
    char path[PATH_MAX] = "";
    char link_name[64];
    snprintf(link_name, sizeof link_name, "/proc/self/fd/%d", fd);
    return readlink(link_name, path, sizeof path - 1) >= (ssize_t)strlen(suffix) &&
           strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static bool is_full_later(int fd)
{
    const char *suffix = getenv("FULL_LATER");
    return suffix && name_ends_with(fd, suffix);
}

ssize_t write(int fd, const void *data, size_t size)
{
    return is_full_later(fd) ? (ssize_t)size : syscall(SYS_write, fd, data, size);
}

int fdatasync(int fd)
{
    return is_full_later(fd) ? refuse(ENOSPC) : (int)syscall(SYS_fdatasync, fd);
}

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_OFD_SETLK && getenv("NO_LOCKS"))
        return refuse(ENOLCK);
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

int close(int fd)
{
    const char *suffix = getenv("FAIL_CLOSE");
    bool fails =
        suffix && name_ends_with(fd, suffix) && (fcntl(fd, F_GETFL, 0) & O_ACCMODE) != O_RDONLY;
    int status = (int)syscall(SYS_close, fd);
    return fails ? refuse(EDQUOT) : status;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
