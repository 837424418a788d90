/*
 * How --reboot knows that a node has restarted. A container has the boot id of its host, so the id
 * here is the kernel's, a slash, and the start time of process 1 (empty where that is hidden).
 */
#ifndef ACTION_BOOT_ID_H
#define ACTION_BOOT_ID_H

#include <stdbool.h>

char *boot_id_command(void); /* for any login shell; to free() */

/* The id in that command's output, to free(). NULL unless its answer is there, and whole. */
char *boot_id_find(const char *output);

/* `previous` is what the login before this one read after the command, or NULL. */
bool boot_id_shows_restart(const char *before, const char *previous, const char *now);

#endif
