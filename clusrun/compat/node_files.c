#include "clusrun/compat/node_files.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool node_files_make_directories(const char *const *directories, struct error *err)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const char *path = directories[stream];
        if (path && !file_make_directories(path, 0777, err))
            return false;
        if (path && access(path, W_OK | X_OK) != 0)
            return error_system(err, errno, "cannot write to %s", path);
    }
    return true;
}

/* With O_APPEND, both streams may go to one directory. */
static bool open_file(struct node_files *files, enum stream stream, int flags, struct error *err)
{
    int fd = open(files->paths[stream], O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666);
    files->descriptors[stream] = fd < 0 ? 0 : fd;
    return fd >= 0 || (errno == ENOENT && !(flags & O_CREAT)) ||
           error_system(err, errno, "cannot create %s", files->paths[stream]);
}

bool node_files_begin(struct node_files *files, const char *const *directories, const char *name,
                      bool creates, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (directories[stream] && !files->paths[stream]) {
            files->paths[stream] = alloc_format("%s/%s", directories[stream], name);
            ok = open_file(files, stream, O_TRUNC | (creates ? O_CREAT : 0), err) && ok;
        }
    return ok;
}

bool node_files_write(struct node_files *files, enum stream stream, const char *data, size_t size,
                      struct error *err)
{
    if (!size || !files->paths[stream])
        return true;
    return (files->descriptors[stream] || open_file(files, stream, O_CREAT, err)) &&
           file_write(files->descriptors[stream], data, size, files->paths[stream], err);
}

bool node_files_close(struct node_files *files, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        if (files->descriptors[stream] && close(files->descriptors[stream]) != 0)
            ok = error_system(err, errno, "cannot write %s", files->paths[stream]);
        free(files->paths[stream]);
    }
    *files = (struct node_files){0};
    return ok;
}
