#include "clusrun/transport/kept/protocol.h"

#include "common/alloc.h"

#include <search.h>

void protocol_add_text(struct buffer *out, const char *text)
{
    buffer_add_byte(out, text ? 1 : 0);
    wire_add_text(out, text ? text : "");
}

const char *protocol_text(struct wire *body, struct strlist *storage)
{
    bool is_there = wire_byte(body);
    struct wire text = wire_string(body);
    if (!is_there || body->failed)
        return NULL;
    strlist_adopt(storage, alloc_bytes(text.data, text.size));
    return storage->items[storage->count - 1];
}

void protocol_add_end(struct buffer *out, const struct channel_end *end)
{
    wire_add_u32(out, end->sent);
    wire_add_u32(out, end->link_broken);
    protocol_add_text(out, end->cause);
}

struct channel_end protocol_end(struct wire *body, struct strlist *storage)
{
    struct channel_end end = {.sent = wire_u32(body)};
    end.link_broken = wire_u32(body);
    end.cause = protocol_text(body, storage);
    return end;
}

static void add_list(struct buffer *out, const struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        protocol_add_text(out, list->items[i]);
    protocol_add_text(out, NULL);
}

static void read_list(struct wire *body, struct strlist *list)
{
    while (protocol_text(body, list))
        continue;
}

static void add_time(struct buffer *out, uint64_t milliseconds)
{
    wire_add_u32(out, (uint32_t)(milliseconds >> 32));
    wire_add_u32(out, (uint32_t)milliseconds);
}

static uint64_t read_time(struct wire *body)
{
    uint64_t high = wire_u32(body);
    return high << 32 | wire_u32(body);
}

void introduction_add(struct buffer *out, const struct introduction *introduction)
{
    const struct access *access = &introduction->access;
    const char *const texts[] = {introduction->identity,
                                 introduction->config_digest,
                                 introduction->surroundings.directory,
                                 access->transport,
                                 access->user,
                                 access->ssh_config,
                                 access->jump};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        protocol_add_text(out, texts[i]);
    add_list(out, &introduction->surroundings.environment);
    add_list(out, &access->identities);
    add_list(out, &access->ssh_options);
    add_time(out, access->connect_timeout);
    add_time(out, access->keep);
    wire_add_u32(out, access->connect_retries);
    wire_add_u32(out, access->is_bulk);
    wire_add_u32(out, introduction->node_count);
    wire_add_u32(out, introduction->fanout);
    wire_add_u32(out, introduction->has_password);
}

bool introduction_read(struct wire body, struct introduction *introduction)
{
    struct access *access = &introduction->access;
    const char **texts[] = {&introduction->identity,
                            &introduction->config_digest,
                            &introduction->surroundings.directory,
                            &access->transport,
                            &access->user,
                            &access->ssh_config,
                            &access->jump};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = protocol_text(&body, &introduction->storage);
    read_list(&body, &introduction->surroundings.environment);
    read_list(&body, &access->identities);
    read_list(&body, &access->ssh_options);
    access->connect_timeout = read_time(&body);
    access->keep = read_time(&body);
    access->connect_retries = wire_u32(&body);
    access->is_bulk = wire_u32(&body);
    access->surroundings = &introduction->surroundings;
    introduction->node_count = wire_u32(&body);
    introduction->fanout = wire_u32(&body);
    introduction->has_password = wire_u32(&body);
    return !body.failed && introduction->identity && introduction->config_digest &&
           introduction->surroundings.directory && introduction->fanout;
}

void introduction_free(struct introduction *introduction)
{
    strlist_wipe(&introduction->surroundings.environment);
    strlist_free(&introduction->access.identities);
    strlist_free(&introduction->access.ssh_options);
    strlist_free(&introduction->storage);
}

void protocol_add_node(struct buffer *out, const struct node *node)
{
    const char *const texts[] = {node->name, node->host, node->address, node->user};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        protocol_add_text(out, texts[i]);
    wire_add_u32(out, node->port);
}

struct node protocol_node(struct wire *body, struct strlist *storage)
{
    struct node node = {0};
    const char **texts[] = {&node.name, &node.host, &node.address, &node.user};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = protocol_text(body, storage);
    node.port = wire_u32(body);
    body->failed |= !node.name || !node.host;
    return node;
}

static int compare_ids(const void *one, const void *other)
{
    uint32_t left = *(const uint32_t *)one;
    uint32_t right = *(const uint32_t *)other;
    return (left > right) - (left < right);
}

void ids_add(void **tree, uint32_t *id)
{
    MUST(tsearch(id, tree, compare_ids) == NULL);
}

void ids_remove(void **tree, const uint32_t *id)
{
    (void)tdelete(id, tree, compare_ids);
}

void *ids_find(void *const *tree, uint32_t id, size_t offset)
{
    char *const *found = tfind(&id, tree, compare_ids);
    return found ? *found - offset : NULL;
}
