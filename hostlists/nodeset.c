/*
 * Names that differ only in the last two digits of their longest number share a block, where each
 * is one bit. A cluster's names thus cost four bytes each, for their order, and an operator looks
 * up one key for a hundred of them.
 */
#include "hostlists/nodeset.h"

#include "common/alloc.h"
#include "common/table.h"
#include "hostlists/nodeset_edit.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 128,
    HOLE = '\1' /* stands in a key for each digit that the slot gives */
};

struct block {
    const char *key;
    uint32_t index;
    uint8_t length;
    uint8_t hole_end;
    uint64_t present[SLOTS / 64];
    uint64_t listed[SLOTS / 64]; /* in `order`, though perhaps struck since */
};

struct nodeset {
    struct table *blocks;
    struct block *recent;
    uint32_t *order; /* block index * SLOTS + slot */
    size_t listed;
    size_t capacity;
    size_t count;
};

struct key {
    char text[NODE_NAME_SIZE];
    size_t length;
    size_t hole_end;
    unsigned slot;
};

static bool bit_of(const uint64_t *bits, unsigned slot)
{
    return (bits[slot / 64] >> (slot % 64)) & 1;
}

static void flip_bit(uint64_t *bits, unsigned slot)
{
    bits[slot / 64] ^= (uint64_t)1 << (slot % 64);
}

/* False when the name is too long to be in any set. */
static bool make_key(const char *name, struct key *key)
{
    size_t length = 0;
    size_t longest = 0;
    size_t end = 0;
    for (size_t run = 0; name[length]; length++) {
        if (length == NODE_NAME_SIZE - 1)
            return false;
        key->text[length] = name[length];
        run = name[length] >= '0' && name[length] <= '9' ? run + 1 : 0;
        if (run && run >= longest) {
            longest = run;
            end = length + 1;
        }
    }
    key->length = length;
    key->hole_end = end;
    key->slot = 0;
    for (size_t at = end - (longest < 2 ? longest : 2); at < end; at++) {
        key->slot = key->slot * 10 + (unsigned)(name[at] - '0');
        key->text[at] = HOLE;
    }
    return true;
}

static struct block *block_at(const struct nodeset *set, size_t index)
{
    return table_value_at(set->blocks, set->order[index] / SLOTS);
}

static struct block *make_block(struct nodeset *set, const char *key, size_t length,
                                size_t hole_end)
{
    if (set->recent && set->recent->length == length && memcmp(set->recent->key, key, length) == 0)
        return set->recent;
    struct block *block = table_ensure(set->blocks, key, length, sizeof *block);
    if (!block->key) {
        size_t index = table_count(set->blocks) - 1;
        MUST(index > UINT32_MAX / SLOTS);
        block->key = table_key_at(set->blocks, index);
        block->index = (uint32_t)index;
        block->length = (uint8_t)length;
        block->hole_end = (uint8_t)hole_end;
    }
    set->recent = block;
    return block;
}

static void put(struct nodeset *set, struct block *block, unsigned slot)
{
    if (bit_of(block->present, slot))
        return;
    flip_bit(block->present, slot);
    set->count++;
    if (bit_of(block->listed, slot))
        return;
    flip_bit(block->listed, slot);
    APPEND(set->order, set->listed, set->capacity, block->index * SLOTS + slot);
}

static void strike(struct nodeset *set, struct block *block, unsigned slot)
{
    if (bit_of(block->present, slot)) {
        flip_bit(block->present, slot);
        set->count--;
    }
}

struct nodeset *nodeset_new(void)
{
    struct nodeset *set = alloc_zeroed(1, sizeof *set);
    set->blocks = table_new();
    return set;
}

struct nodeset *nodeset_copy(const struct nodeset *set)
{
    struct nodeset *copy = nodeset_new();
    nodeset_unite(copy, set);
    return copy;
}

void nodeset_free(struct nodeset *set)
{
    if (!set)
        return;
    table_free(set->blocks, free);
    free(set->order);
    free(set);
}

void nodeset_free_value(void *set)
{
    nodeset_free(set);
}

size_t nodeset_count(const struct nodeset *set)
{
    return set->count;
}

bool nodeset_has(const struct nodeset *set, const char *name)
{
    struct key key;
    if (!make_key(name, &key) || strchr(name, HOLE))
        return false;
    const struct block *block = table_get(set->blocks, key.text, key.length);
    return block && bit_of(block->present, key.slot);
}

bool nodeset_covers(const struct nodeset *set, const struct nodeset *other)
{
    for (size_t i = 0; i < table_count(other->blocks); i++) {
        const struct block *theirs = table_value_at(other->blocks, i);
        const struct block *ours = table_get(set->blocks, theirs->key, theirs->length);
        for (size_t word = 0; word < COUNT_OF(theirs->present); word++)
            if (theirs->present[word] & ~(ours ? ours->present[word] : 0))
                return false;
    }
    return true;
}

bool nodeset_is_plain(const struct nodeset *set)
{
    for (size_t i = 0; i < table_count(set->blocks); i++) {
        const struct block *block = table_value_at(set->blocks, i);
        if ((block->present[0] || block->present[1]) &&
            strpbrk(block->key, "@:ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return false;
    }
    return true;
}

const char *nodeset_name(const struct nodeset *set, size_t index, char name[NODE_NAME_SIZE])
{
    const struct block *block = block_at(set, index);
    unsigned slot = set->order[index] % SLOTS;
    memccpy(name, block->key, '\0', NODE_NAME_SIZE);
    for (size_t at = block->hole_end; at && block->key[at - 1] == HOLE; at--, slot /= 10)
        name[at - 1] = (char)('0' + slot % 10);
    return name;
}

/* Returns the name's slot in set->recent. */
static unsigned add(struct nodeset *set, const char *name)
{
    struct key key;
    if (!make_key(name, &key))
        abort();
    put(set, make_block(set, key.text, key.length, key.hole_end), key.slot);
    return key.slot;
}

void nodeset_add(struct nodeset *set, const char *name)
{
    add(set, name);
}

void nodeset_add_run(struct nodeset *set, const char *name, struct digit_run run)
{
    unsigned slot = add(set, name);
    if (set->recent->hole_end == run.end) {
        for (; run.more; run.more--)
            put(set, set->recent, slot += run.step);
        return;
    }
    char next[NODE_NAME_SIZE];
    for (memccpy(next, name, '\0', sizeof next); run.more; run.more--) {
        next[run.end - 1] = (char)(next[run.end - 1] + (char)run.step);
        add(set, next);
    }
}

void nodeset_add_matches(struct nodeset *set, const struct nodeset *other, const char *pattern)
{
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < other->count; i++)
        if (fnmatch(pattern, nodeset_name(other, i, name), FNM_CASEFOLD) == 0)
            nodeset_add(set, name);
}

static void merge(struct nodeset *set, const struct nodeset *other, bool toggles)
{
    struct block *ours = NULL;
    for (size_t i = 0; i < other->listed; i++) {
        if (!ours || other->order[i] / SLOTS != other->order[i - 1] / SLOTS) {
            const struct block *theirs = block_at(other, i);
            ours = make_block(set, theirs->key, theirs->length, theirs->hole_end);
        }
        unsigned slot = other->order[i] % SLOTS;
        if (toggles && bit_of(ours->present, slot))
            strike(set, ours, slot);
        else
            put(set, ours, slot);
    }
}

void nodeset_unite(struct nodeset *set, const struct nodeset *other)
{
    merge(set, other, false);
}

void nodeset_toggle(struct nodeset *set, const struct nodeset *other)
{
    merge(set, other, true);
}

void nodeset_strike(struct nodeset *set, const struct nodeset *other)
{
    for (size_t i = 0; i < table_count(other->blocks); i++) {
        const struct block *theirs = table_value_at(other->blocks, i);
        struct block *ours = table_get(set->blocks, theirs->key, theirs->length);
        for (size_t word = 0; ours && word < COUNT_OF(ours->present); word++) {
            set->count -= (size_t)__builtin_popcountll(ours->present[word] & theirs->present[word]);
            ours->present[word] &= ~theirs->present[word];
        }
    }
}

void nodeset_settle(struct nodeset *set)
{
    if (set->listed == set->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < set->listed; i++) {
        struct block *block = block_at(set, i);
        unsigned slot = set->order[i] % SLOTS;
        if (bit_of(block->present, slot))
            set->order[kept++] = set->order[i];
        else
            flip_bit(block->listed, slot);
    }
    set->listed = kept;
}

static void keep_where(struct nodeset *set, const struct nodeset *other, bool is_in_other)
{
    struct block *ours = NULL;
    const struct block *theirs = NULL;
    for (size_t i = 0; i < set->listed; i++) {
        if (!ours || set->order[i] / SLOTS != ours->index) {
            ours = block_at(set, i);
            theirs = table_get(other->blocks, ours->key, ours->length);
        }
        unsigned slot = set->order[i] % SLOTS;
        if ((theirs && bit_of(theirs->present, slot)) != is_in_other)
            strike(set, ours, slot);
    }
    nodeset_settle(set);
}

void nodeset_subtract(struct nodeset *set, const struct nodeset *other)
{
    if (other->count)
        keep_where(set, other, false);
}

void nodeset_intersect(struct nodeset *set, const struct nodeset *other)
{
    keep_where(set, other, true);
}

void nodeset_filter(struct nodeset *set, bool (*keep)(void *context, const char *name),
                    void *context)
{
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < set->listed; i++)
        if (!keep(context, nodeset_name(set, i, name)))
            strike(set, block_at(set, i), set->order[i] % SLOTS);
    nodeset_settle(set);
}
