#include "clusrun/model/grouping.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <stdlib.h>
#include <string.h>

void node_group_add(struct node_group *group, const char *name)
{
    APPEND(group->names, group->count, group->capacity, name);
}

void node_group_show(struct buffer *out, const struct node_group *group)
{
    char *folded = nodeset_fold_names(group->names, group->count);
    visible_text(out, folded);
    free(folded);
}

char *node_group_take(struct node_group *group)
{
    char *folded = nodeset_fold_names(group->names, group->count);
    free(group->names);
    *group = (struct node_group){0};
    return folded;
}

struct node_group *grouping_add(struct grouping *grouping, const char *key, const char *name)
{
    return grouping_add_bytes(grouping, key, strlen(key), name);
}

struct node_group *grouping_add_bytes(struct grouping *grouping, const void *key, size_t size,
                                      const char *name)
{
    if (!grouping->by_key)
        grouping->by_key = table_new();
    void **slot = table_slot(grouping->by_key, key, size);
    if (!*slot) {
        struct node_group *group = *slot = alloc_zeroed(1, sizeof *group);
        group->place = grouping->count++;
        group->key = table_key_at(grouping->by_key, group->place);
        grouping->groups = alloc_grow(grouping->groups, &grouping->capacity, grouping->count,
                                      sizeof(struct node_group *));
        grouping->groups[group->place] = group;
    }
    node_group_add(*slot, name);
    return *slot;
}

static int largest_first(const void *one, const void *other)
{
    const struct node_group *left = *(struct node_group *const *)one;
    const struct node_group *right = *(struct node_group *const *)other;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

void grouping_sort(struct grouping *grouping, int (*compare)(const void *, const void *))
{
    if (grouping->count)
        qsort(grouping->groups, grouping->count, sizeof(struct node_group *),
              compare ? compare : largest_first);
    for (size_t i = 0; i < grouping->count; i++)
        grouping->groups[i]->place = i;
}

void grouping_limit(struct grouping *grouping, size_t most)
{
    if (grouping->count <= most)
        return;
    struct node_group *last = grouping->groups[most - 1];
    for (size_t i = most; i < grouping->count; i++)
        for (size_t member = 0; member < grouping->groups[i]->count; member++)
            node_group_add(last, grouping->groups[i]->names[member]);
    last->merged = grouping->count - most + 1;
    grouping->count = most;
}

static void free_group(void *self)
{
    struct node_group *group = self;
    free(group->names);
    free(group->data);
    free(group);
}

void grouping_free(struct grouping *grouping)
{
    table_free(grouping->by_key, free_group);
    free(grouping->groups);
    *grouping = (struct grouping){0};
}
