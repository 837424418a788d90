#include "clusrun/cli/options.h"

#include "clusrun/cli/values.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct entry {
    bool is_decided;       /* also for a flag that is switched off */
    struct strlist values; /* a flag that is on has one empty value */
    char *origin;
};

struct options {
    struct entry entries[OPTION_COUNT];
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

/* The earlier value that `value` stands in for, or NULL. */
static char **find_rival(const struct entry *entry, const struct option_spec *spec,
                         const char *value)
{
    if (!(spec->traits & TRAIT_REPEATS))
        return entry->values.count ? entry->values.items : NULL;
    for (size_t i = 0; spec->kind == VALUE_VARIABLE && i < entry->values.count; i++)
        if (strncmp(entry->values.items[i], value, strcspn(value, "=") + 1) == 0)
            return &entry->values.items[i];
    return NULL;
}

static void decide(struct entry *entry, const char *origin)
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

    struct entry *entry = &options->entries[id];
    const char *text = value ? value : "";
    char **rival = find_rival(entry, option_spec(id), text);
    if (rival) {
        alloc_replace(rival, alloc_text(text));
    } else {
        strlist_add(&entry->values, text);
        options->order = alloc_grow(options->order, &options->order_capacity,
                                    options->order_count + 1, sizeof *options->order);
        options->order[options->order_count++] = id;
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
    /* Nobody expects two numbers or two choices to add up. */
    if (differs &&
        (spec->kind == VALUE_TEXT || spec->kind == VALUE_PATH || spec->kind == VALUE_EXIT_CODES))
        notice("--%s is given twice: '%s' replaces '%s'", spec->name, value, earlier);
    return options_set(options, id, value, NULL, err);
}

void options_switch_off(struct options *options, enum option_id id)
{
    strlist_free(&options->entries[id].values);
    decide(&options->entries[id], NULL);
}

/* The stronger values stay first, where ssh wants the -o that is to win. */
static void add_weaker(struct entry *entry, const struct option_spec *spec,
                       const struct strlist *values)
{
    struct strlist stronger = {.items = NULL, .count = entry->values.count};
    for (size_t i = 0; i < values->count; i++) {
        stronger.items = entry->values.items;
        if (!find_rival(entry, spec, values->items[i]) && !strlist_has(&stronger, values->items[i]))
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
    /* -l and -J win over -o, which weaker ones must not. */
    options->entries[OPTION_USER].is_decided |= sets_ssh_keyword(options, "User");
    options->entries[OPTION_JUMP].is_decided |=
        sets_ssh_keyword(options, "ProxyJump") || sets_ssh_keyword(options, "ProxyCommand");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        const struct entry *from = &weaker->entries[id];
        struct entry *entry = &options->entries[id];
        if (!(spec->verbs & verbs) || !from->is_decided ||
            (entry->is_decided && !(spec->traits & TRAIT_ADDS_UP)))
            continue;
        if (!entry->is_decided)
            decide(entry, from->origin);
        add_weaker(entry, spec, &from->values);
    }
}

void options_copy(struct options *options, const struct options *from, enum option_id id)
{
    const struct entry *source = &from->entries[id];
    struct entry *entry = &options->entries[id];
    if (source->values.count && !entry->is_decided)
        decide(entry, source->origin);
    add_weaker(entry, option_spec(id), &source->values);
}

void options_respell(struct options *options, enum option_id id, size_t index, char *value)
{
    free(options->entries[id].values.items[index]);
    options->entries[id].values.items[index] = value;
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

bool options_is_switched_off(const struct options *options, enum option_id id)
{
    return options->entries[id].is_decided && !options_has(options, id);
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
