/*
 * Opens keys that have a passphrase, by having ssh-add load them into an ssh-agent of our own.
 * That agent starts with the first key and ends with this process, however that ends.
 * Threads share it.
 */
#ifndef SSH_UNLOCKER_H
#define SSH_UNLOCKER_H

#include "clusrun/ssh/agent.h"
#include "common/askpass.h"

struct unlocker;

struct unlocker *unlocker_new(struct askpass *askpass, int stop_fd);
void unlocker_free(struct unlocker *unlocker); /* accepts NULL */

/*
 * The agent that now holds the key at `path`, or NULL. The first call for a path blocks until the
 * passphrase is given, and later ones repeat its outcome.
 */
struct agent *unlocker_open(struct unlocker *unlocker, const char *path, struct error *err);

#endif
