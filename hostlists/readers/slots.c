#include "hostlists/readers/slots.h"

#include "common/alloc.h"
#include "common/number.h"
#include "hostlists/readers/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SLOTS = 1000000
};

struct sum {
    uint64_t slots;
    bool is_stated; /* a name that stands once, with no number, says nothing of its cores */
};

bool slots_add(struct table *slots, const char *name, const char *count, struct error *err)
{
    struct target target;
    uint64_t number = 1;
    if (!target_parse(name, &target, err))
        return false;
    if (count && !number_parse(count, 0, MOST_SLOTS, &number, err))
        return error_wrap(err, "the slots of %s", name);
    bool is_repeat = table_get(slots, name, strlen(name)) != NULL;
    struct sum *sum = table_ensure(slots, name, strlen(name), sizeof *sum);
    *sum = (struct sum){sum->slots + number, is_repeat || count};
    return sum->slots <= MOST_SLOTS ||
           error_set(err, "%s has more than the limit of %d slots", name, MOST_SLOTS);
}

bool slots_finish(struct inventory *inventory, const struct table *slots, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(slots); i++) {
        const struct sum *sum = table_value_at(slots, i);
        struct nodeset *node = reader_one_node(table_key_at(slots, i), err);
        char *number = alloc_format("%" PRIu64, sum->slots);
        ok = inventory_add(inventory, NULL, node, err) &&
             inventory_set(inventory, node, "slots", number, err) &&
             (!sum->is_stated || inventory_guess(inventory, node, "cores", number, err));
        free(number);
        nodeset_free(node);
    }
    return ok;
}
