#include "clusrun/transport/slurm/node.h"

#include "common/alloc.h"
#include "common/queue.h"
#include "common/text.h"
#include "common/timer.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WRITE = 256 << 10,
    MOST_DELIVERY = 64 << 10,
    MOST_HELD = 16 << 20 /* far past any window: the agent is ignoring its credit */
};

struct slurm_link {
    struct link base;
    struct slurm_node *node;
    struct slurm_link *next; /* among those that wait for the node to open */
    const struct link_events *events;
    void *owner;
    struct timer *timer;
};

struct slurm_node {
    uv_loop_t *loop;
    const char *name;
    struct agent_sender sender; /* zero until the node opens */
    char *failure;
    struct slurm_link *waiting;
    struct slurm_channel *channels;
    unsigned channel_count;
};

struct output {
    struct buffer piece; /* still arriving */
    size_t characters;
    bool is_escaped;
    struct buffer held;
    bool is_marked; /* all that the command itself wrote has come */
    bool ended;
};

struct slurm_channel {
    struct channel base;
    struct slurm_node *node;
    unsigned number;
    struct slurm_channel *next;
    const struct channel_events *events; /* NULL once it has ended or is closed */
    void *owner;
    struct timer *timer;
    char *command; /* NULL once it has been sent */

    struct queue input;
    bool is_writing;
    bool owes_drained;
    bool input_ended;
    bool owes_input_end;

    struct output outputs[STREAM_COUNT];
    unsigned owed_credits;
    bool paused;
    bool owes_started;
    bool has_status;
    bool reported_exit;
    int status;
    char *signal;

    char *fault;
};

/*
 * The exit is reported only once both marks have come. Otherwise the owner could take output that
 * is slow to arrive for that of a process left in the background.
 */
static bool has_exited(const struct slurm_channel *channel)
{
    return channel->has_status && channel->outputs[STREAM_OUT].is_marked &&
           channel->outputs[STREAM_ERR].is_marked;
}

static bool is_complete(const struct slurm_channel *channel)
{
    return has_exited(channel) && channel->outputs[STREAM_OUT].ended &&
           channel->outputs[STREAM_ERR].ended;
}

static void send_order(struct slurm_channel *channel, struct agent_order order)
{
    order.channel = channel->number;
    order.can_wait = is_complete(channel);
    if (!channel->node->failure)
        channel->node->sender.send(channel->node->sender.context, &order);
}

static void order_command(struct slurm_channel *channel)
{
    if (!channel->command)
        return;
    bool takes_input = channel->input.size || !channel->input_ended;
    send_order(channel, (struct agent_order){AGENT_OPEN, .data = channel->command,
                                             .takes_input = takes_input});
    channel->owes_input_end = takes_input;
    alloc_replace(&channel->command, NULL);
}

static void order_input(struct slurm_channel *channel)
{
    if (channel->is_writing)
        return;
    struct buffer bytes = {0};
    while (channel->input.size && bytes.size < MOST_WRITE) {
        size_t size = 0;
        const char *data = queue_front(&channel->input, &size);
        size = size < MOST_WRITE ? size : MOST_WRITE;
        buffer_add(&bytes, data, size);
        queue_consume(&channel->input, size);
    }
    channel->is_writing = bytes.size > 0;
    if (channel->is_writing) {
        send_order(channel,
                   (struct agent_order){AGENT_WRITE, .data = bytes.data, .size = bytes.size});
    } else if (channel->input_ended && channel->owes_input_end) {
        channel->owes_input_end = false;
        send_order(channel, (struct agent_order){.verb = AGENT_END_INPUT});
    }
    buffer_free(&bytes);
}

/* Returns whether nothing is left. */
static bool deliver_output(struct slurm_channel *channel, enum stream stream)
{
    struct buffer *held = &channel->outputs[stream].held;
    while (channel->events && !channel->paused && held->size) {
        size_t size = held->size < MOST_DELIVERY ? held->size : MOST_DELIVERY;
        channel->events->data(channel->owner, stream, held->data, size);
        buffer_consume(held, size);
    }
    if (!held->size)
        buffer_free(held);
    return !held->size;
}

static bool take(bool *flag)
{
    bool was_set = *flag;
    *flag = false;
    return was_set;
}

static void advance(void *self)
{
    struct slurm_channel *channel = self;
    if (!channel->fault) {
        order_command(channel);
        order_input(channel);
    }
    if (take(&channel->owes_started) && channel->events)
        channel->events->started(channel->owner);
    if (take(&channel->owes_drained) && channel->events && !channel->input.size &&
        !channel->is_writing && !channel->input_ended)
        channel->events->drained(channel->owner);
    bool is_empty = deliver_output(channel, STREAM_OUT);
    is_empty &= deliver_output(channel, STREAM_ERR);
    if (channel->events && has_exited(channel) && !channel->reported_exit) {
        channel->reported_exit = true;
        channel->events->exited(channel->owner, channel->status, channel->signal);
    }
    const struct channel_events *events = channel->events;
    if (!events || !is_empty)
        return;
    for (; channel->owed_credits; channel->owed_credits--)
        send_order(channel, (struct agent_order){.verb = AGENT_CREDIT});
    if (channel->fault || is_complete(channel)) {
        channel->events = NULL;
        events->ended(channel->owner,
                      &(struct channel_end){.sent = !channel->command,
                                            .link_broken = channel->node->failure != NULL,
                                            .cause = channel->fault});
    }
}

static void wake(struct slurm_channel *channel)
{
    if (channel->events)
        timer_set(channel->timer, 0, advance);
}

static void fail(struct slurm_channel *channel, const char *cause)
{
    if (!channel->fault && !is_complete(channel))
        channel->fault = alloc_text(cause);
    wake(channel);
}

static struct channel *open_channel(struct link *link, const struct channel_request *request,
                                    const struct channel_events *events, void *owner)
{
    struct slurm_node *node = ((struct slurm_link *)link)->node;
    struct slurm_channel *channel = alloc_zeroed(1, sizeof *channel);
    *channel =
        (struct slurm_channel){.base.type = link->type,
                               .node = node,
                               .number = ++node->channel_count,
                               .next = node->channels,
                               .events = events,
                               .owner = owner,
                               .timer = timer_new(node->loop, channel),
                               .command = alloc_text(request->command ? request->command : "")};
    node->channels = channel;
    if (!request->command || request->pty)
        fail(channel, "the slurm transport has no terminals or tunnels");
    if (node->failure)
        fail(channel, node->failure);
    wake(channel);
    return &channel->base;
}

static void write_input(struct channel *base, const char *data, size_t size)
{
    struct slurm_channel *channel = (struct slurm_channel *)base;
    queue_add(&channel->input, data, size);
    wake(channel);
}

static void end_input(struct channel *base)
{
    struct slurm_channel *channel = (struct slurm_channel *)base;
    channel->input_ended = true;
    wake(channel);
}

static void pause_output(struct channel *base, bool paused)
{
    struct slurm_channel *channel = (struct slurm_channel *)base;
    channel->paused = paused;
    wake(channel);
}

static void free_channel(void *self)
{
    struct slurm_channel *channel = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        buffer_free(&channel->outputs[stream].piece);
        buffer_free(&channel->outputs[stream].held);
    }
    queue_clear(&channel->input);
    free(channel->command);
    free(channel->signal);
    free(channel->fault);
    free(channel);
}

static void close_channel(struct channel *base)
{
    struct slurm_channel *channel = (struct slurm_channel *)base;
    struct slurm_channel **at = &channel->node->channels;
    while (*at != channel)
        at = &(*at)->next;
    *at = channel->next;
    if (!channel->command)
        send_order(channel, (struct agent_order){.verb = AGENT_CLOSE});
    channel->events = NULL;
    timer_free_then(channel->timer, free_channel);
}

static bool add_base64(struct output *output, const char *text, size_t length)
{
    if (length % 4)
        return false;
    int size = EVP_DecodeBlock((unsigned char *)buffer_reserve(&output->piece, length),
                               (const unsigned char *)text, (int)length);
    size -= (text[length - 1] == '=') + (text[length - 2] == '=');
    if (size < 0)
        return false;
    buffer_commit(&output->piece, (size_t)size);
    return true;
}

static bool add_line(struct output *output, const char *text, bool is_escaped)
{
    size_t length = strlen(text);
    if (!length || output->piece.size + output->held.size > MOST_HELD)
        return false;
    output->characters += length;
    output->is_escaped = is_escaped;
    if (!is_escaped)
        return add_base64(output, text, length);
    buffer_add(&output->piece, text, length);
    return true;
}

/* It takes a whole piece, since a line may end between a prefix and its digit. */
static bool unescape(struct buffer *piece)
{
    unsigned char *bytes = (unsigned char *)piece->data;
    size_t size = 0;
    for (size_t at = 0, end = piece->size; at < end; at++) {
        unsigned char byte = bytes[at];
        if (byte == ESCAPE_PREFIX) {
            if (++at == end || bytes[at] < '0' || bytes[at] > '2')
                return false;
            byte = (unsigned char)(ESCAPE_PREFIX + bytes[at] - '0');
        } else if (byte == ESCAPE_NEWLINE || byte == ESCAPE_NUL) {
            byte = byte == ESCAPE_NEWLINE ? '\n' : '\0';
        }
        bytes[size++] = byte;
    }
    buffer_truncate(piece, size);
    return true;
}

static bool end_piece(struct output *output, const char *count, const char *mark)
{
    if (!output->characters || strtoull(count, NULL, 10) != output->characters)
        return false;
    struct buffer *piece = &output->piece;
    if (output->is_escaped && !unescape(piece))
        return false;
    const char *found = memmem(piece->data, piece->size, mark, strlen(mark));
    if (found) {
        size_t before = (size_t)(found - piece->data);
        buffer_add(&output->held, piece->data, before);
        buffer_consume(piece, before + strlen(mark));
        output->is_marked = true;
    }
    buffer_add(&output->held, piece->data, piece->size);
    buffer_free(piece);
    output->characters = 0;
    return true;
}

static struct output *output_of(struct slurm_channel *channel, int letter)
{
    return &channel->outputs[letter == REPORT_ERR ? STREAM_ERR : STREAM_OUT];
}

static bool take_report(struct slurm_channel *channel, enum agent_report kind, const char *text)
{
    switch (kind) {
    case REPORT_OUT:
    case REPORT_ERR:
        return add_line(output_of(channel, (int)kind), text, false);
    case REPORT_ESCAPED_OUT:
        return add_line(&channel->outputs[STREAM_OUT], text, true);
    case REPORT_ESCAPED_ERR:
        return add_line(&channel->outputs[STREAM_ERR], text, true);
    case REPORT_PIECE:
        return *text && end_piece(output_of(channel, *text), text + 1, channel->node->sender.mark);
    case REPORT_STREAM_END:
        output_of(channel, *text)->ended = true;
        return output_of(channel, *text)->is_marked && !output_of(channel, *text)->characters;
    case REPORT_STARTED:
        return channel->owes_started = true;
    case REPORT_WANTS_CREDIT:
        return ++channel->owed_credits;
    case REPORT_DRAINED:
        channel->is_writing = false;
        return channel->owes_drained = true;
    case REPORT_EXIT:
        channel->status = (int)strtol(text, NULL, 10);
        return channel->has_status = text_is_digits(text);
    case REPORT_SIGNAL:
        alloc_replace(&channel->signal, alloc_text(*text ? text : "unknown"));
        return channel->has_status = true;
    default:
        return false;
    }
}

void slurm_node_take_report(struct slurm_node *node, enum agent_report kind, unsigned number,
                            const char *text)
{
    struct slurm_channel *channel = node->channels;
    while (channel && channel->number != number)
        channel = channel->next;
    if (!channel || channel->fault)
        return;
    if (kind == REPORT_FAULT)
        fail(channel, text);
    else if (!take_report(channel, kind, text))
        channel->fault = alloc_text("its output or its end did not arrive whole");
    wake(channel);
}

struct slurm_node *slurm_node_new(uv_loop_t *loop, const char *name)
{
    struct slurm_node *node = alloc_zeroed(1, sizeof *node);
    node->loop = loop;
    node->name = name;
    return node;
}

void slurm_node_free(struct slurm_node *node)
{
    free(node->failure);
    free(node);
}

const char *slurm_node_name(const struct slurm_node *node)
{
    return node->name;
}

bool slurm_node_has_failed(const struct slurm_node *node)
{
    return node->failure != NULL;
}

static void announce(void *self)
{
    const struct slurm_link *link = self;
    const char *failure = link->node->failure;
    if (failure)
        link->events->failed(link->owner,
                             &(struct link_failure){.state = STATE_UNREACHABLE, .cause = failure});
    else
        link->events->opened(link->owner);
}

static void wake_links(struct slurm_node *node)
{
    for (; node->waiting; node->waiting = node->waiting->next)
        timer_set(node->waiting->timer, 0, announce);
}

void slurm_node_open(struct slurm_node *node, struct agent_sender sender)
{
    node->sender = sender;
    wake_links(node);
}

void slurm_node_fail(struct slurm_node *node, const char *cause)
{
    if (node->failure)
        return;
    node->failure = alloc_text(cause);
    for (struct slurm_channel *channel = node->channels; channel; channel = channel->next)
        fail(channel, cause);
    wake_links(node);
}

static void close_link(struct link *base)
{
    struct slurm_link *link = (struct slurm_link *)base;
    struct slurm_link **at = &link->node->waiting;
    while (*at && *at != link)
        at = &(*at)->next;
    if (*at)
        *at = link->next;
    timer_free_then(link->timer, free);
}

struct link *slurm_node_link(struct slurm_node *node, const struct link_events *events, void *owner)
{
    static const struct link_type type = {
        .name = "slurm",
        .open_channel = open_channel,
        .write = write_input,
        .end_input = end_input,
        .pause = pause_output,
        .exit_follows_output = true,
        .close_channel = close_channel,
        .close = close_link,
    };
    struct slurm_link *link = alloc_zeroed(1, sizeof *link);
    *link = (struct slurm_link){{&type}, node,  node->waiting,
                                events,  owner, timer_new(node->loop, link)};
    node->waiting = link;
    if (node->failure || node->sender.send)
        wake_links(node);
    return &link->base;
}
