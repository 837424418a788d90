#include "clusrun/verbs/job/stop.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"

#include <stdlib.h>

enum {
    MOST_AT_ONCE = 64,
    NODE_TIMEOUT_MS = 30000 /* from its login */
};

struct node_stop {
    struct job_stop *stop;
    struct task task;
    struct place place;
    struct connection *connection; /* NULL where the job's own link is used */
    struct activity activity;
};

struct job_stop {
    struct action action;
    const struct allocation *held;
    const struct place *place;
    struct sequence *sequence;
    struct node_stop *nodes;
    size_t started;
    size_t ended;
    struct node_group unconfirmed;
    char *cause; /* of the first of those */
    struct error error;
    bool link_broken;
};

static void close_node(struct node_stop *node)
{
    action_close(&node->activity);
    connection_close(node->connection);
    node->connection = NULL;
}

static void report(struct job_stop *stop)
{
    struct result result = {.state = STATE_OK};
    if (stop->cause) {
        char *names = node_group_take(&stop->unconfirmed);
        error_set(&stop->error, "not confirmed on %.300s (%s)", names, stop->cause);
        free(names);
        result = (struct result){.state = STATE_FAILED, .error = stop->error.text};
    }
    sequence_next(stop->sequence, &result, stop->link_broken);
}

static void start_nodes(struct job_stop *stop);

/* `cause` is NULL if the node has confirmed. */
static void end_node(struct node_stop *node, const char *cause)
{
    struct job_stop *stop = node->stop;
    if (cause)
        node_group_add(&stop->unconfirmed, node->task.node->name);
    if (!stop->cause)
        stop->cause = alloc_text(cause);
    close_node(node);
    if (++stop->ended == stop->held->count)
        report(stop);
    else
        start_nodes(stop);
}

static bool ignore_output(void *self, enum stream stream, const char *data, size_t size)
{
    (void)self, (void)stream, (void)data, (void)size;
    return true;
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct node_stop *node = self;
    const char *cause = result->error ? result->error : state_name(result->state);
    node->stop->link_broken |= link_broken && !node->connection;
    end_node(node, result->state == STATE_OK ? NULL : cause);
}

static void on_opened(void *self)
{
    static const struct action_events events = {ignore_output, on_ended};
    struct node_stop *node = self;
    if (node->connection)
        node->place.link = connection_link(node->connection);
    node->activity = action_start(&node->stop->action, &node->place, &events, node);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    end_node(self, failure->cause);
}

static void start_nodes(struct job_stop *stop)
{
    static const struct link_events events = {on_opened, on_failed};
    while (stop->started < stop->held->count && stop->started - stop->ended < MOST_AT_ONCE) {
        size_t index = stop->started++;
        struct node_stop *node = &stop->nodes[index];
        *node = (struct node_stop){.stop = stop, .task = *stop->place->task, .place = *stop->place};
        node->place.task = &node->task;
        if (index == 0) {
            on_opened(node);
            continue;
        }
        node->task.node = &stop->held->shares[index].node;
        node->connection = connection_open(stop->place->dialer, node->task.node, &events, node);
    }
}

struct job_stop *job_stop_start(const struct action *action, const struct allocation *held,
                                const struct place *place, struct sequence *sequence)
{
    struct job_stop *stop = alloc_zeroed(1, sizeof *stop);
    *stop =
        (struct job_stop){.action = *action, .held = held, .place = place, .sequence = sequence};
    stop->action.command.timeout = NODE_TIMEOUT_MS;
    stop->nodes = alloc_zeroed(stop->held->count, sizeof *stop->nodes);
    stop->started = stop->ended = place->link ? 0 : 1;
    start_nodes(stop);
    return stop;
}

void job_stop_close(struct job_stop *stop)
{
    if (!stop)
        return;
    for (size_t i = 0; i < stop->started; i++)
        close_node(&stop->nodes[i]);
    free(stop->unconfirmed.names);
    free(stop->cause);
    free(stop->nodes);
    free(stop);
}
