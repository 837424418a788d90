/* The user's private folders under $XDG_STATE_HOME/clusrun, which together are the history. */
#ifndef RECORD_STATE_FOLDER_H
#define RECORD_STATE_FOLDER_H

#include "clusrun/record/folder.h"

#define RUNS_FOLDER "runs"
#define NAMES_FOLDER "names"
#define SESSIONS_FOLDER "sessions"

enum state_folder_need {
    IF_PRESENT,
    MADE_IF_MISSING
};

/* NULL on failure, and if others can write in it. The code is ENOENT if there is none. */
struct folder *state_folder_open(const char *name, enum state_folder_need need, struct error *err);

#endif
