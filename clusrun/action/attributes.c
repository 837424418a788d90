#include "clusrun/action/attributes.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/attribute.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX_LENGTH (sizeof ATTRIBUTE_PREFIX - 1)

struct mentions {
    struct table *needed; /* for each variable's name, a bool */
};

/* Where a variable's name is in a text. */
struct mention_span {
    size_t start;
    size_t end;
};

static bool is_in_name(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Moves `span`, which starts as `{0}`, to the next whole name. False when there is none. */
static bool find_next(const char *text, size_t size, struct mention_span *span)
{
    for (const char *found;
         (found = memmem(text + span->end, size - span->end, ATTRIBUTE_PREFIX, PREFIX_LENGTH));) {
        span->start = (size_t)(found - text);
        span->end = span->start + PREFIX_LENGTH;
        while (span->end < size && is_in_name(text[span->end]))
            span->end++;
        if (span->end > span->start + PREFIX_LENGTH && (!span->start || !is_in_name(found[-1])))
            return true;
    }
    return false;
}

/* ${NAME-x}, ${NAME+x} or ${NAME=x}, each with or without a colon. */
static bool has_default(const char *text, size_t size, struct mention_span span)
{
    size_t sign = span.end + (span.end < size && text[span.end] == ':');
    return span.start >= 2 && memcmp(text + span.start - 2, "${", 2) == 0 && sign < size &&
           text[sign] && strchr("-+=", text[sign]);
}

/* Returns the mentions, which are new if they were NULL. */
static struct mentions *add_mention(struct mentions *mentions, const char *name, size_t length,
                                    bool is_needed)
{
    if (!mentions) {
        mentions = alloc_zeroed(1, sizeof *mentions);
        mentions->needed = table_new();
    }
    *(bool *)table_ensure(mentions->needed, name, length, sizeof(bool)) |= is_needed;
    return mentions;
}

struct mentions *mentions_find(const char *text, size_t size, enum mention_rule rule)
{
    struct mentions *mentions = NULL;
    for (struct mention_span span = {0}; find_next(text, size, &span);)
        mentions = add_mention(mentions, text + span.start, span.end - span.start,
                               rule == MENTIONS_NEEDED && !has_default(text, size, span));
    return mentions;
}

void mentions_free(struct mentions *mentions)
{
    if (!mentions)
        return;
    table_free(mentions->needed, free);
    free(mentions);
}

static size_t count_of(const struct mentions *mentions)
{
    return mentions ? table_count(mentions->needed) : 0;
}

static const char *variable_at(const struct mentions *mentions, size_t index)
{
    return table_key_at(mentions->needed, index);
}

static bool is_needed_at(const struct mentions *mentions, size_t index)
{
    return *(const bool *)table_value_at(mentions->needed, index);
}

static bool is_set_by_hand(const struct command *command, const char *variable)
{
    for (size_t i = 0; i < command->environment.count; i++) {
        const char *rest = text_after(command->environment.items[i], variable);
        if (rest && *rest == '=')
            return true;
    }
    return false;
}

/* All that the command mentions and --env does not set; NULL if that is nothing. */
static struct mentions *mentions_of(const struct command *command)
{
    struct mentions *in_text =
        command->text ? mentions_find(command->text, strlen(command->text), MENTIONS_NEEDED) : NULL;
    const struct mentions *const parts[] = {in_text, command->mentions};
    struct mentions *all = NULL;
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = 0; i < count_of(parts[part]); i++) {
            const char *variable = variable_at(parts[part], i);
            if (!is_set_by_hand(command, variable))
                all = add_mention(all, variable, strlen(variable), is_needed_at(parts[part], i));
        }
    }
    mentions_free(in_text);
    return all;
}

static bool is_spelled_as(const char *attribute, const char *variable)
{
    for (variable += PREFIX_LENGTH; *attribute; attribute++, variable++)
        if (*variable != (is_in_name(*attribute) ? toupper((unsigned char)*attribute) : '_'))
            return false;
    return !*variable;
}

/* The node's next attribute for `variable`, or NULL. `after` is NULL for the first. */
static const struct attribute *find_attribute(const struct node *node, const char *variable,
                                              const struct attribute *after)
{
    for (size_t i = after ? (size_t)(after - node->attributes) + 1 : 0; i < node->attribute_count;
         i++)
        if (is_spelled_as(node->attributes[i].name, variable))
            return &node->attributes[i];
    return NULL;
}

void attributes_add_longest(struct strlist *variables, const struct command *command,
                            const struct targets *targets)
{
    struct mentions *mentions = mentions_of(command);
    for (size_t i = 0; i < count_of(mentions); i++) {
        const char *variable = variable_at(mentions, i);
        const char *longest = NULL;
        for (size_t rank = 0; rank < targets->count; rank++) {
            const struct attribute *found = find_attribute(&targets->nodes[rank], variable, NULL);
            if (found && (!longest || strlen(found->value) > strlen(longest)))
                longest = found->value;
        }
        if (longest)
            strlist_adopt(variables, alloc_format("%s=%s", variable, longest));
    }
    mentions_free(mentions);
}

void attributes_add(struct strlist *variables, const struct command *command,
                    const struct node *node)
{
    attributes_add_longest(variables, command, &(struct targets){.nodes = node, .count = 1});
}

static bool refuse_lack(const char *variable, struct node_group *nodes, struct error *err)
{
    const char *ending = variable + PREFIX_LENGTH;
    char *name = text_lower(alloc_text(ending));
    char *folded = node_group_take(nodes);
    if (attribute_is_secret(name))
        error_set(err,
                  "$%.150s: an attribute with such a name is a secret, and never leaves the "
                  "inventory; give the value with --env",
                  variable);
    else if (!is_spelled_as(name, variable))
        error_set(err, "$%.150s: write the attribute's name in upper case", variable);
    else
        error_set(err,
                  "no attribute for $%.150s on %.300s; leave those nodes out, or write "
                  "${%.150s:-} to go without (an Ansible variable needs --attribute %.150s)",
                  variable, folded, variable, name);
    free(folded);
    free(name);
    return false;
}

static bool check_present(const char *variable, const struct targets *targets, const bool *wanted,
                          struct error *err)
{
    struct node_group lacking = {0};
    for (size_t rank = 0; rank < targets->count; rank++)
        if ((!wanted || wanted[rank]) && !find_attribute(&targets->nodes[rank], variable, NULL))
            node_group_add(&lacking, targets->nodes[rank].name);
    return !lacking.count || refuse_lack(variable, &lacking, err);
}

/* addr.ib and addr_ib have one variable, which does no harm while they have one value. */
static bool check_unambiguous(const char *variable, const struct targets *targets,
                              const bool *wanted, struct error *err)
{
    struct node_group nodes = {0};
    const char *names[] = {"", ""};
    for (size_t rank = 0; rank < targets->count; rank++) {
        const struct node *node = &targets->nodes[rank];
        const struct attribute *first = find_attribute(node, variable, NULL);
        const struct attribute *other = first;
        while (other && strcmp(other->value, first->value) == 0)
            other = find_attribute(node, variable, other);
        if (!other || (wanted && !wanted[rank]))
            continue;
        node_group_add(&nodes, node->name);
        names[0] = first->name;
        names[1] = other->name;
    }
    if (!nodes.count)
        return true;
    char *folded = node_group_take(&nodes);
    error_set(err, "$%s could be the attribute %s or %s, which differ on %.300s; rename one",
              variable, names[0], names[1], folded);
    free(folded);
    return false;
}

bool attributes_check(const struct command *command, const struct targets *targets,
                      const bool *wanted, struct error *err)
{
    struct mentions *mentions = mentions_of(command);
    bool ok = !mentions || !command->raw ||
              error_set(err,
                        "$%.150s cannot be used with --raw: it needs a line of shell before the "
                        "command, which --raw leaves out",
                        variable_at(mentions, 0));
    for (size_t i = 0; ok && i < count_of(mentions); i++) {
        const char *variable = variable_at(mentions, i);
        ok = (!is_needed_at(mentions, i) || check_present(variable, targets, wanted, err)) &&
             check_unambiguous(variable, targets, wanted, err);
    }
    mentions_free(mentions);
    return ok;
}

bool attributes_check_sweep(const char *text, struct error *err)
{
    size_t size = strlen(text);
    for (struct mention_span span = {0}; find_next(text, size, &span);) {
        int length = (int)(span.end - span.start);
        if (text[span.end] == '*')
            return error_set(err, "--sweep would make the index a part of the name; write ${%.*s}*",
                             length, text + span.start);
    }
    return true;
}
