#include "hostlists/readers/slurm.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

#include <stdlib.h>
#include <strings.h>

bool slurm_add_cpus(struct inventory *inventory, const struct nodeset *nodes, uint64_t cpus,
                    uint64_t physical_cores, uint64_t threads_a_core, struct error *err)
{
    return inventory_set_number(inventory, nodes, "cores", cpus, err) &&
           (threads_a_core < 2 || physical_cores >= cpus ||
            inventory_set_number(inventory, nodes, "physical_cores", physical_cores, err));
}

/* What stands in parentheses says which sockets, and may hold commas and colons. */
static char *without_parentheses(const char *text)
{
    char *copy = alloc_text(text);
    char *to = copy;
    for (bool is_inside = false; *text; text++) {
        if (*text == '(' || *text == ')')
            is_inside = *text == '(';
        else if (!is_inside)
            *to++ = *text;
    }
    *to = '\0';
    return copy;
}

/* NAME[:TYPE][:no_consume][:COUNT] */
static bool count_gpus(const char *resource, uint64_t *total, struct strlist *types,
                       struct error *err)
{
    struct strlist parts = {0};
    strlist_split(&parts, resource, ":");
    bool ok = true;
    if (parts.count && strcasecmp(parts.items[0], "gpu") == 0) {
        size_t end = parts.count;
        uint64_t count = 1;
        if (end > 1 && (text_is_digits(parts.items[end - 1]) ||
                        (end > 2 && strcasecmp(parts.items[end - 1], "no_consume") != 0)))
            ok = number_parse(parts.items[--end], 0, UINT32_MAX, &count, err) ||
                 error_wrap(err, "Gres %s", resource);
        if (end > 1 && count && strcasecmp(parts.items[1], "no_consume") != 0)
            strlist_add_once(types, parts.items[1]);
        *total += count;
    }
    strlist_free(&parts);
    return ok;
}

bool slurm_add_gres(struct inventory *inventory, const struct nodeset *nodes, const char *gres,
                    struct error *err)
{
    enum {
        MOST_RESOURCES = 256
    };
    char *plain = without_parentheses(gres);
    struct strlist resources = {0};
    struct strlist types = {0};
    strlist_split(&resources, plain, ", ");
    uint64_t total = 0;
    bool ok = resources.count <= MOST_RESOURCES ||
              error_set(err, "Gres lists more than the limit of %d resources", MOST_RESOURCES);
    for (size_t i = 0; ok && i < resources.count; i++)
        ok = count_gpus(resources.items[i], &total, &types, err);
    char *type = strlist_join(&types, ",");
    ok = ok && (!total || inventory_set_number(inventory, nodes, "gpus", total, err)) &&
         (!*type || inventory_set(inventory, nodes, "gpu", type, err));
    free(type);
    strlist_free(&types);
    strlist_free(&resources);
    free(plain);
    return ok;
}
