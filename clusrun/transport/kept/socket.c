#include "clusrun/transport/kept/socket.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define OWN_PROGRAM "/proc/self/exe"

char *keeper_identity(void)
{
    static const char *const files[] = {OWN_PROGRAM, "/", "/proc/self/ns/net", "/proc/self/ns/mnt"};
    static const char *const variables[] = {"HOSTALIASES", "LOCALDOMAIN", "RES_OPTIONS",
                                            "LD_PRELOAD"};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat status = {0};
        (void)stat(files[i], &status);
        buffer_format(&text, "%ju:%ju ", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    }
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        buffer_format(&text, "%s\n", text_from_environment(variables[i], ""));
    int count = getgroups(0, NULL);
    gid_t *groups = alloc_zeroed((size_t)count + 1, sizeof *groups);
    count = getgroups(count, groups);
    for (int i = -1; i < count; i++)
        buffer_format(&text, " %ju", (uintmax_t)(i < 0 ? getegid() : groups[i]));
    free(groups);
    return buffer_take(&text);
}

/* After su or sudo, the variable may still name the folder of the user before. */
static char *folder_path(void)
{
    const char *runtime = text_from_environment("XDG_RUNTIME_DIR", "");
    struct stat status;
    if (*runtime == '/' && stat(runtime, &status) == 0 && status.st_uid == geteuid())
        return alloc_format("%s/clusrun", runtime);
    return alloc_format("%s/clusrun-%ju", file_temporary_directory(), (uintmax_t)geteuid());
}

static int open_folder(bool may_create, struct error *err)
{
    char *path = folder_path();
    struct stat status;
    int folder = -1;
    if (may_create && mkdir(path, S_IRWXU) != 0 && errno != EEXIST) {
        error_system(err, errno, "cannot make %s", path);
    } else if ((folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0) {
        error_system(err, errno, "cannot open %s", path);
    } else if (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
               status.st_mode & (S_IRWXG | S_IRWXO)) {
        error_set(err, "%s is not yours alone; remove it, or set XDG_RUNTIME_DIR", path);
        close(folder);
        folder = -1;
    }
    free(path);
    return folder;
}

/* By way of the descriptor, as the folder's path may be too long. Machines may share the folder. */
static struct sockaddr_un address_in(int folder)
{
    char machine[HOST_NAME_MAX + 1] = "";
    (void)gethostname(machine, HOST_NAME_MAX);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/keeper.%s", folder,
                   machine);
    return address;
}

static int connect_to(const struct sockaddr_un *address, struct error *err)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof *address) != 0)
        error_system(err, errno == ECONNREFUSED ? ENOENT : errno, "cannot reach the keeper");
    else if (!trust_peer_is_us(fd))
        error_set(err, "another user listens at the keeper's socket");
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

/*
 * The program that is started leaves a child as the keeper, and ends at once. Our environment may
 * hold secrets, so it gets only what its libraries read.
 */
static bool run_keeper(int listener, struct error *err)
{
    static const char *const passed[] = {"HOME=*",        "HOSTALIASES=*",  "LOCALDOMAIN=*",
                                         "RES_OPTIONS=*", "LD_*",           "NSS_WRAPPER_*",
                                         "OPENSSL_*",     "*SAN_OPTIONS=*", NULL};
    struct surroundings own = {.directory = "/"};
    for (char *const *each = surroundings_environment(NULL); *each; each++)
        if (text_matches_any(*each, passed))
            strlist_add(&own.environment, *each);
    struct spawn_request request = {.kind = SPAWN_ISOLATED,
                                    .program = OWN_PROGRAM,
                                    .arguments =
                                        (const char *const[]){"clusrun", KEEPER_FLAG, NULL},
                                    .surroundings = &own,
                                    .fds = {listener, -1, -1}};
    pid_t pid = 0;
    int refusal = spawn_process(&request, &pid);
    strlist_free(&own.environment);
    if (refusal)
        return error_set(err, "cannot start the keeper: %s", strerror(refusal));
    (void)spawn_wait(pid);
    return true;
}

/* It is connected to first, so the keeper begins with a call and never has to wait for one. */
static int start_keeper(const struct sockaddr_un *address, struct error *err)
{
    (void)unlink(address->sun_path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int fd = -1;
    if (listener < 0 || bind(listener, (const struct sockaddr *)address, sizeof *address) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        error_system(err, errno, "cannot make the keeper's socket");
    } else if ((fd = connect_to(address, err)) >= 0 && !run_keeper(listener, err)) {
        close(fd);
        fd = -1;
    }
    if (listener >= 0)
        close(listener);
    return fd;
}

/* Of the calls that find no keeper, the one that has the folder's lock starts it. */
static int start_keeper_once(int folder, const struct sockaddr_un *address, struct error *err)
{
    if (flock(folder, LOCK_EX | LOCK_NB) != 0) {
        error_system(err, errno, "cannot lock the keeper's folder");
        return -1;
    }
    int fd = connect_to(address, err);
    return fd < 0 && err->code == ENOENT ? start_keeper(address, err) : fd;
}

int keeper_connect(bool may_start, struct error *err)
{
    int folder = open_folder(may_start, err);
    if (folder < 0)
        return -1;
    struct sockaddr_un address = address_in(folder);
    int fd = connect_to(&address, err);
    if (fd < 0 && err->code == ENOENT && may_start)
        fd = start_keeper_once(folder, &address, err);
    close(folder);
    if (fd >= 0)
        error_dismiss(err);
    return fd;
}
