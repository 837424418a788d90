#include "clusrun/record/state_folder.h"

#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <stdlib.h>

struct folder *state_folder_open(const char *name, enum state_folder_need need, struct error *err)
{
    char *state = file_user_directory("XDG_STATE_HOME", ".local/state");
    if (!state) {
        error_set(err, "there is no home for the history: set XDG_STATE_HOME");
        err->code = ENOENT;
        return NULL;
    }
    char *path = alloc_format("%s/%s", state, name);
    struct folder *folder = folder_open(path, err);
    if (!folder && need == MADE_IF_MISSING && file_make_directories(path, S_IRWXU, err))
        folder = folder_open(path, err);
    if (folder && !folder_is_private(folder)) {
        error_set(err, "others can write in %s: make it yours alone, or set XDG_STATE_HOME", path);
        folder_free(folder);
        folder = NULL;
    }
    free(path);
    free(state);
    return folder;
}
