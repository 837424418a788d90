#include "clusrun/ssh/key_file.h"

#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool find_public_key(const struct buffer *content, struct buffer *blob)
{
    struct error unused;
    struct lines *lines = lines_from("", buffer_text(content), content->size, &unused);
    const char *line = lines ? lines_next(lines) : NULL;
    while (line && !public_key_read(line, blob))
        line = lines_next(lines);
    lines_free(lines);
    return line;
}

static void read_public_file(struct key_file *file)
{
    char *path = alloc_format("%s.pub", file->path);
    struct buffer content = {0};
    struct error unused;
    if (file_read(path, KEY_FILE_LIMIT, &content, &unused))
        find_public_key(&content, &file->blob);
    buffer_free(&content);
    free(path);
}

/* ssh minds only the user's own files: one that root shares on purpose is used. */
static bool is_open_to_others(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == getuid() &&
           status.st_mode & (S_IRWXG | S_IRWXO);
}

static void take_content(struct key_file *file, const struct buffer *content)
{
    /* Only what cannot be a secret goes to the line reader, which leaves copies. */
    if (!strstr(buffer_text(content), "PRIVATE KEY-----")) {
        if (!find_public_key(content, &file->blob))
            file->problem = alloc_format("%s: not a key in OpenSSH or PEM format", file->path);
        return;
    }
    enum private_key_state state =
        private_key_parse(content->data, content->size, &file->key, &file->blob);
    if (is_open_to_others(file->path)) {
        file->problem = alloc_format("%s: open to others; mend that with chmod 600", file->path);
        private_key_free(file->key);
        file->key = NULL;
    } else if (state == PRIVATE_KEY_INVALID) {
        file->problem = alloc_format("%s: the key is damaged", file->path);
    } else {
        file->is_locked = state == PRIVATE_KEY_LOCKED;
        file->is_foreign = state == PRIVATE_KEY_FOREIGN;
    }
}

struct key_file *key_file_read(const char *path)
{
    struct key_file *file = alloc_zeroed(1, sizeof *file);
    file->path = alloc_text(path);
    struct buffer content = {0};
    struct error err;
    buffer_reserve(&content, (size_t)KEY_FILE_LIMIT * 3); /* so that reading never moves it */
    if (file_read(path, KEY_FILE_LIMIT, &content, &err))
        take_content(file, &content);
    else if (err.code != ENOENT && err.code != ENOTDIR)
        file->problem = alloc_text(err.text);
    buffer_wipe(&content);
    if (!file->blob.size)
        read_public_file(file);
    return file;
}

void key_file_free(void *value)
{
    struct key_file *file = value;
    private_key_free(file->key);
    buffer_free(&file->blob);
    free(file->problem);
    free(file->path);
    free(file);
}
