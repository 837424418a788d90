#include "common/process.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/strlist.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STAT_LIMIT = 4096,
    MOST_SUDOS = 16,

    /* In /proc/PID/stat, counted from the field after the program's name. */
    STATE_FIELD = 0,
    PARENT_FIELD = 1,
    SESSION_FIELD = 3,
    TERMINAL_FIELD = 4,
    START_FIELD = 19
};

bool process_read(pid_t id, struct process_facts *facts)
{
    struct buffer text = {0};
    struct strlist fields = {0};
    char *path = alloc_format("/proc/%d/stat", (int)id);
    const char *name_end = file_read(path, STAT_LIMIT, &text, &(struct error){0})
                               ? strrchr(buffer_text(&text), ')')
                               : NULL;
    if (name_end)
        strlist_split(&fields, name_end + 1, " ");
    bool ok = fields.count > START_FIELD;
    if (ok)
        *facts = (struct process_facts){
            .parent = (pid_t)strtol(fields.items[PARENT_FIELD], NULL, 10),
            .session = (pid_t)strtol(fields.items[SESSION_FIELD], NULL, 10),
            .started = strtoull(fields.items[START_FIELD], NULL, 10),
            .is_runnable = strcmp(fields.items[STATE_FIELD], "R") == 0,
            .has_terminal = strcmp(fields.items[TERMINAL_FIELD], "0") != 0,
            .is_sudo = strstr(buffer_text(&text), " (sudo) ") != NULL,
        };
    strlist_free(&fields);
    buffer_free(&text);
    free(path);
    return ok;
}

bool process_find_outermost(struct process_facts *facts)
{
    if (!process_read(getpid(), facts))
        return false;
    for (int depth = 0; depth < MOST_SUDOS; depth++) {
        struct process_facts leader;
        struct process_facts starter;
        if (!process_read(facts->session, &leader) || !leader.is_sudo ||
            !process_read(leader.parent, &starter) || !starter.is_sudo)
            break;
        *facts = starter;
    }
    return true;
}
