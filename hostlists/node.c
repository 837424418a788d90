#include "hostlists/node.h"

#include "common/alloc.h"
#include "hostlists/attribute.h"
#include "hostlists/target.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *place(char **next, const char *text)
{
    const char *start = *next;
    *next = stpcpy(*next, text) + 1;
    return start;
}

/* One allocation holds the attributes and then all the text, and `attributes` points to it. */
static void pack(struct node *node, const char *name, const struct target *target,
                 const struct attribute *attributes, size_t count)
{
    size_t size =
        count * sizeof *attributes + strlen(name) + strlen(target->host) + strlen(target->user) + 3;
    for (size_t i = 0; i < count; i++)
        size += strlen(attributes[i].name) + strlen(attributes[i].value) + 2;
    struct attribute *copies = alloc_zeroed(1, size);
    char *next = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        copies[i].name = place(&next, attributes[i].name);
        copies[i].value = place(&next, attributes[i].value);
    }
    node->attributes = copies;
    node->attribute_count = count;
    node->name = place(&next, name);
    node->host = place(&next, target->host);
    node->user = *target->user ? place(&next, target->user) : node_attribute(node, "user");
    const char *port = node_attribute(node, "port");
    node->port = target->port || !port ? target->port : (unsigned)strtoul(port, NULL, 10);
}

static bool choose_address(struct node *node, const char *network, struct error *err)
{
    char *name = network ? alloc_format("addr.%s", network) : alloc_text("addr");
    node->address = node_attribute(node, name);
    free(name);
    return node->address || !network ||
           error_set(err, "%s has no address on the network '%s'; give it addr.%s or leave it out",
                     node->name, network, network);
}

bool node_init(struct node *node, const char *name, const struct attribute *attributes,
               size_t attribute_count, const char *network, struct error *err)
{
    *node = (struct node){0};
    struct target target;
    if (!target_parse(name, &target, err))
        return false;
    for (size_t i = 0; i < attribute_count; i++)
        if (!attribute_check(attributes[i].name, attributes[i].value, err))
            return error_wrap(err, "%s", name);
    pack(node, name, &target, attributes, attribute_count);
    if (choose_address(node, network, err))
        return true;
    node_release(node);
    return false;
}

void node_release(struct node *node)
{
    free((void *)node->attributes);
    *node = (struct node){0};
}

const char *node_attribute(const struct node *node, const char *name)
{
    /* Only the name asked for may be in any case: what is stored was checked as it is spelled. */
    for (size_t i = 0; i < node->attribute_count; i++) {
        const char *stored = node->attributes[i].name;
        if (strcasecmp(stored, name) == 0 && !strpbrk(stored, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return node->attributes[i].value;
    }
    return NULL;
}
