/*
 * What every transport provides: a link is a logged-in connection to one node, and a channel is a
 * command or a tunnel on it. Both belong to one libuv loop and are used only on its thread.
 *
 * Rules that make ownership simple:
 *  - Events come from the loop, never from inside one of these calls.
 *  - Any of these may be called from inside an event.
 *  - The owner closes each link and channel exactly once, whether or not it has failed or ended,
 *    and closes channels before their link. After that no event comes, and it frees itself, soon,
 *    whatever the other side does.
 *  - Strings and bytes in an event last for that event. Those in a request are copied.
 */
#ifndef TRANSPORT_LINK_H
#define TRANSPORT_LINK_H

#include "clusrun/model/result.h"
#include "clusrun/model/task.h"

/* What might still get a login to succeed. */
enum remedy {
    REMEDY_NONE,
    REMEDY_RETRY,    /* the server dropped us before any verdict, as MaxStartups does */
    REMEDY_HOST_KEY, /* the host is known by another type of key: ask for that one */
    REMEDY_OPENSSH,  /* it needs something that only ssh can do */
};

struct link_failure {
    enum state state; /* unreachable, untrusted or denied */
    enum remedy remedy;
    const char *cause;
};

struct link_events {
    void (*opened)(void *owner);
    /* Instead of `opened`. A link that breaks later says so by ending its channels. */
    void (*failed)(void *owner, const struct link_failure *failure);
};

struct channel_request {
    const char *command; /* for the login shell; NULL for a tunnel */
    bool pty;            /* with echo and output processing off */
    const char *host;    /* where the node connects a tunnel to */
    unsigned port;
    /* The command does nothing before it gets input, so a link may risk it on a dead connection. */
    bool awaits_input;
};

struct channel_end {
    bool sent;         /* the node may have acted on the request */
    bool link_broken;  /* the link is of no more use */
    const char *cause; /* NULL for an orderly close, with or without an exit status */
};

struct channel_events {
    /* The node accepted the request. Comes before any data. */
    void (*started)(void *owner);
    void (*data)(void *owner, enum stream stream, const char *data, size_t size);
    /* All that was written has been taken, so write more. */
    void (*drained)(void *owner);
    /* An exit status (signal is NULL) or a signal's name. Data may still follow. */
    void (*exited)(void *owner, int status, const char *signal);
    /* The last event, after all data that arrived has been passed on. */
    void (*ended)(void *owner, const struct channel_end *end);
};

/*
 * When any command exits, dropbear also closes each session that is open but has no command yet.
 * A command that then arrives for it fails an assertion, which ends the whole connection. So a link
 * to dropbear refuses a session, with this cause, until every earlier command is known to have
 * exited.
 */
#define DROPBEAR_IS_BUSY "dropbear cannot safely start a command beside another"

/* A transport puts these first in its own hidden structs. */
struct link {
    const struct link_type *type;
};

struct channel {
    const struct link_type *type;
};

struct link_type {
    const char *name;
    bool exit_follows_output; /* no network can hold back what a command wrote before its exit */
    /* On an opened link; any number of channels, at any time. On a broken one it ends at once. */
    struct channel *(*open_channel)(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner);
    /* Queues bytes for stdin, even before `started`. The queue is wiped: it may hold a password. */
    void (*write)(struct channel *channel, const char *data, size_t size);
    void (*end_input)(struct channel *channel); /* after what is queued */
    /* While paused no `data` comes, and a bounded amount is held; the link stays alive. */
    void (*pause)(struct channel *channel, bool paused);
    /*
     * Asks the server for an answer on a started channel, one at a time. It arrives behind all that
     * the server had sent by then, unless the channel ends first. NULL where there is no such way.
     */
    void (*ping)(struct channel *channel, void (*answered)(void *owner));
    void (*close_channel)(struct channel *channel); /* does not stop the command */
    void (*close)(struct link *link);
    /* Both are NULL unless the link can be kept between calls. This tells what is known so far. */
    bool (*is_broken)(const struct link *link);
    void (*give_up)(struct link *link, const char *cause); /* breaks it; `cause` is a literal */
};

#endif
