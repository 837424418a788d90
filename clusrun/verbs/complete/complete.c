#include "clusrun/verbs/complete/complete.h"

#include "clusrun/cli/parse.h"
#include "clusrun/cli/switches.h"
#include "clusrun/config/config.h"
#include "clusrun/record/bookmarks.h"
#include "clusrun/run/which.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"
#include "hostlists/inventory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct completion {
    struct invocation call; /* parsed from the words before the one at the cursor */
    const char *word;
    size_t kept; /* the bytes of `word` that every offer repeats, such as `--nodes=n1,` */
    struct buffer offers;
};

static void offer(struct completion *completion, const char *before, const char *name,
                  const char *after)
{
    const char *typed = completion->word + completion->kept;
    char *text = alloc_format("%s%s%s", before, name, after);
    if (strncasecmp(text, typed, strlen(typed)) == 0)
        buffer_format(&completion->offers, "%.*s%s\n", (int)completion->kept, completion->word,
                      text);
    free(text);
}

static void offer_run_names(struct completion *completion, const char *before, const char *after)
{
    struct strlist names = {0};
    bookmarks_list_names(&names);
    for (size_t i = 0; i < names.count; i++)
        offer(completion, before, names.items[i], after);
    strlist_free(&names);
}

/* All the endings come only after the run, so that they do not drown the inventory's groups. */
static void offer_run_groups(struct completion *completion)
{
    const char *typed = completion->word + completion->kept;
    const char *colon = strrchr(typed, ':');
    bool has_run = text_starts_with(typed, "@last:") ||
                   (text_starts_with(typed, "@run:") && colon != strchr(typed, ':'));
    if (!has_run) {
        offer(completion, "@", "last:failed", "");
        offer(completion, "@", "last:ok", "");
        offer_run_names(completion, "@run:", ":");
        return;
    }
    char *run = alloc_bytes(typed, (size_t)(colon + 1 - typed));
    for (size_t i = 0; which_at(i); i++)
        offer(completion, run, which_at(i), "");
    free(run);
}

static void offer_inventory(struct completion *completion, bool is_node_set)
{
    for (size_t at = completion->kept; completion->word[at]; at++)
        if (strchr(",!&^", completion->word[at]))
            completion->kept = at + 1;
    struct error ignored;
    struct invocation *call = &completion->call;
    struct inventory *inventory =
        config_apply(call, &ignored)
            ? inventory_load_files(options_list(call->options, OPTION_INVENTORY), &ignored)
            : NULL;
    for (size_t i = 0; inventory && i < inventory_group_names(inventory)->count; i++)
        offer(completion, is_node_set ? "@" : "", inventory_group_names(inventory)->items[i], "");
    struct strlist sources = {0};
    if (inventory)
        inventory_list_command_sources(inventory, &sources);
    for (size_t i = 0; i < sources.count; i++)
        offer(completion, is_node_set ? "@" : "", sources.items[i], ":");
    strlist_free(&sources);
    if (is_node_set) {
        offer_run_groups(completion);
        char name[NODE_NAME_SIZE];
        const struct nodeset *nodes = inventory ? inventory_nodes(inventory) : NULL;
        for (size_t i = 0; nodes && i < nodeset_count(nodes); i++)
            offer(completion, "", nodeset_name(nodes, i, name), "");
    }
    inventory_free(inventory);
}

static void offer_values(struct completion *completion, enum option_id id)
{
    if (id == OPTION_GROUP || id == OPTION_EXCLUDE_GROUP) {
        offer_inventory(completion, false);
    } else if (id == OPTION_NODES || id == OPTION_EXCLUDE || id == OPTION_RESUME_NODES ||
               id == OPTION_RESUME_EXCLUDE || id == OPTION_HISTORY_NODES) {
        offer_inventory(completion, true);
    } else if (id == OPTION_NAME || id == OPTION_TUNE_FROM) {
        offer_run_names(completion, "", "");
    } else if (id != OPTION_COUNT && option_spec(id)->kind == VALUE_CHOICE) {
        struct strlist choices = {0};
        strlist_split(&choices, option_spec(id)->value, "|");
        for (size_t i = 0; i < choices.count; i++)
            offer(completion, "", choices.items[i], "");
        strlist_free(&choices);
    }
}

static void offer_options(struct completion *completion)
{
    const char *word = completion->word;
    unsigned verb = completion->call.verb->option_sets;
    size_t length = strcspn(word, "=");
    if (word[length] && word[1] == '-') {
        char *name = alloc_bytes(word + 2, length - 2);
        completion->kept = length + 1;
        offer_values(completion, option_by_name(name, verb));
        free(name);
        return;
    }
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (option_spec(id)->verbs & verb)
            offer(completion, "--", option_spec(id)->name, "");
}

static void offer_switches(struct completion *completion)
{
    const char *name = completion->word + 1;
    size_t length = strcspn(name, ":");
    for (size_t i = 0; switch_at(i); i++) {
        const struct switch_spec *spec = switch_at(i);
        if (!name[length]) {
            offer(completion, "/", spec->name, spec->value ? ":" : "");
        } else if (strlen(spec->name) == length && strncasecmp(spec->name, name, length) == 0) {
            completion->kept = length + 2;
            offer_values(completion, spec->option);
        }
    }
}

/* The option that `word` leaves waiting for its value, or OPTION_COUNT. */
static enum option_id waiting_option(const char *word, unsigned verb)
{
    if (word[0] != '-' || !word[1])
        return OPTION_COUNT;
    enum option_id id = word[1] == '-' ? option_by_name(word + 2, verb)
                        : word[2]      ? OPTION_COUNT
                                       : option_by_letter(word[1], verb);
    return id != OPTION_COUNT && option_spec(id)->kind != VALUE_NONE ? id : OPTION_COUNT;
}

static void add_offers(struct completion *completion, const struct strlist *before)
{
    const struct invocation *call = &completion->call;
    if (call->after_dashes || (call->verb->takes_command && call->arguments.count))
        return;
    enum option_id waiting =
        waiting_option(before->items[before->count - 1], call->verb->option_sets);
    if (waiting != OPTION_COUNT)
        offer_values(completion, waiting);
    else if (*completion->word == '-')
        offer_options(completion);
    else if (*completion->word == '/' && call->verb->takes_command)
        offer_switches(completion);
    else if (strstr(call->verb->usage, "[RUN"))
        offer_run_names(completion, "", "");
    else
        for (size_t i = 0; before->count == 1 && call->verbs[i]; i++)
            offer(completion, "", call->verbs[i]->name, "");
}

/* Adds the finished words to `words`, without their quotes, and returns the one at the cursor. */
static char *split_line(const char *line, struct strlist *words)
{
    struct buffer word = {0};
    char quote = 0;
    for (const char *at = line; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            buffer_add_byte(&word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else if (quote || !strchr(" \t\n", *at))
            buffer_add_byte(&word, *at);
        else if (word.size)
            strlist_adopt(words, buffer_take(&word));
    }
    return buffer_take(&word);
}

char *complete_line(const struct verb *const *verbs, const char *line)
{
    struct strlist words = {0};
    char *word = split_line(line, &words);
    struct completion completion = {.word = word};
    if (words.count) {
        struct error unfinished; /* ignored: the words before a bad one still count */
        (void)invocation_parse(verbs, words.items + 1, &completion.call, &unfinished);
        add_offers(&completion, &words);
        config_free(completion.call.config);
        invocation_clear(&completion.call);
    }
    free(word);
    strlist_free(&words);
    return buffer_take(&completion.offers);
}
