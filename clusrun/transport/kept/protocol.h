/* What a call and the keeper say to each other. The call chooses the ids. */
#ifndef TRANSPORT_KEPT_PROTOCOL_H
#define TRANSPORT_KEPT_PROTOCOL_H

#include "clusrun/model/targets.h"
#include "clusrun/transport/link.h"
#include "common/wire.h"

enum message {
    /* These keep their numbers and meaning, as they pass between versions of the program. */
    MESSAGE_HELLO = 1,   /* a struct introduction, which begins with the keeper's identity */
    MESSAGE_WELCOME = 2, /* a keeper of another identity retires and hangs up instead */
    MESSAGE_LIST = 3,    /* in place of HELLO */
    MESSAGE_RETIRE = 4,  /* likewise: it takes no more calls, and closes what is idle */
    MESSAGE_LISTING = 5, /* answers both: a JSON array of the connections as they were */

    MESSAGE_PROBE,       /* the keeper sends it back */
    MESSAGE_WANT_SECRET, /* its name; repeated until SECRET comes */
    MESSAGE_SECRET,      /* its name, the secret or none, the refusal or none */

    /* About a connection. OPEN has one of the three after it as its answer. */
    MESSAGE_OPEN,     /* the node */
    MESSAGE_OPENED,   /* the route, whether it can ping */
    MESSAGE_FAILED,   /* the route, the state, the cause */
    MESSAGE_DECLINED, /* why the call has to log in by itself, or none if that is no news */
    MESSAGE_CLOSE,

    /* About a channel, as in link.h. From the call: */
    MESSAGE_OPEN_CHANNEL, /* the connection's id, the command, `pty` and `awaits_input` */
    MESSAGE_WRITE,        /* the bytes */
    MESSAGE_END_INPUT,
    MESSAGE_TAKEN, /* how many more bytes of output the call has passed on */
    MESSAGE_PING,
    MESSAGE_CLOSE_CHANNEL,

    /* From the keeper: */
    MESSAGE_STARTED,
    MESSAGE_STDOUT, /* the bytes; the channel is paused while a window of them is not TAKEN */
    MESSAGE_STDERR,
    MESSAGE_DRAINED, /* the count of WRITEs so far */
    MESSAGE_EXITED,  /* the status, the signal or none */
    MESSAGE_ANSWERED,
    MESSAGE_ENDED, /* a struct channel_end */
};

/* A text that may be NULL. What is read is kept in `storage`. */
void protocol_add_text(struct buffer *out, const char *text);
const char *protocol_text(struct wire *body, struct strlist *storage);

/* What the keeper needs to log in as the call would. */
struct introduction {
    const char *identity;
    const char *config_digest; /* of ssh_config as the call has read it */
    struct access access;
    struct surroundings surroundings;
    uint32_t node_count;
    uint32_t fanout;
    bool has_password;
    struct strlist storage; /* of the strings, once it has been read */
};

void introduction_add(struct buffer *out, const struct introduction *introduction);
bool introduction_read(struct wire body, struct introduction *introduction); /* free it anyway */
void introduction_free(struct introduction *introduction);

void protocol_add_node(struct buffer *out, const struct node *node); /* without its attributes */
struct node protocol_node(struct wire *body, struct strlist *storage);

void protocol_add_end(struct buffer *out, const struct channel_end *end);
struct channel_end protocol_end(struct wire *body, struct strlist *storage);

/* Objects by id, in a tree that starts as NULL. An object's `id` member stands for it. */
void ids_add(void **tree, uint32_t *id);
void ids_remove(void **tree, const uint32_t *id);
void *ids_find(void *const *tree, uint32_t id, size_t offset); /* of that member; or NULL */

#endif
