#include "clusrun/config/pair.h"

#include "clusrun/cli/values.h"
#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>

/* Unquoted, `verify: ! grep error log` would run without its `!`. */
static bool check_untagged(const struct yaml_item *item, struct error *err)
{
    return !item->has_tag || error_set(err, "YAML drops a leading ! as a tag; quote the value");
}

bool pair_read_texts(const struct pair *pair, struct strlist *texts, struct error *err)
{
    const struct yaml_item *value = pair->value;
    bool is_list = value->kind == YAML_LIST && value->count;
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const struct yaml_item *item = is_list ? value->items[i] : value;
        if (!check_untagged(item, err))
            return false;
        if (item->count)
            return error_set(err, "expected text or a list of texts");
        if (item->kind != YAML_TEXT || text_is_blank(item->text))
            return error_set(err, "the value is empty; give one, or remove the key");
        strlist_add(texts, item->text);
    }
    return true;
}

static bool read_flag(struct options *options, enum option_id id, const char *text,
                      const char *origin, struct error *err)
{
    bool is_on = false;
    if (!yaml_parse_flag(text, &is_on, err))
        return false;
    if (!is_on)
        options_switch_off(options, id);
    return !is_on || options_set(options, id, NULL, origin, err);
}

static bool read_value(struct options *options, enum option_id id, const char *text,
                       const struct pair *pair, struct error *err)
{
    char *origin = alloc_format("%s:%u", pair->key->path, pair->key->line);
    char *value = value_anchor(id, text, pair->directory, err);
    bool ok = value &&
              (option_spec(id)->kind == VALUE_NONE ? read_flag(options, id, value, origin, err)
                                                   : options_set(options, id, value, origin, err));
    free(value);
    free(origin);
    return ok;
}

/* `env: {A: 1}` is the natural YAML for `env: [A=1]`. */
static bool read_assignments(const struct yaml_item *map, struct strlist *texts, struct error *err)
{
    for (size_t i = 0; i < map->count; i++) {
        if (!check_untagged(map->items[i], err))
            return false;
        if (map->items[i]->kind != YAML_TEXT)
            return error_set(err, "the value of %s must be text; write '' for none",
                             map->keys[i]->text);
        strlist_adopt(texts, alloc_format("%s=%s", map->keys[i]->text, map->items[i]->text));
    }
    return true;
}

bool pair_read_option(struct options *options, enum option_id id, const struct pair *pair,
                      struct error *err)
{
    const struct option_spec *spec = option_spec(id);
    bool assigns = spec->kind == VALUE_VARIABLE || spec->kind == VALUE_SSH_OPTION ||
                   spec->kind == VALUE_PER_ATTRIBUTE;
    struct strlist texts = {0};
    bool ok = assigns && pair->value->kind == YAML_MAP ? read_assignments(pair->value, &texts, err)
                                                       : pair_read_texts(pair, &texts, err);
    if (ok && spec->kind == VALUE_EXIT_CODES) {
        char *joined = strlist_join(&texts, ",");
        strlist_free(&texts);
        strlist_adopt(&texts, joined);
    }
    if (ok && texts.count > 1 && !(spec->traits & TRAIT_REPEATS))
        ok = error_set(err, "expected one value, not a list");
    for (size_t i = 0; ok && i < texts.count; i++)
        ok = read_value(options, id, texts.items[i], pair, err);
    strlist_free(&texts);
    return ok;
}

static char *plain_name(const char *key)
{
    char *name = alloc_text(key);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return name;
}

bool pairs_read(const struct yaml_item *map, const char *directory,
                bool (*read)(void *context, const struct pair *pair, struct error *err),
                void *context, struct error *err)
{
    bool ok = true;
    struct strlist seen = {0};
    for (size_t i = 0; ok && i < map->count; i++) {
        char *name = plain_name(map->keys[i]->text);
        struct pair pair = {map->keys[i], map->items[i], name, directory};
        ok = strlist_has(&seen, name) ? error_set(err, "this key is given twice")
                                      : read(context, &pair, err);
        if (!ok) {
            error_wrap(err, "%s", pair.key->text);
            yaml_item_blame(pair.key, err);
        }
        strlist_adopt(&seen, name);
    }
    strlist_free(&seen);
    return ok;
}
