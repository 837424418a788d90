#include "clusrun/transport/key_fetch.h"

#include "clusrun/ssh/program.h"
#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"
#include "common/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_flag(struct strlist *arguments, const char *flag, char *value)
{
    if (value) {
        strlist_add(arguments, flag);
        strlist_adopt(arguments, value);
    }
}

/* Without certificates, which are not enrolled, and the types that an older ssh would refuse. */
static char *plain_types(const char *types)
{
    struct strlist all = {0};
    struct strlist plain = {0};
    strlist_split(&all, types, ",");
    for (size_t i = 0; i < all.count; i++) {
        if (!strchr(all.items[i], '@'))
            strlist_add(&plain, all.items[i]);
    }
    char *list = strlist_join(&plain, ",");
    char *option = plain.count ? alloc_format("HostKeyAlgorithms=%s", list) : NULL;
    free(list);
    strlist_free(&all);
    strlist_free(&plain);
    return option;
}

static char *hostname_option(const char *address)
{
    struct buffer option = {0};
    buffer_add_text(&option, "HostName=");
    for (const char *next = address; *next; next++)
        buffer_format(&option, *next == '%' ? "%%%c" : "%c", *next);
    return buffer_take(&option);
}

/* ssh keeps the first value that it gets, so ours come before the user's. */
static void make_arguments(const struct login *login, const char *path, struct strlist *arguments)
{
    strlist_split(arguments,
                  "ssh -N -T -a -x -S none -oBatchMode=yes -oPreferredAuthentications=none "
                  "-oStrictHostKeyChecking=accept-new -oGlobalKnownHostsFile=/dev/null "
                  "-oHashKnownHosts=no -oCheckHostIP=no -oVerifyHostKeyDNS=no -oUpdateHostKeys=no "
                  "-oClearAllForwardings=yes -oPermitLocalCommand=no -oTunnel=no -oLogLevel=ERROR",
                  " ");
    const struct ssh_request *request = login->request;
    add_flag(arguments, "-o", alloc_format("UserKnownHostsFile=%s", path));
    add_flag(arguments, "-o", plain_types(login->host_key_types));
    add_flag(arguments, "-o", request->address ? hostname_option(request->address) : NULL);
    add_flag(arguments, "-p", request->port ? alloc_format("%u", request->port) : NULL);
    add_flag(arguments, "-l", alloc_text(request->user));
    add_flag(arguments, "-F", alloc_text(login->access->ssh_config));
    add_flag(arguments, "-J", alloc_text(login->access->jump));
    for (size_t i = 0; i < login->access->ssh_options.count; i++)
        add_flag(arguments, "-o", alloc_text(login->access->ssh_options.items[i]));
    add_flag(arguments, "--", alloc_text(request->host));
}

static bool take_key(const char *path, struct buffer *key, char **name)
{
    struct buffer line = {0};
    struct error unused;
    (void)file_read(path, (size_t)PUBLIC_KEY_LIMIT * 2, &line, &unused);
    size_t size = strcspn(buffer_text(&line), " ");
    if (public_key_read(buffer_text(&line) + size, key))
        *name = alloc_bytes(line.data, size);
    buffer_free(&line);
    return *name;
}

static bool explain(const struct login *login, const char *output, struct error *err)
{
    /* Only the node's own refusal shows that its key passed, and not that of a jump host. */
    char *refusal =
        alloc_format("%s@%s: Permission denied", login->host->user, login->host->hostname);
    const char *last_line = strrchr(output, '\n');
    last_line = last_line ? last_line + 1 : output;
    bool is_trusted = strncmp(last_line, refusal, strlen(refusal)) == 0;
    free(refusal);
    return is_trusted ||
           error_set(err, "ssh got no host key: %s", *last_line ? last_line : "timed out");
}

bool key_fetch(const struct login *login, int stop_fd, struct buffer *key, char **name,
               struct error *err)
{
    *name = NULL;
    int fd = file_temporary(err);
    if (fd < 0)
        return false;
    char *path = alloc_format("/proc/%ld/fd/%d", (long)getpid(), fd);
    struct strlist arguments = {0};
    make_arguments(login, path, &arguments);
    struct program ssh;
    struct buffer output = {0};
    bool ok = program_start(&ssh, (const char *const *)arguments.items, NULL, err);
    if (ok) {
        (void)program_finish(&ssh, stop_fd, &output);
        ok = take_key(path, key, name) || explain(login, buffer_text(&output), err);
    }
    buffer_free(&output);
    strlist_free(&arguments);
    free(path);
    close(fd);
    return ok;
}
