#include "hostlists/filter.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/spelling.h"
#include "common/text.h"
#include "hostlists/attribute.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Of our own lists, HPC Pack, Slurm and PBS. */
static const char *const working_states[] = {
    "online", "ready",         "up",          "ok",         "idle",        "allocated",
    "alloc",  "mixed",         "mix",         "completing", "planned",     "free",
    "busy",   "job-exclusive", "job-sharing", "job-busy",   "time-shared", NULL};
static const char *const other_states[] = {
    "offline",       "down",           "drain",        "drained",  "draining",
    "fail",          "failing",        "maint",        "future",   "unknown",
    "state-unknown", "not_responding", "powered_down", "reserved", NULL};

struct condition {
    const struct facts *facts;
    const char *name;
    const char *value; /* NULL asks only whether the node has the attribute */
    bool is_numeric;
    double number;
    bool takes[3]; /* a node's value that is less, equal, greater */
    bool has_failed;
    struct error *err;
};

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !*end && !text[strspn(text, "0123456789.-+")];
}

static bool matches(const char *pattern, const char *value)
{
    bool found = fnmatch(pattern, value, FNM_CASEFOLD | FNM_NOESCAPE) == 0;
    struct strlist pieces = {0};
    if (!found && strchr(value, ','))
        strlist_split(&pieces, value, ",");
    for (size_t i = 0; !found && i < pieces.count; i++)
        found = matches(pattern, pieces.items[i]);
    strlist_free(&pieces);
    return found;
}

static bool judge(struct condition *condition, const char *node_name, const char *value)
{
    if (!condition->value)
        return value != NULL;
    bool is_unequal_test = condition->takes[0] && condition->takes[2];
    if (!value)
        return is_unequal_test;
    if (!condition->is_numeric)
        return matches(condition->value, value) != is_unequal_test;
    double number = 0;
    if (read_number(value, &number))
        return condition->takes[1 + (number > condition->number) - (number < condition->number)];
    condition->has_failed = true;
    return error_set(condition->err, "the %s of %s is not a number", condition->name, node_name);
}

static bool passes(void *context, const char *node_name)
{
    struct condition *condition = context;
    char *value = facts_get(condition->facts, node_name, condition->name);
    /* Lists say nothing of the GPUs of a node that has none. */
    bool is_zero = !value && condition->value && strcmp(condition->name, "gpus") == 0;
    bool ok = !condition->has_failed && judge(condition, node_name, is_zero ? "0" : value);
    free(value);
    return ok;
}

static bool check_name(const struct facts *facts, const char *name, struct error *err)
{
    if (!attribute_is_name(name))
        return error_set(err, "write a test like gpus>0, cpu=genoa or rack!=a3");
    if (facts_mention(facts, name))
        return true;
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; attribute_known(i); i++) {
        if (strcmp(attribute_known(i), name) == 0)
            return true;
        spelling_offer(&spelling, attribute_known(i));
    }
    for (size_t i = 0; i < table_count(facts_names(facts)); i++)
        spelling_offer(&spelling, table_key_at(facts_names(facts), i));
    if (spelling.nearest)
        return error_set(err, "no node has the attribute '%s'; did you mean '%s'?", name,
                         spelling.nearest);
    return error_set(err,
                     "no node has the attribute '%s'; `clusrun nodes --format table` shows "
                     "those there are",
                     name);
}

static bool parse_comparison(char *text, struct condition *condition, struct error *err)
{
    static const struct {
        const char *sign;
        bool takes[3];
    } signs[] = {{"==", {0, 1, 0}}, {"!=", {1, 0, 1}}, {"<=", {1, 1, 0}}, {">=", {0, 1, 1}},
                 {"=", {0, 1, 0}},  {"<", {1, 0, 0}},  {">", {0, 0, 1}}};
    for (size_t i = 0; !condition->value && i < COUNT_OF(signs); i++) {
        if (!text_starts_with(text, signs[i].sign))
            continue;
        condition->value = text_trim(text + strlen(signs[i].sign));
        memcpy(condition->takes, signs[i].takes, sizeof condition->takes);
    }
    const char *value = condition->value;
    /* `opts=mode=fast` is one test, but `rack=a3 cpu=genoa` was meant as two. */
    if (!value || !*value || *value == '=' || strpbrk(value, "<>!&|,\"'") ||
        (strchr(value, '=') && strpbrk(value, " \t;")))
        return error_set(err, "write one test like gpus>0, cpu=genoa or rack!=a3, and repeat "
                              "--where for each other");
    *text = '\0';
    return true;
}

static bool parse_condition(char *text, struct condition *condition, struct error *err)
{
    char *sign = strpbrk(text, "<>=!");
    if (sign && !parse_comparison(sign, condition, err))
        return false;
    condition->name = text_lower(text_trim(text));
    if (!check_name(condition->facts, condition->name, err))
        return false;
    condition->is_numeric = condition->value && (condition->takes[0] != condition->takes[2] ||
                                                 attribute_is_number(condition->name));
    return !condition->is_numeric || read_number(condition->value, &condition->number) ||
           error_set(err, "'%s' is not a number", condition->value);
}

bool filter_where(struct nodeset *nodes, const struct facts *facts, const char *test,
                  struct error *err)
{
    char *text = alloc_text(test);
    struct condition condition = {.facts = facts, .err = err};
    bool ok = parse_condition(text, &condition, err);
    if (ok)
        nodeset_filter(nodes, passes, &condition);
    /* Lists of a cluster without GPUs rightly say nothing of them. */
    if (ok && nodeset_count(nodes) && !facts_mention(facts, condition.name) &&
        strcmp(condition.name, "gpus") != 0)
        notice("every node passes '%s', as the inventory gives no %s", test, condition.name);
    free(text);
    return (ok && !condition.has_failed) || error_wrap(err, "'%s'", test);
}

struct state_filter {
    const struct facts *facts;
    const struct strlist *wanted;
};

static bool is_in_state(const struct strlist *states, const char *wanted)
{
    if (strcasecmp(wanted, "online") == 0) {
        for (size_t i = 0; i < states->count; i++)
            if (!text_is_one_of(states->items[i], working_states))
                return false;
        return true;
    }
    if (strcasecmp(wanted, "drain") == 0 &&
        (strlist_has(states, "drained") || strlist_has(states, "draining")))
        return true;
    return states->count && text_is_one_of(wanted, (const char *const *)states->items);
}

static bool has_wanted_state(void *context, const char *node_name)
{
    const struct state_filter *filter = context;
    struct strlist states = {0};
    char *value = facts_get(filter->facts, node_name, "state");
    if (value)
        strlist_split(&states, text_lower(value), ", ");
    free(value);
    bool found = false;
    for (size_t i = 0; !found && i < filter->wanted->count; i++)
        found = is_in_state(&states, filter->wanted->items[i]);
    strlist_free(&states);
    return found;
}

static bool is_in_use(const struct facts *facts, const struct nodeset *nodes, const char *state)
{
    struct state_filter filter = {facts, &(struct strlist){.items = (char **)&state, .count = 1}};
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(nodes); i++)
        if (has_wanted_state(&filter, nodeset_name(nodes, i, name)))
            return true;
    return false;
}

static bool refuse_state(const char *state, struct error *err)
{
    struct spelling spelling = {.typed = state};
    for (size_t i = 0; working_states[i]; i++)
        spelling_offer(&spelling, working_states[i]);
    for (size_t i = 0; other_states[i]; i++)
        spelling_offer(&spelling, other_states[i]);
    if (spelling.nearest)
        return error_set(err, "unknown state '%s'; did you mean '%s'?", state, spelling.nearest);
    return error_set(err, "unknown state '%s'; `clusrun nodes --format table` shows each node's",
                     state);
}

bool filter_states(struct nodeset *nodes, const struct facts *facts, const struct nodeset *known,
                   const struct strlist *states, struct error *err)
{
    for (size_t i = 0; i < states->count; i++) {
        const char *state = states->items[i];
        if (!text_is_one_of(state, working_states) && !text_is_one_of(state, other_states) &&
            !is_in_use(facts, nodes, state) && !is_in_use(facts, known, state))
            return refuse_state(state, err);
    }
    nodeset_filter(nodes, has_wanted_state, &(struct state_filter){facts, states});
    return true;
}
