#include "clusrun/action/input.h"

#include "clusrun/action/signal_probe.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 64 * 1024,
    READ_AHEAD = 1 << 20
};

struct input {
    char *name;
    int source;
    int store;     /* the source itself, or its copy */
    int wake;      /* tells the copier that `wanted` or `stopping` has changed */
    uint64_t base; /* where the input begins in `store` */
    struct stat opened_as;
    struct signal_probe *probe; /* for a stream, which Ctrl-C may end early */
    pthread_t copier;
    void (*has_more)(void *owner);
    void *owner;
    bool has_copier; /* it is idle until a node wants input */

    pthread_mutex_t lock; /* over the rest */
    uint64_t size;
    uint64_t wanted;         /* the size up to which the copier reads ahead */
    enum input_state at_end; /* INPUT_WAIT while the source may have more */
    struct error failure;
    bool stopping;
};

static bool is_copied(const struct input *input)
{
    return input->store != input->source;
}

static bool choose_store(struct input *input, bool is_in_place, struct error *err)
{
    struct stat status;
    if (input->source < 0 || fstat(input->source, &status) != 0)
        return error_system(err, errno, "cannot read %s", input->name);
    if (S_ISDIR(status.st_mode))
        return error_system(err, EISDIR, "cannot read %s", input->name);
    input->opened_as = status;
    /* Small files are copied too, since those of /proc and /sys do not tell their size. */
    off_t position = lseek(input->source, 0, SEEK_CUR);
    if (S_ISREG(status.st_mode) && position >= 0 &&
        (is_in_place || status.st_size - position > READ_AHEAD)) {
        input->store = input->source;
        input->base = (uint64_t)position;
        input->size = (uint64_t)(status.st_size - position);
        input->at_end = INPUT_END;
        return true;
    }
    input->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (input->wake < 0)
        return error_system(err, errno, "cannot wait for %s", input->name);
    if (!S_ISREG(status.st_mode) && !(input->probe = signal_probe_start(err)))
        return false;
    input->store = file_temporary(err);
    return input->store >= 0;
}

/* Returns whether there may be more. */
static bool copy_chunk(struct input *input)
{
    char chunk[CHUNK_SIZE];
    struct error err = {0};
    ssize_t got = read(input->source, chunk, sizeof chunk);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return true;
    bool ok = got < 0 ? error_system(&err, errno, "cannot read %s", input->name)
                      : file_write(input->store, chunk, (size_t)got,
                                   "the copy of --stdin in the temporary directory", &err);
    if (got == 0 && input->probe &&
        (file_has_hung_up(input->source) || !signal_probe_is_alive(input->probe)))
        ok = error_set(&err, "interrupted while %s was being read", input->name);
    MUST(pthread_mutex_lock(&input->lock));
    input->size += ok ? (uint64_t)got : 0;
    input->at_end = !ok ? INPUT_FAILED : got ? INPUT_WAIT : INPUT_END;
    input->failure = err;
    MUST(pthread_mutex_unlock(&input->lock));
    input->has_more(input->owner);
    return ok && got;
}

static void *copy(void *self)
{
    struct input *input = self;
    for (bool more = true; more;) {
        eventfd_t count = 0;
        (void)eventfd_read(input->wake, &count);
        MUST(pthread_mutex_lock(&input->lock));
        bool is_wanted = input->size < input->wanted;
        more = !input->stopping;
        MUST(pthread_mutex_unlock(&input->lock));
        struct pollfd waits[] = {{.fd = input->wake, .events = POLLIN},
                                 {.fd = is_wanted ? input->source : -1, .events = POLLIN}};
        if (more && poll(waits, COUNT_OF(waits), -1) > 0 && waits[1].revents)
            more = copy_chunk(input);
    }
    return NULL;
}

static struct input *input_new(const char *path, bool is_in_place, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct input *input = alloc_zeroed(1, sizeof *input);
    MUST(pthread_mutex_init(&input->lock, NULL));
    input->name = alloc_text(is_stdin ? "standard input" : path);
    input->store = input->wake = -1;
    input->at_end = INPUT_WAIT;
    input->source = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = choose_store(input, is_in_place, err);
    if (ok && is_copied(input))
        ok = input->has_copier = thread_start(&input->copier, copy, input, err);
    if (ok)
        return input;
    error_wrap(err, "--stdin");
    input_free(input);
    return NULL;
}

struct input *input_open(const char *path, struct error *err)
{
    return input_new(path, false, err);
}

struct input *input_open_file(const char *path, struct digest *digest, struct error *err)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        error_set(err, "%s is not a regular file, so it cannot be read again", path);
        return NULL;
    }
    struct input *input = input_new(path, true, err);
    if (!input || digest_file(input->source, path, digest, err))
        return input;
    input_free(input);
    return NULL;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    input_stop(input);
    int descriptors[] = {input->source, input->wake, is_copied(input) ? input->store : -1};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    signal_probe_free(input->probe);
    MUST(pthread_mutex_destroy(&input->lock));
    free(input->name);
    free(input);
}

void input_start(struct input *input, void (*has_more)(void *owner), void *owner)
{
    input->has_more = has_more;
    input->owner = owner;
}

void input_stop(struct input *input)
{
    if (!input->has_copier)
        return;
    input->has_copier = false;
    MUST(pthread_mutex_lock(&input->lock));
    input->stopping = true;
    MUST(pthread_mutex_unlock(&input->lock));
    MUST(eventfd_write(input->wake, 1));
    MUST(pthread_join(input->copier, NULL));
}

enum input_state input_check(void *self, uint64_t offset, uint64_t *size, struct error *err)
{
    struct input *input = self;
    MUST(pthread_mutex_lock(&input->lock));
    uint64_t left = input->size - offset;
    enum input_state state = left ? INPUT_READY : input->at_end;
    if (state == INPUT_FAILED)
        *err = input->failure;
    if (input->at_end == INPUT_WAIT && input->wanted < offset + READ_AHEAD / 2) {
        input->wanted = offset + READ_AHEAD;
        MUST(eventfd_write(input->wake, 1));
    }
    MUST(pthread_mutex_unlock(&input->lock));
    *size = left;
    return state;
}

static bool check_unchanged(const struct input *input, struct error *err)
{
    struct stat now;
    const struct stat *then = &input->opened_as;
    if (fstat(input->source, &now) != 0)
        return error_system(err, errno, "cannot read %s", input->name);
    return (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
           error_set(err, "%s %s while it was being sent", input->name,
                     now.st_size < then->st_size ? "shrank" : "changed");
}

bool input_read(void *self, uint64_t offset, size_t size, struct buffer *out, struct error *err)
{
    const struct input *input = self;
    ssize_t got =
        pread(input->store, buffer_reserve(out, size), size, (off_t)(input->base + offset));
    if (got < 0)
        return error_system(err, errno, "cannot read %s", input->name);
    buffer_commit(out, (size_t)got);
    if ((size_t)got != size)
        return error_set(err, "%s shrank while it was being sent", input->name);
    return is_copied(input) || check_unchanged(input, err);
}
