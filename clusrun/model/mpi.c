#include "clusrun/model/mpi.h"

#include "common/alloc.h"
#include "common/embed.h"
#include "common/strlist.h"
#include "hostlists/machinefile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

EMBED_SCRIPT(mpi_unbind_script);

const char *mpi_unbind(const char *launch)
{
    static const char *const placements[] = {"-bind-to", "-map-by", "-cpus-per-", "-rankfile",
                                             "_policy"};
    for (size_t i = 0; i < COUNT_OF(placements); i++)
        if (strstr(launch, placements[i]))
            return "";
    return mpi_unbind_script;
}

char *mpi_host_file(const struct allocation *held, const char *format, bool uses_addresses,
                    struct error *err)
{
    struct node *nodes = alloc_zeroed(held->count, sizeof *nodes);
    struct attribute *slots = alloc_zeroed(held->count, sizeof *slots);
    struct strlist counts = {0};
    for (size_t i = 0; i < held->count; i++) {
        const struct node *node = &held->shares[i].node;
        strlist_adopt(&counts, alloc_format("%" PRIu64, held->shares[i].processes));
        slots[i] = (struct attribute){"slots", counts.items[i]};
        nodes[i] =
            (struct node){.host = uses_addresses && node->address ? node->address : node->host,
                          .attributes = &slots[i],
                          .attribute_count = 1};
    }
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    MUST(!stream);
    bool ok =
        machinefile_write(stream, &(struct machinefile){.format = format}, nodes, held->count, err);
    MUST(fclose(stream));
    if (!ok)
        alloc_replace(&text, NULL);
    strlist_free(&counts);
    free(slots);
    free(nodes);
    return text;
}
