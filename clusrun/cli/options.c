#include "clusrun/cli/options.h"

#include "clusrun/cli/values.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct option_entry {
    bool is_decided;       /* set or switched off, so weaker sources are ignored */
    struct strlist values; /* a flag that is on has one empty value */
    char *origin;
};

struct options {
    struct option_entry entries[OPTION_COUNT];
    enum option_id *order;
    size_t order_count;
    size_t order_capacity;
};

struct options *options_new(void)
{
    return alloc_zeroed(1, sizeof(struct options));
}

void options_free(struct options *options)
{
    if (!options)
        return;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        strlist_free(&options->entries[i].values);
        free(options->entries[i].origin);
    }
    free(options->order);
    free(options);
}

/* In a list of ATTR=N, the place of the one with the ATTR of `value` in any case; or NULL. */
static char **find_attribute(const struct strlist *values, const char *value)
{
    size_t length = strcspn(value, "=") + 1;
    for (size_t i = 0; i < values->count; i++)
        if (strncasecmp(values->items[i], value, length) == 0)
            return &values->items[i];
    return NULL;
}

/* The earlier value that `value` would replace, or NULL. */
static char **find_replaced(const struct option_entry *entry, const struct option_spec *spec,
                            const char *value)
{
    if (!(spec->traits & TRAIT_REPEATS))
        return entry->values.count ? entry->values.items : NULL;
    if (spec->kind == VALUE_PER_ATTRIBUTE)
        return find_attribute(&entry->values, value);
    return spec->kind == VALUE_VARIABLE ? strlist_find_variable(&entry->values, value) : NULL;
}

static void decide(struct option_entry *entry, const char *origin)
{
    entry->is_decided = true;
    alloc_replace(&entry->origin, alloc_text(origin));
}

bool options_set(struct options *options, enum option_id id, const char *value, const char *origin,
                 struct error *err)
{
    if (!value_check(option_spec(id), value, err))
        return false;
    if (id == OPTION_QUIET || id == OPTION_GATHER) {
        value = id == OPTION_QUIET ? "none" : "gather";
        id = OPTION_FORMAT;
    }

    struct option_entry *entry = &options->entries[id];
    const char *text = value ? value : "";
    char **replaced = find_replaced(entry, option_spec(id), text);
    if (replaced) {
        alloc_replace(replaced, alloc_text(text));
    } else {
        strlist_add(&entry->values, text);
        APPEND(options->order, options->order_count, options->order_capacity, id);
    }
    decide(entry, origin);
    return true;
}

bool options_set_typed(struct options *options, enum option_id id, const char *value,
                       struct error *err)
{
    const struct option_spec *spec = option_spec(id);
    const char *earlier = spec->traits & TRAIT_REPEATS ? NULL : options_text(options, id);
    bool differs = value && earlier && strcmp(value, earlier) != 0;
    if (differs && spec->traits & TRAIT_ONCE)
        return error_set(err, "it takes one value, but is given both '%s' and '%s'", earlier,
                         value);
    /* A user may expect two names or paths to add up, but not two numbers or choices. */
    if (differs &&
        (spec->kind == VALUE_TEXT || spec->kind == VALUE_PATH || spec->kind == VALUE_EXIT_CODES))
        notice("--%s is given twice: '%s' replaces '%s'", spec->name, value, earlier);
    return options_set(options, id, value, NULL, err);
}

void options_switch_off_from(struct options *options, enum option_id id, const char *origin)
{
    strlist_free(&options->entries[id].values);
    decide(&options->entries[id], origin);
}

void options_switch_off(struct options *options, enum option_id id)
{
    options_switch_off_from(options, id, NULL);
}

/* Weaker values go last, because ssh obeys the first -o that it gets for a keyword. */
static void add_weaker(struct option_entry *entry, const struct option_spec *spec,
                       const struct strlist *values)
{
    struct strlist stronger = {.items = NULL, .count = entry->values.count};
    for (size_t i = 0; i < values->count; i++) {
        stronger.items = entry->values.items;
        if (!find_replaced(entry, spec, values->items[i]) &&
            !strlist_has(&stronger, values->items[i]))
            strlist_add(&entry->values, values->items[i]);
    }
}

static bool sets_ssh_keyword(const struct options *options, const char *keyword)
{
    const struct strlist *lines = options_list(options, OPTION_SSH_OPTION);
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i] + strspn(lines->items[i], " \t");
        if (strcspn(line, "= \t") == strlen(keyword) &&
            strncasecmp(line, keyword, strlen(keyword)) == 0)
            return true;
    }
    return false;
}

void options_inherit(struct options *options, const struct options *weaker, unsigned verbs)
{
    /* The two ways to give a password are one choice. */
    if (options_has(options, OPTION_ASK_PASS) || options_has(options, OPTION_PASSWORD_FILE)) {
        options->entries[OPTION_ASK_PASS].is_decided = true;
        options->entries[OPTION_PASSWORD_FILE].is_decided = true;
    }
    /* A weaker --sudo-user would undo a stronger --no-sudo. */
    options->entries[OPTION_SUDO_USER].is_decided |= options_is_switched_off(options, OPTION_SUDO);
    /* ssh lets -l and -J override -o, so a weaker --user or --jump would beat a stronger -o. */
    options->entries[OPTION_USER].is_decided |= sets_ssh_keyword(options, "User");
    options->entries[OPTION_JUMP].is_decided |=
        sets_ssh_keyword(options, "ProxyJump") || sets_ssh_keyword(options, "ProxyCommand");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        const struct option_entry *from = &weaker->entries[id];
        struct option_entry *entry = &options->entries[id];
        if (!(spec->verbs & verbs) || !from->is_decided || options_is_switched_off(options, id) ||
            (entry->is_decided && !(spec->traits & TRAIT_ADDS_UP)))
            continue;
        if (!entry->is_decided)
            decide(entry, from->origin);
        add_weaker(entry, spec, &from->values);
    }
}

void options_copy(struct options *options, const struct options *from, enum option_id id)
{
    const struct option_entry *source = &from->entries[id];
    struct option_entry *entry = &options->entries[id];
    if (source->values.count && !entry->is_decided)
        decide(entry, source->origin);
    add_weaker(entry, option_spec(id), &source->values);
}

void options_respell(struct options *options, enum option_id id, size_t index, char *value)
{
    alloc_replace(&options->entries[id].values.items[index], value);
}

bool options_has(const struct options *options, enum option_id id)
{
    return options->entries[id].values.count > 0;
}

bool options_is_typed(const struct options *options, enum option_id id)
{
    return options_has(options, id) && !options->entries[id].origin;
}

bool options_is_restored(const struct options *options, enum option_id id)
{
    const char *origin = options_origin(options, id);
    return origin && text_starts_with(origin, RECORDED_ORIGIN);
}

bool options_is_given(const struct options *options, enum option_id id)
{
    return options_is_typed(options, id) || options_is_restored(options, id);
}

bool options_is_switched_off(const struct options *options, enum option_id id)
{
    return options->entries[id].is_decided && !options_has(options, id);
}

bool options_is_switched_off_now(const struct options *options, enum option_id id)
{
    return options_is_switched_off(options, id) && !options_is_restored(options, id);
}

const char *options_origin(const struct options *options, enum option_id id)
{
    return options->entries[id].origin;
}

const char *options_text(const struct options *options, enum option_id id)
{
    return options_has(options, id) ? options->entries[id].values.items[0] : NULL;
}

const struct strlist *options_list(const struct options *options, enum option_id id)
{
    return &options->entries[id].values;
}

enum option_id options_order(const struct options *options, size_t index)
{
    return index < options->order_count ? options->order[index] : OPTION_COUNT;
}

uint64_t options_number(const struct options *options, enum option_id id, uint64_t otherwise)
{
    const char *text = options_text(options, id);
    return text ? value_number(option_spec(id), text) : otherwise;
}
