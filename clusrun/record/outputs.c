#include "clusrun/record/outputs.h"

#include "clusrun/model/prefixer.h"
#include "clusrun/record/names.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct open_files {
    int fds[STREAM_COUNT];
    bool is_continued[STREAM_COUNT]; /* an earlier try has left the file */
    const char *step;
    struct files_written outcome;
};

/* What a node's earlier rounds have left. */
struct earlier_files {
    bool exists[STREAM_COUNT];
    uint64_t lengths[STREAM_COUNT];
};

struct outputs {
    struct earlier_files *earlier; /* by rank; NULL unless the run repeats */
    const struct folder *directory;
    const struct strlist *stems;
    struct open_files *slots;
    size_t slot_count;
    int log_fd;
    struct printer *log;
    struct prefixer *log_lines;
    bool has_timestamps; /* in the log */
};

static const struct open_files no_files = {.fds = {-1, -1}};

/* A killed run may have left the last line unfinished. */
static bool ends_mid_line(int fd, off_t size)
{
    char last = '\n';
    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

struct outputs *outputs_open(const struct folder *directory, const struct strlist *stems,
                             enum outputs_mode mode, bool has_timestamps, struct error *err)
{
    struct stat status = {0};
    int fd = mode == OUTPUTS_RESUMED && folder_has(directory, LOG_FILE, NULL)
                 ? folder_open_file(directory, LOG_FILE, O_RDWR | O_APPEND, &status, err)
                 : folder_create(directory, LOG_FILE, DEFFILEMODE, err);
    if (fd < 0)
        return NULL;
    char *path = alloc_format("%s/" LOG_FILE, folder_path(directory));
    struct outputs *outputs = alloc_zeroed(1, sizeof *outputs);
    *outputs = (struct outputs){
        .directory = directory, .stems = stems, .log_fd = fd, .has_timestamps = has_timestamps};
    if (mode == OUTPUTS_REPEATED)
        outputs->earlier = alloc_zeroed(stems->count, sizeof *outputs->earlier);
    outputs->log = printer_new(fd, path, false);
    outputs->log_lines = prefixer_new(outputs->log, outputs->log, true);
    free(path);
    if (ends_mid_line(fd, status.st_size))
        printer_add_text(outputs->log, "\n");
    return outputs;
}

void outputs_free(struct outputs *outputs)
{
    if (!outputs)
        return;
    for (size_t slot = 0; slot < outputs->slot_count; slot++)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            if (outputs->slots[slot].fds[stream] >= 0)
                close(outputs->slots[slot].fds[stream]);
    if (outputs->log_fd >= 0)
        close(outputs->log_fd);
    prefixer_free(outputs->log_lines);
    printer_free(outputs->log);
    free(outputs->earlier);
    free(outputs->slots);
    free(outputs);
}

const uint64_t *outputs_lengths(const struct outputs *outputs, size_t rank)
{
    return outputs->earlier && outputs->earlier[rank].exists[STREAM_OUT]
               ? outputs->earlier[rank].lengths
               : NULL;
}

static struct open_files *files_of(struct outputs *outputs, const struct task *task)
{
    size_t known = outputs->slot_count;
    outputs->slots =
        alloc_grow(outputs->slots, &outputs->slot_count, task->slot + 1, sizeof *outputs->slots);
    while (known < outputs->slot_count)
        outputs->slots[known++] = no_files;
    return &outputs->slots[task->slot];
}

static bool fail(struct outputs *outputs, const struct task *task, enum stream stream, int code,
                 struct error *err)
{
    char *name = names_file(outputs->stems, task, stream);
    files_of(outputs, task)->outcome.fault = code;
    error_system(err, code, "cannot write %s/%s", folder_path(outputs->directory), name);
    free(name);
    return false;
}

static int reopen(const struct outputs *outputs, const char *name, uint64_t length,
                  struct error *err)
{
    struct stat status;
    int fd = folder_open_file(outputs->directory, name, O_WRONLY | O_APPEND, &status, err);
    if (fd >= 0 && (uint64_t)status.st_size == length)
        return fd;
    if (fd >= 0)
        close(fd);
    /* Someone has changed it, so the offsets on record would point at other bytes. */
    if (fd >= 0 || !err->code)
        err->code = ESTALE;
    return -1;
}

static bool create(struct outputs *outputs, const struct task *task, enum stream stream,
                   struct error *err)
{
    char *name = names_file(outputs->stems, task, stream);
    struct earlier_files *earlier = outputs->earlier ? &outputs->earlier[task->rank] : NULL;
    struct open_files *files = files_of(outputs, task);
    uint64_t length = earlier ? earlier->lengths[stream] : files->outcome.sizes[stream];
    int fd = (earlier ? earlier->exists[stream] : files->is_continued[stream])
                 ? reopen(outputs, name, length, err)
                 : folder_create(outputs->directory, name, DEFFILEMODE, err);
    free(name);
    if (earlier && fd >= 0)
        earlier->exists[stream] = true;
    files->fds[stream] = fd;
    return fd >= 0 || fail(outputs, task, stream, err->code, err);
}

void outputs_continue(struct outputs *outputs, const struct task *task,
                      uint64_t lengths[STREAM_COUNT])
{
    struct open_files *files = files_of(outputs, task);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct stat status;
        char *name = names_file(outputs->stems, task, stream);
        files->is_continued[stream] = folder_has(outputs->directory, name, &status);
        lengths[stream] = files->is_continued[stream] ? (uint64_t)status.st_size : 0;
        files->outcome.sizes[stream] = lengths[stream];
        free(name);
    }
}

bool outputs_start(struct outputs *outputs, const struct task *task, struct error *err)
{
    return create(outputs, task, STREAM_OUT, err);
}

static bool add_to_file(struct outputs *outputs, const struct task *task, enum stream stream,
                        const char *data, size_t size, struct error *err)
{
    struct open_files *files = files_of(outputs, task);
    if (files->outcome.fault || !size)
        return true;
    if (files->fds[stream] < 0 && !create(outputs, task, stream, err))
        return false;
    if (!file_write(files->fds[stream], data, size, "", err))
        return fail(outputs, task, stream, err->code, err);
    files->outcome.sizes[stream] += size;
    return true;
}

bool outputs_add(struct outputs *outputs, const struct task *task, enum stream stream,
                 const char *data, size_t size, struct error *err)
{
    struct task_label label;
    if (outputs->has_timestamps)
        prefixer_stamp(outputs->log_lines, clock_wall_ms());
    bool logged =
        prefixer_add(outputs->log_lines, task_labelled(task, &label), stream, data, size, err);
    return add_to_file(outputs, task, stream, data, size, err) && logged;
}

bool outputs_step(struct outputs *outputs, const struct task *task, struct files_at_step *files,
                  struct error *err)
{
    struct open_files *own = files_of(outputs, task);
    *files = (struct files_at_step){own->step != task->step, own->outcome};
    own->step = task->step;
    return prefixer_step(outputs->log_lines, task, err);
}

bool outputs_end(struct outputs *outputs, const struct task *task, struct files_written *outcome,
                 struct error *err)
{
    struct task_label label;
    bool ok = prefixer_end(outputs->log_lines, task_labelled(task, &label), err);
    ok = printer_flush(outputs->log, err) && ok;
    struct open_files *files = files_of(outputs, task);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (files->fds[stream] >= 0 && close(files->fds[stream]) != 0)
            ok = fail(outputs, task, stream, errno, err);
    *outcome = files->outcome;
    for (enum stream stream = 0; outputs->earlier && stream < STREAM_COUNT; stream++) {
        outcome->offsets[stream] = outputs->earlier[task->rank].lengths[stream];
        outputs->earlier[task->rank].lengths[stream] += outcome->sizes[stream];
    }
    *files = no_files;
    return ok;
}

void outputs_withdraw(struct outputs *outputs, const struct task *task)
{
    struct open_files *files = files_of(outputs, task);
    if (files->fds[STREAM_OUT] >= 0) {
        char *name = names_file(outputs->stems, task, STREAM_OUT);
        close(files->fds[STREAM_OUT]);
        (void)folder_remove(outputs->directory, name);
        free(name);
    }
    *files = no_files;
}

bool outputs_flush(struct outputs *outputs, struct error *err)
{
    return printer_flush(outputs->log, err);
}

bool outputs_close(struct outputs *outputs, struct error *err)
{
    bool ok = printer_flush(outputs->log, err);
    ok = folder_close_file(outputs->directory, LOG_FILE, outputs->log_fd, err) && ok;
    outputs->log_fd = -1;
    return ok;
}
