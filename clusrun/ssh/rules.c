#include "clusrun/ssh/rules.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

/* One of the two is set. */
struct item {
    struct ssh_setting *setting;
    struct rules *included;
};

struct rule_block {
    struct match_condition *condition;
    struct ssh_origin origin;
    size_t first_item;
    size_t item_count;
};

struct rules {
    struct rule_block *blocks;
    size_t block_count;
    size_t block_capacity;
    struct item *items;
    size_t item_count;
    size_t item_capacity;
    struct pattern_index *indexes[INDEXED_FACTS];
};

struct rules *rules_new(void)
{
    struct rules *rules = alloc_zeroed(1, sizeof *rules);
    for (size_t i = 0; i < INDEXED_FACTS; i++)
        rules->indexes[i] = pattern_index_new();
    rules_begin_block(rules, NULL, (struct ssh_origin){0});
    return rules;
}

void rules_free(struct rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->block_count; i++)
        condition_free(rules->blocks[i].condition);
    for (size_t i = 0; i < rules->item_count; i++) {
        setting_free(rules->items[i].setting);
        rules_free(rules->items[i].included);
    }
    for (size_t i = 0; i < INDEXED_FACTS; i++)
        pattern_index_free(rules->indexes[i]);
    free(rules->blocks);
    free(rules->items);
    free(rules);
}

void rules_begin_block(struct rules *rules, struct match_condition *condition,
                       struct ssh_origin origin)
{
    if (condition && condition_is_always_true(condition)) {
        condition_free(condition);
        condition = NULL;
    }
    if (condition)
        condition_index(condition, rules->indexes, rules->block_count);
    APPEND(rules->blocks, rules->block_count, rules->block_capacity,
           (struct rule_block){condition, origin, rules->item_count, 0});
}

static void add_item(struct rules *rules, struct item item)
{
    /* Indexed only now, since every included file starts such a block and most leave it empty. */
    struct rule_block *block = &rules->blocks[rules->block_count - 1];
    if (!block->condition && !block->item_count)
        pattern_index_add_list(rules->indexes[FACT_ALIAS], "*", rules->block_count - 1);
    block->item_count++;
    APPEND(rules->items, rules->item_count, rules->item_capacity, item);
}

void rules_add(struct rules *rules, struct ssh_setting *setting)
{
    add_item(rules, (struct item){.setting = setting});
}

struct rules *rules_begin_include(struct rules *rules)
{
    /* With no condition to inherit, the blocks join these, and one index serves them all. */
    if (!rules->blocks[rules->block_count - 1].condition)
        return rules;
    struct rules *included = rules_new();
    add_item(rules, (struct item){.included = included});
    return included;
}

void rules_end_include(struct rules *rules, const struct rules *included)
{
    if (included == rules)
        rules_begin_block(rules, NULL, (struct ssh_origin){0});
}

static void set_hostname(struct rule_selection *selection, char *hostname)
{
    alloc_replace(&selection->hostname, hostname);
    alloc_replace(&selection->lower_hostname, text_lower(alloc_text(hostname)));
    selection->facts.values[FACT_HOST] = selection->lower_hostname;
}

void selection_begin(struct rule_selection *selection, const struct ssh_request *request,
                     const struct account *account)
{
    *selection = (struct rule_selection){.request = request, .account = account};
    selection->original_host = text_lower(alloc_text(request->host));
    set_hostname(selection, alloc_text(request->address ? request->address : request->host));
    const char **facts = selection->facts.values;
    facts[FACT_ALIAS] = request->host;
    facts[FACT_ORIGINAL_HOST] = selection->original_host;
    facts[FACT_USER] = request->user ? request->user : account->name;
    facts[FACT_LOCAL_USER] = account->name;
    facts[FACT_TAG] = "";
}

void rule_selection_free(struct rule_selection *selection)
{
    free((void *)selection->repeated.items);
    free(selection->original_host);
    free(selection->hostname);
    free(selection->lower_hostname);
}

/* HostName has only the tokens %h and %%; ssh_config_resolve refuses any other. */
static char *fill_in_hostname(const char *pattern, const char *host)
{
    struct buffer name = {0};
    for (const char *next = pattern; *next; next++) {
        if (next[0] == '%' && next[1] == 'h')
            buffer_add_text(&name, host);
        else
            buffer_add_byte(&name, *next);
        next += next[0] == '%' && next[1];
    }
    return buffer_take(&name);
}

static void take(struct rule_selection *selection, const struct ssh_setting *setting)
{
    enum slot slot = setting->keyword->slot;
    if (slot == SLOT_IDENTITY_FILE || slot == SLOT_CERTIFICATE_FILE || slot == SLOT_SEND_ENV) {
        struct setting_list *list = &selection->repeated;
        APPEND(list->items, list->count, list->capacity, setting);
    }
    bool name_is_fixed = selection->request->address || selection->facts.is_final_pass;
    if (selection->first[slot] || (slot == SLOT_HOSTNAME && name_is_fixed))
        return;
    if (slot == SLOT_PROXY_JUMP && selection->first[SLOT_PROXY_COMMAND])
        return;
    selection->first[slot] = setting;
    const char *value = setting->words.items[0];
    if (slot == SLOT_HOSTNAME)
        set_hostname(selection, fill_in_hostname(value, selection->request->host));
    else if (slot == SLOT_USER && !selection->request->user)
        selection->facts.values[FACT_USER] = value;
    else if (slot == SLOT_TAG)
        selection->facts.values[FACT_TAG] = value;
}

static bool block_applies(struct rule_selection *selection, const struct rule_block *block)
{
    if (!block->condition)
        return true;
    if (!condition_holds(block->condition, &selection->facts))
        return false;
    const char *foreign_test = condition_foreign_test(block->condition, block->item_count);
    if (foreign_test && !selection->foreign_test) {
        selection->foreign_test = foreign_test;
        selection->foreign_origin = block->origin;
    }
    return !foreign_test;
}

/* Applies blocks from `start` on. Stops after one that sets HostName, as other blocks now match. */
static size_t apply_from(struct rule_selection *selection, const struct rules *rules, size_t start)
{
    struct numbers candidates = {0};
    for (size_t fact = 0; fact < INDEXED_FACTS; fact++)
        pattern_index_find(rules->indexes[fact], selection->facts.values[fact], &candidates);
    numbers_sort(&candidates);

    const struct ssh_setting *hostname = selection->first[SLOT_HOSTNAME];
    size_t next = rules->block_count;
    for (size_t i = 0; i < candidates.count && next == rules->block_count; i++) {
        const struct rule_block *block = &rules->blocks[candidates.items[i]];
        if (candidates.items[i] < start || !block_applies(selection, block))
            continue;
        for (size_t offset = 0; offset < block->item_count; offset++) {
            const struct item *item = &rules->items[block->first_item + offset];
            if (item->setting)
                take(selection, item->setting);
            else
                selection_apply(selection, item->included);
        }
        if (selection->first[SLOT_HOSTNAME] != hostname)
            next = candidates.items[i] + 1;
    }
    free(candidates.items);
    return next;
}

void selection_apply(struct rule_selection *selection, const struct rules *rules)
{
    for (size_t next = 0; next < rules->block_count;)
        next = apply_from(selection, rules, next);
}

/* An address in its one spelling, so that 10.1 finds the key of 10.0.0.1; or NULL. */
static const char *spell_address(const char *name, int family, char text[INET6_ADDRSTRLEN])
{
    struct in6_addr six;
    struct in_addr four;
    if (family != AF_INET && inet_pton(AF_INET6, name, &six) == 1)
        return inet_ntop(AF_INET6, &six, text, INET6_ADDRSTRLEN);
    if (family != AF_INET6 && !strpbrk(name, " \t") && inet_aton(name, &four))
        return inet_ntop(AF_INET, &four, text, INET6_ADDRSTRLEN);
    return NULL;
}

bool selection_is_on(const struct rule_selection *selection, enum slot slot)
{
    return selection->first[slot] && !selection->first[slot]->is_off;
}

int selection_address_family(const struct rule_selection *selection)
{
    static const int families[] = {AF_UNSPEC, AF_INET, AF_INET6};
    const struct ssh_setting *setting = selection->first[SLOT_ADDRESS_FAMILY];
    return families[setting ? setting->number : 0];
}

void selection_settle_hostname(struct rule_selection *selection)
{
    char text[INET6_ADDRSTRLEN];
    const char *name =
        spell_address(selection->hostname, selection_address_family(selection), text);
    if (!name) /* the interface in fe80::1%eth0 keeps its letter case */
        name = strchr(selection->hostname, ':') ? selection->hostname : selection->lower_hostname;
    set_hostname(selection, alloc_text(name));
    selection->facts.values[FACT_ALIAS] = selection->hostname;
    selection->facts.is_final_pass = true;
}
