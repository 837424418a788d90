/* A folder to work in, and OpenSSH's own tools to make and judge what is in it. */
#ifndef TESTS_SSH_SCRATCH_H
#define TESTS_SSH_SCRATCH_H

#include "clusrun/ssh/config.h"
#include "clusrun/ssh/program.h"
#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"
#include "common/file.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part)))                                                               \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part));                                       \
    } while (0)

__attribute__((format(printf, 1, 2))) static inline bool shell(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *command = alloc_vformat(format, values);
    va_end(values);
    struct program program = {0};
    struct buffer output = {0};
    struct error err;
    bool ok = program_start(&program, (const char *[]){"sh", "-ec", command, NULL}, NULL, &err) &&
              program_finish(&program, -1, &output);
    if (!ok && output.size)
        print_message("%s: %s\n", command, output.data);
    buffer_free(&output);
    free(command);
    return ok;
}

static inline int scratch_enter(void **state)
{
    char *path = alloc_format("%s/clusrun-test.XXXXXX", file_temporary_directory());
    *state = path;
    umask(S_IRWXG | S_IRWXO);
    return !mkdtemp(path) || chdir(path) || setenv("HOME", path, 1) || unsetenv("SSH_AUTH_SOCK");
}

static inline int scratch_leave(void **state)
{
    bool ok = shell("cd /; rm -r '%s'", (const char *)*state);
    free(*state);
    return !ok;
}

static inline void put_bytes(const char *path, const void *data, size_t size)
{
    struct error err;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    assert_true(file_write(fd, data, size, path, &err));
    close(fd);
}

static inline void put_file(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

static inline char *get_file(const char *path)
{
    struct buffer text = {0};
    struct error err;
    assert_true(file_read(path, SIZE_MAX, &text, &err));
    return buffer_take(&text);
}

static inline struct buffer get_public_key(const char *path)
{
    struct buffer blob = {0};
    char *text = get_file(path);
    assert_true(public_key_read(text, &blob));
    free(text);
    return blob;
}

/* NULL, with `err` set, when the text cannot be read or does not work for the host. */
static inline struct ssh_host *try_host(const char *text, const char *name, struct error *err)
{
    struct ssh_config *config = ssh_config_parse("config", text, strlen(text), err);
    struct ssh_host *host =
        config ? ssh_config_resolve(config, &(struct ssh_request){.host = name}, err) : NULL;
    ssh_config_free(config);
    return host;
}

__attribute__((returns_nonnull)) static inline struct ssh_host *host_from(const char *text,
                                                                          const char *name)
{
    struct error err;
    struct ssh_host *host = try_host(text, name, &err);
    if (!host) {
        fail_msg("%s", err.text);
        abort();
    }
    return host;
}

static inline void assert_list(const struct strlist *list, const char *wanted)
{
    char *joined = strlist_join(list, " ");
    assert_string_equal(joined, wanted);
    free(joined);
}

#endif
