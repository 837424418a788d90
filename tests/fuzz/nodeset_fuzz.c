/* Whatever parses holds only valid names, and folds to a text that gives the same set. */
#include "common/alloc.h"
#include "hostlists/nodeset.h"
#include "tests/fuzz/ranges.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct nodeset *set)
{
    struct error err;
    char *folded = nodeset_fold(set);
    struct nodeset *again = nodeset_parse(folded, NULL, &err);
    MUST(!again || nodeset_count(again) != nodeset_count(set));
    for (size_t i = 0; i < nodeset_count(set); i++) {
        char name[NODE_NAME_SIZE];
        struct target target;
        MUST(!target_parse(nodeset_name(set, i, name), &target, &err));
        MUST(!nodeset_has(again, name));
    }
    nodeset_free(again);
    free(folded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    char *text = alloc_bytes(data, size);
    struct nodeset *set = ranges_are_small(text) ? nodeset_parse(text, NULL, &err) : NULL;
    if (set)
        check(set);
    nodeset_free(set);
    free(text);
    return 0;
}
