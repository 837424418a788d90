/* The state that channels.c (what we send and report) and messages.c (what we receive) share. */
#ifndef OPENSSH_CHANNEL_H
#define OPENSSH_CHANNEL_H

#include "clusrun/transport/openssh/channels.h"
#include "common/queue.h"

enum message_type {
    MESSAGE_OPEN = 90,
    MESSAGE_OPEN_CONFIRMATION,
    MESSAGE_OPEN_FAILURE,
    MESSAGE_WINDOW_ADJUST,
    MESSAGE_DATA,
    MESSAGE_EXTENDED_DATA,
    MESSAGE_EOF,
    MESSAGE_CLOSE,
    MESSAGE_REQUEST,
    MESSAGE_SUCCESS,
    MESSAGE_FAILURE
};

enum channel_phase {
    PHASE_OPENING,      /* the server has yet to answer the open */
    PHASE_OPEN,         /* the terminal is to be asked for, if one is wanted */
    PHASE_TERMINAL,     /* it has been asked for */
    PHASE_READY,        /* the command is to be sent */
    PHASE_COMMAND_SENT, /* and not yet answered */
    PHASE_RUNNING,
    PHASE_REFUSED
};

struct proxy_channel {
    struct channel base;
    struct channels *channels;
    const struct channel_events *events; /* NULL once it has ended or been closed */
    void *owner;
    char *command; /* NULL for a tunnel */
    bool pty;
    enum channel_phase phase;
    char *refusal;

    uint32_t id;
    uint32_t their_id;
    uint32_t their_window;
    uint32_t their_packet_limit;
    uint32_t window; /* what they may still send */
    uint32_t credit; /* passed on, and not yet given back to their window */

    struct queue input;
    struct queue held[STREAM_COUNT];
    int status;
    char *signal;
    void (*answered)(void *owner); /* set while a ping is under way */

    uint8_t owed_reply; /* the type of message that answers the request just taken, or 0 */

    bool paused;
    bool input_ended;
    bool released; /* the owner has closed it */
    bool got_answer;
    bool got_exit;
    bool got_eof;
    bool got_close;
    bool sent_eof;
    bool sent_close;
    bool owes_drained;
    bool reported_started;
    bool reported_exited;
};

/*
 * Notes one message in the channel's state; data that need not wait goes straight to the owner.
 * Returns false if the message is malformed or out of turn.
 */
bool channel_take_message(struct proxy_channel *channel, uint8_t type, struct wire body);

#endif
