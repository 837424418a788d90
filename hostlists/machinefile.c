#include "hostlists/machinefile.h"

#include "common/alloc.h"
#include "common/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct style {
    const char *name;
    const char *separator; /* between host and slots; NULL repeats the host instead */
};

static const struct style styles[] = {
    {"openmpi", " slots="}, {"mpich", ":"}, {"msmpi", " "}, {"pbs", NULL}};

static const struct style *style_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (strcmp(styles[i].name, name) == 0)
            return &styles[i];
    return NULL;
}

bool machinefile_is_format(const char *name)
{
    return style_named(name) != NULL;
}

static uint64_t slots_of(const struct node *node)
{
    const char *text = node_attribute(node, "slots");
    if (!text)
        text = node_attribute(node, "cores");
    return text ? strtoull(text, NULL, 10) : 1;
}

/* By host, since Open MPI refuses a file that gives one host's slots twice. */
static bool share_out(const struct machinefile *file, const struct node *nodes, size_t count,
                      struct table *shares, struct error *err)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t slots = slots_of(&nodes[i]);
        if (file->slots && slots > file->slots - total)
            slots = file->slots - total;
        if (!slots)
            continue;
        const char *host = file->uses_addresses ? nodes[i].address : nodes[i].host;
        if (strchr(host, ':') && strcmp(file->format, "mpich") == 0)
            return error_set(err, "an MPICH host file cannot hold the IPv6 address %s; use a name",
                             host);
        *(uint64_t *)table_ensure(shares, host, strlen(host), sizeof slots) += slots;
        total += slots;
    }
    return (total && total >= file->slots) ||
           error_set(err,
                     "the selected nodes have only %" PRIu64 " slots; select more, or give "
                     "them cores=N",
                     total);
}

bool machinefile_write(FILE *out, const struct machinefile *file, const struct node *nodes,
                       size_t count, struct error *err)
{
    const char *separator = style_named(file->format)->separator;
    struct table *shares = table_new();
    bool ok = share_out(file, nodes, count, shares, err);
    for (size_t i = 0; ok && i < table_count(shares); i++) {
        const char *host = table_key_at(shares, i);
        uint64_t slots = *(const uint64_t *)table_value_at(shares, i);
        if (separator)
            fprintf(out, "%s%s%" PRIu64 "\n", host, separator, slots);
        for (; !separator && slots; slots--)
            fprintf(out, "%s\n", host);
    }
    table_free(shares, free);
    return ok;
}
