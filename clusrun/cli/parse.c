#include "clusrun/cli/parse.h"

#include "clusrun/cli/peer_flags.h"
#include "clusrun/cli/switches.h"
#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct word_parser {
    char **next;
    struct invocation *call;
    struct error *err;
};

static bool looks_like_option(const char *word)
{
    return word[0] == '-' && word[1];
}

/* `attached` is the value that came in the option's own word, or NULL. */
static bool take_option(struct word_parser *parser, enum option_id id, const char *typed,
                        const char *attached)
{
    const struct option_spec *spec = option_spec(id);
    const char *value = attached;
    if (!value && spec->kind != VALUE_NONE) {
        if (!*parser->next)
            return error_set(parser->err, "%s needs a value: %s", typed, spec->value);
        /* With an unset variable, `--verify $CHECK --dry-run` must not swallow the --dry-run. */
        if (looks_like_option(*parser->next))
            return error_set(parser->err, "%s needs a value (%s), but '%s' starts with '-'", typed,
                             spec->value, *parser->next);
        value = *parser->next++;
    }
    char *word = parser->next[-1]; /* the word of argv whose end is the value */
    bool ok = id == OPTION_ENV && value
                  ? switch_apply_env(word + strlen(word) - strlen(value), parser->call, parser->err)
                  : options_set_typed(parser->call->options, id, value, parser->err);
    return ok || error_wrap(parser->err, "%s", typed);
}

/* `name` is the word without its dashes, from which a long option is suggested. */
static bool refuse_option(const struct word_parser *parser, const char *typed, const char *name,
                          bool is_of_other_verb)
{
    const struct verb *verb = parser->call->verb;
    const char *nearest = option_nearest(name, verb->option_sets);
    /* To suggest --exclude for --no-exclude would reverse the meaning. */
    const char *negated = text_after(name, "no-");
    if (negated && option_by_name(negated, verb->option_sets) != OPTION_COUNT)
        return error_set(parser->err, "%s: --%s cannot be switched off", typed, negated);
    const char *advice = peer_flag_advice(typed, verb->option_sets);
    if (advice)
        return error_set(parser->err, "%s is not an option of '%s'; %s", typed, verb->name, advice);
    if (is_of_other_verb)
        return error_set(parser->err, "%s is not an option of '%s'; see 'clusrun %s --help'", typed,
                         verb->name, verb->name);
    if (nearest)
        return error_set(parser->err, "unknown option %s; did you mean --%s?", typed, nearest);
    return error_set(parser->err, "unknown option %s; see 'clusrun %s --help'", typed, verb->name);
}

/*
 * Only `rerun` needs the like of --no-verify, to drop a value that it takes from the record.
 * --max-per is the exception: limits add up, so no other value could replace those of the config.
 */
static bool take_opposite(struct word_parser *parser, enum option_id id, const char *typed,
                          const char *attached)
{
    if (attached)
        return error_set(parser->err, "%s: it takes no value", typed);
    if (option_spec(id)->kind != VALUE_NONE && id != OPTION_MAX_PER &&
        !parser->call->verb->drops_values)
        return error_set(parser->err, "%s is an option of 'rerun' only; give --%s another value",
                         typed, option_spec(id)->name);
    options_switch_off(parser->call->options, id);
    return true;
}

static bool parse_long(struct word_parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    char *typed = alloc_bytes(word, length);
    const char *name = typed + 2;
    enum option_id id = option_by_name(name, parser->call->verb->option_sets);
    enum option_id opposite = option_by_opposite(name, parser->call->verb->option_sets);
    const char *attached = word[length] ? word + length + 1 : NULL;
    bool ok = false;
    if (id != OPTION_COUNT)
        ok = take_option(parser, id, typed, attached);
    else if (opposite != OPTION_COUNT)
        ok = take_opposite(parser, opposite, typed, attached);
    else
        refuse_option(parser, typed, name, option_by_name(name, FOR_EVERY_VERB) != OPTION_COUNT);
    free(typed);
    return ok;
}

/* Read letter by letter, `-dryrun` would be a real run into the directory `ryrun`. */
static bool check_not_long(const struct word_parser *parser, const char *word)
{
    unsigned verb = parser->call->verb->option_sets;
    char *name = alloc_bytes(word + 1, strcspn(word + 1, "="));
    const char *nearest = option_nearest(name, verb);
    enum option_id first = option_by_letter(*name, verb);
    bool swallows_rest = first != OPTION_COUNT && option_spec(first)->kind != VALUE_NONE;
    bool is_long = nearest && (strcmp(nearest, name) == 0 ||
                               (swallows_rest && *nearest == *name && strlen(name) > 2));
    if (is_long)
        error_set(parser->err, "-%s: did you mean --%s? A long option needs two dashes", name,
                  nearest);
    free(name);
    return !is_long;
}

static bool parse_letters(struct word_parser *parser, const char *word)
{
    if (!check_not_long(parser, word))
        return false;
    for (const char *letter = word + 1; *letter; letter++) {
        const char typed[] = {'-', *letter, '\0'};
        enum option_id id = option_by_letter(*letter, parser->call->verb->option_sets);
        if (id == OPTION_COUNT)
            return refuse_option(parser, typed, word + 1,
                                 option_by_letter(*letter, FOR_EVERY_VERB) != OPTION_COUNT);
        if (option_spec(id)->kind != VALUE_NONE)
            return take_option(parser, id, typed, letter[1] ? letter + 1 : NULL);
        if (!take_option(parser, id, typed, NULL))
            return false;
    }
    return true;
}

static bool parse_word(struct word_parser *parser)
{
    struct invocation *call = parser->call;
    char *word = *parser->next++;
    bool options_ended = call->after_dashes || (call->verb->takes_command && call->arguments.count);
    if (!options_ended && strcmp(word, "--") == 0) {
        call->after_dashes = true;
        call->before_dashes = call->arguments.count;
        return true;
    }
    if (!options_ended && looks_like_option(word))
        return word[1] == '-' ? parse_long(parser, word) : parse_letters(parser, word);
    if (!options_ended && call->verb->takes_command && switch_is_meant(word))
        return switch_parse(word, call, parser->err);
    if (!call->verb->takes_command && call->arguments.count == call->verb->most_arguments)
        return error_set(parser->err, "'%s' is one word too many; usage: clusrun %s %s", word,
                         call->verb->name, call->verb->usage);
    strlist_add(&call->arguments, word);
    return true;
}

bool invocation_parse(const struct verb *const *verbs, char **words, struct invocation *call,
                      struct error *err)
{
    const struct verb *named = *words ? verb_find(verbs, *words) : NULL;
    *call = (struct invocation){
        .verbs = verbs, .verb = named ? named : verbs[0], .options = options_new()};
    struct word_parser parser = {.next = named ? words + 1 : words, .call = call, .err = err};
    while (*parser.next)
        if (!parse_word(&parser))
            return false;
    return !call->hpc_pack || switches_finish(call, err);
}

void invocation_clear(struct invocation *call)
{
    alloc_wipe_text(call->password);
    strlist_free(&call->arguments);
    options_free(call->options);
    *call = (struct invocation){0};
}
