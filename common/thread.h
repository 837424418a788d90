/* Threads, within the limits that ulimit sets on processes and on memory. */
#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

#include "common/error.h"

#include <pthread.h>

/*
 * Keeps what each thread reserves small where memory is limited, and gives each heap some spare
 * room where it is not. Call it before any thread starts.
 */
void thread_fit_limits(void);

/* How many of `wanted` threads one pool may take and leave room for the rest; at least 1. */
size_t thread_allowance(size_t wanted);

/* Fails when the system has no room for it, and names the limits in `err`. */
bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data, struct error *err);

/* As pthread_cond_init, for waits whose deadlines are times of the steady clock. */
void thread_init_condition(pthread_cond_t *condition);

#endif
