#include "clusrun/verbs/usage/rates.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT "default"

static const struct {
    const char *key;
    const char *pattern;
    const char *attribute;
} resources[RESOURCE_COUNT] = {
    [RESOURCE_CORE] = {"core_second", "core[-_]second", "cpu"},
    [RESOURCE_GPU] = {"gpu_second", "gpu[-_]second", "gpu"},
};

struct rates {
    struct table *by_type[RESOURCE_COUNT]; /* in lower case */
};

static bool add_rate(struct table *table, const char *type, const struct yaml_item *value,
                     struct error *err)
{
    char *lower = text_lower(alloc_text(type));
    void **slot = table_slot(table, lower, strlen(lower));
    free(lower);
    if (*slot)
        error_set(err, "this type is given twice (case is ignored)");
    else if (value->kind != YAML_TEXT)
        error_set(err, "expected a number, with a point and not a comma before its decimals");
    else if ((*slot = decimal_parse(value->text, err)))
        return true;
    error_wrap(err, "%.100s", type);
    return yaml_item_blame(value, err);
}

static bool read_resource(struct rates *rates, const struct yaml_item *key,
                          const struct yaml_item *value, struct error *err)
{
    enum resource resource = 0;
    while (resource < RESOURCE_COUNT &&
           fnmatch(resources[resource].pattern, key->text, FNM_CASEFOLD) != 0)
        resource++;
    if (resource == RESOURCE_COUNT || rates->by_type[resource]) {
        error_set(err, "%.100s: expected core_second and gpu_second, once each", key->text);
        return yaml_item_blame(key, err);
    }
    struct table *table = rates->by_type[resource] = table_new();
    if (value->kind == YAML_TEXT)
        return add_rate(table, DEFAULT, value, err);
    bool ok = yaml_item_expect(value, YAML_MAP, key->text, err);
    for (size_t i = 0; ok && i < value->count; i++)
        ok = add_rate(table, value->keys[i]->text, value->items[i], err);
    return ok;
}

struct rates *rates_read(const struct yaml_item *root, struct error *err)
{
    struct rates *rates = alloc_zeroed(1, sizeof *rates);
    bool ok = yaml_item_expect(root, YAML_MAP, "a rates file", err);
    for (size_t i = 0; ok && i < root->count; i++)
        ok = read_resource(rates, root->keys[i], root->items[i], err);
    if (ok)
        return rates;
    rates_free(rates);
    return NULL;
}

static void free_rate(void *rate)
{
    decimal_free(rate);
}

void rates_free(struct rates *rates)
{
    for (enum resource resource = 0; rates && resource < RESOURCE_COUNT; resource++)
        table_free(rates->by_type[resource], free_rate);
    free(rates);
}

const struct decimal *rates_find(const struct rates *rates, enum resource resource,
                                 const struct node *node, struct error *err)
{
    const struct table *table = rates->by_type[resource];
    const char *type = node_attribute(node, resources[resource].attribute);
    char *lower = text_lower(alloc_text(type ? type : DEFAULT));
    const struct decimal *rate = table ? table_get(table, lower, strlen(lower)) : NULL;
    free(lower);
    if (table && !rate)
        rate = table_get(table, DEFAULT, strlen(DEFAULT));
    if (!rate && type)
        error_set(err, "there is no rate for %s=%s of %s; add it or a " DEFAULT " under %s",
                  resources[resource].attribute, type, node->name, resources[resource].key);
    else if (!rate)
        error_set(err,
                  "there is no rate for %s, which had no attribute %s; add a " DEFAULT " under %s",
                  node->name, resources[resource].attribute, resources[resource].key);
    return rate;
}
