#include "clusrun/record/control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Byte 0 is folder_lock's. Locks on adjacent bytes would merge, hence the gaps. */
enum {
    LISTENING_BYTE = 2,
    FIRST_MARK_BYTE = 4,
    FIRST_STOP_BYTE = 1 << 30 /* past any journal's size */
};

void control_mark_journal(struct folder *folder, size_t size)
{
    (void)folder_lock_byte(folder, FIRST_MARK_BYTE + (off_t)size, &(struct error){0});
}

size_t control_journal_mark(const struct folder *folder)
{
    off_t byte = folder_locked_byte(folder, FIRST_MARK_BYTE, FIRST_STOP_BYTE - FIRST_MARK_BYTE);
    return byte > FIRST_MARK_BYTE ? (size_t)(byte - FIRST_MARK_BYTE) : 0;
}

bool control_listen(struct folder *folder)
{
    return folder_is_private(folder) &&
           folder_lock_byte(folder, LISTENING_BYTE, &(struct error){0});
}

bool control_is_listening(const struct folder *folder)
{
    return folder_locked_byte(folder, LISTENING_BYTE, 1) >= 0;
}

/* By the id's random part, so that a request does not stop the next run in the same directory. */
static off_t stop_byte(const char *run_id)
{
    return FIRST_STOP_BYTE + (off_t)(strtoul(strrchr(run_id, '-') + 1, NULL, 16) % FIRST_STOP_BYTE);
}

bool control_ask_to_stop(struct folder *folder, const char *run_id)
{
    struct error refusal;
    return folder_lock_byte(folder, stop_byte(run_id), &refusal) || refusal.code == EBUSY;
}

bool control_is_asked_to_stop(const struct folder *folder, const char *run_id)
{
    return folder_is_private(folder) && folder_locked_byte(folder, stop_byte(run_id), 1) >= 0;
}
