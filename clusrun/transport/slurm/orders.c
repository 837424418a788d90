#include "clusrun/transport/slurm/orders.h"

#include "common/alloc.h"
#include "common/table.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    PATTERN_COUNT = 16
};

struct order_line {
    size_t number; /* counted over the whole life of the orders, from 1 */
    struct buffer address;
    char *text;
    struct order_line *next;
};

struct order_queue {
    struct order_line *first;
    struct order_line **end;
    struct table *by_text; /* the latest line with that text */
    size_t line_count;
    size_t *latest; /* by task: the number of its last line */
    char *patterns[PATTERN_COUNT];
    size_t pattern_count;
};

struct order_queue *orders_new(size_t task_count)
{
    struct order_queue *orders = alloc_zeroed(1, sizeof *orders);
    orders->end = &orders->first;
    orders->by_text = table_new();
    orders->latest = alloc_zeroed(task_count, sizeof *orders->latest);
    return orders;
}

void orders_free(struct order_queue *orders)
{
    struct buffer unsent = {0};
    orders_take(orders, &unsent);
    buffer_free(&unsent);
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        free(orders->patterns[i]);
    table_free(orders->by_text, NULL);
    free(orders->latest);
    free(orders);
}

static struct order_line *add_line(struct order_queue *orders, char *text)
{
    struct order_line *line = alloc_zeroed(1, sizeof *line);
    line->number = ++orders->line_count;
    line->text = text;
    *orders->end = line;
    orders->end = &line->next;
    return line;
}

static void stop_merging(struct order_queue *orders)
{
    table_free(orders->by_text, NULL);
    orders->by_text = table_new();
}

/*
 * Appends the edits that turn `pattern` into `command`. Fails unless they differ only in whole
 * words, as the commands of two nodes do.
 */
static bool add_edits(struct buffer *out, const char *pattern, const char *command)
{
    size_t before = out->size;
    const char *kept = pattern;
    while (*pattern || *command) {
        size_t old = strspn(pattern, WORD);
        size_t new = strspn(command, WORD);
        if (!old && !new &&*pattern != *command) {
            buffer_truncate(out, before);
            return false;
        }
        if (!old && !new) {
            old = new = 1;
        } else if (old != new || memcmp(pattern, command, old) != 0) {
            buffer_format(out, " %td:%zu:%.*s", pattern - kept, old, (int)new, command);
            kept = pattern + old;
        }
        pattern += old;
        command += new;
    }
    return true;
}

static size_t add_pattern(struct order_queue *orders, const char *command)
{
    size_t slot = orders->pattern_count++ % PATTERN_COUNT;
    alloc_replace(&orders->patterns[slot], alloc_text(command));

    struct buffer escaped = {0};
    for (const unsigned char *at = (const unsigned char *)command; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == '\\')
            buffer_format(&escaped, "\\0%03o", *at);
        else
            buffer_add_byte(&escaped, (char)*at);
    }
    char *text =
        alloc_format("%c %zu %zu;%s", AGENT_PATTERN, slot, escaped.size, buffer_text(&escaped));
    buffer_add_text(&add_line(orders, text)->address, ",all");
    buffer_free(&escaped);
    /* An earlier line that names this slot meant the old pattern, so no order may join it. */
    stop_merging(orders);
    return slot;
}

static void describe_open(struct order_queue *orders, struct buffer *text,
                          const struct agent_order *order)
{
    struct buffer edits = {0};
    size_t slot = 0;
    while (slot < PATTERN_COUNT &&
           !(orders->patterns[slot] && add_edits(&edits, orders->patterns[slot], order->data)))
        slot++;
    if (slot == PATTERN_COUNT)
        slot = add_pattern(orders, order->data);
    buffer_format(text, "0 %d %zu%s;", order->takes_input, slot, buffer_text(&edits));
    buffer_free(&edits);
}

static void describe_bytes(struct buffer *text, const struct agent_order *order)
{
    size_t size = (order->size + 2) / 3 * 4;
    buffer_format(text, "%zu;", size);
    EVP_EncodeBlock((unsigned char *)buffer_reserve(text, size + 1),
                    (const unsigned char *)order->data, (int)order->size);
    buffer_commit(text, size);
}

void orders_add(struct order_queue *orders, size_t task, const struct agent_order *order)
{
    struct buffer text = {0};
    buffer_format(&text, "%c %u ", order->verb, order->channel);
    if (order->verb == AGENT_OPEN)
        describe_open(orders, &text, order);
    else
        describe_bytes(&text, order);

    void **slot = table_slot(orders->by_text, text.data, text.size);
    struct order_line *line = *slot;
    if (!line || line->number <= orders->latest[task])
        *slot = line = add_line(orders, buffer_take(&text));
    buffer_format(&line->address, ",%zu", task);
    orders->latest[task] = line->number;
    buffer_free(&text);
}

void orders_take(struct order_queue *orders, struct buffer *out)
{
    while (orders->first) {
        struct order_line *line = orders->first;
        orders->first = line->next;
        buffer_format(out, "%s, %s\n", line->address.data, line->text);
        buffer_free(&line->address);
        free(line->text);
        free(line);
    }
    orders->end = &orders->first;
    stop_merging(orders);
}
