/*
 * A connection to the control socket of an ssh master (PROTOCOL.mux in OpenSSH): packets, each led
 * by its length. Events follow the rules of link.h.
 */
#ifndef OPENSSH_CONTROL_H
#define OPENSSH_CONTROL_H

#include "common/error.h"
#include "common/wire.h"

#include <uv.h>

#define MUX_C_NEW_SESSION 0x10000002U
#define MUX_C_ALIVE_CHECK 0x10000004U
#define MUX_C_NEW_STDIO_FWD 0x10000008U
#define MUX_C_PROXY 0x1000000fU
#define MUX_S_PERMISSION_DENIED 0x80000002U
#define MUX_S_FAILURE 0x80000003U
#define MUX_S_EXIT_MESSAGE 0x80000004U
#define MUX_S_ALIVE 0x80000005U
#define MUX_S_SESSION_OPENED 0x80000006U
#define MUX_S_PROXY 0x8000000fU

struct control;

struct control_events {
    void (*packet)(void *owner, struct wire packet); /* all but the greeting */
    void (*drained)(void *owner);                    /* or NULL */
    void (*ended)(void *owner);                      /* the last event */
};

/* Connects and greets, without blocking. NULL unless a master of ours or root's listens there. */
struct control *control_connect(uv_loop_t *loop, const char *path,
                                const struct control_events *events, void *owner,
                                struct error *err);

/* Queues one packet, made of `head` and then `size` bytes that are wiped once sent. */
void control_send(struct control *control, const struct buffer *head, const void *data,
                  size_t size);

/* Queues a request that has nothing but its type and number. */
void control_request(struct control *control, uint32_t type, uint32_t number);

/* Queues copies of up to three descriptors after the last packet. No packet may follow. */
bool control_pass(struct control *control, const int *fds, size_t count, struct error *err);

size_t control_backlog(const struct control *control); /* bytes not yet sent */
void control_close(struct control *control);           /* accepts NULL */

#endif
