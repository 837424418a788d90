#include "clusrun/cli/conflicts.h"
#include "clusrun/cli/values.h"
#include "clusrun/model/grouping.h"
#include "clusrun/record/run_name.h"
#include "clusrun/run/run.h"
#include "clusrun/run/settings.h"
#include "clusrun/run/title.h"
#include "clusrun/verbs/rerun/choice.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/quote.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOOKS "--before, --after or --on-fail"

static bool check_words(const struct invocation *call, size_t before, struct error *err)
{
    const struct strlist *words = &call->arguments;
    if (before > 1)
        return error_set(err, "'%s' is one word too many; a new command goes after --",
                         words->items[1]);
    if (before && !run_name_check_reference(words->items[0], err))
        return false;
    if (call->after_dashes && options_has(call->options, OPTION_RUNBOOK))
        return error_set(err, "--runbook takes the place of a command, so none goes after --");
    bool is_blank = call->after_dashes && !options_has(call->options, OPTION_SCRIPT);
    for (size_t i = before; i < words->count; i++)
        is_blank = is_blank && !words->items[i][strspn(words->items[i], " \t\r\n")];
    if (is_blank)
        return error_set(err, "no command follows --; leave that out to keep the run's own");
    bool is_off = options_is_switched_off(call->options, OPTION_ARGV);
    return call->after_dashes || !(is_off || options_has(call->options, OPTION_ARGV)) ||
           error_set(err, "--%sargv needs the command again, after --", is_off ? "no-" : "");
}

/* A verb may have its own option of the same name, as `check` has for --format. */
static bool check_typed(struct options *options, const struct verb *verb, struct error *err)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const char *name = option_spec(id)->name;
        if (!options_has(options, id) || option_spec(id)->verbs & verb->option_sets)
            continue;
        enum option_id own = option_by_name(name, verb->option_sets);
        if (own == OPTION_COUNT || option_spec(own)->kind != VALUE_CHOICE)
            return error_set(err, "--%s is not an option of '%s', which made that run", name,
                             verb->name);
        if (!options_set(options, own, options_text(options, id), NULL, err))
            return error_wrap(err, "--%s of '%s'", name, verb->name);
        options_switch_off(options, id);
    }
    return true;
}

static bool check_stream(const struct options *options, enum option_id id, struct error *err)
{
    const char *path = options_text(options, id);
    const char *name = option_spec(id)->name;
    return !path || options_is_typed(options, id) || !settings_is_stream(path) ||
           error_set(err, "the run read a stream (--%s %s), which was not kept; give --%s again",
                     name, path, name);
}

/* Paths in the options are made absolute first, so that they keep their meaning. */
static bool move_to(const char *directory, struct options *options, const char *what,
                    struct error *err)
{
    char *here = getcwd(NULL, 0);
    bool ok = true;
    for (enum option_id id = 0; ok && id < OPTION_COUNT; id++) {
        const struct strlist *values = options_list(options, id);
        for (size_t i = 0; ok && i < values->count; i++) {
            char *whole = value_anchor(id, values->items[i], here, err);
            ok = whole != NULL;
            if (ok)
                options_respell(options, id, i, whole);
        }
    }
    free(here);
    return ok && ((directory && chdir(directory) == 0) ||
                  error_system(err, directory ? errno : ENOENT,
                               "give %s, as %s, where the run was started, cannot be entered", what,
                               directory ? directory : "the directory"));
}

static bool keeps_a_hook(const struct options *options)
{
    static const enum option_id hooks[] = {OPTION_BEFORE, OPTION_AFTER, OPTION_ON_FAIL};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (options_has(options, hooks[i]) && options_is_restored(options, hooks[i]))
            return true;
    return false;
}

static bool is_current_directory(const char *directory)
{
    char *here = getcwd(NULL, 0);
    bool is_same = here && directory && strcmp(here, directory) == 0;
    free(here);
    return is_same;
}

/*
 * The arguments of a verb like `put`, and commands for this machine, have paths that start where
 * they were typed. So to keep any of them is to enter the directory of the earlier run.
 */
static bool enter_directory(const struct past_run *run, struct options *options, bool has_words,
                            struct error *err)
{
    const char *directory = past_run_origin(run)->cwd;
    bool words_are_for_here = past_run_manifest(run)->verb || options_has(options, OPTION_LOCAL);
    if (words_are_for_here && !has_words)
        return move_to(directory, options, "the arguments again after --", err);
    if (!keeps_a_hook(options))
        return true;
    if (!words_are_for_here)
        return move_to(directory, options, HOOKS " again", err);
    return is_current_directory(directory) ||
           error_set(err,
                     "the run's " HOOKS " are for %s, and the words after -- for this directory: "
                     "go there, or give those options again",
                     directory ? directory : "another directory");
}

static char *new_title(const struct options *options, const struct manifest *manifest)
{
    const struct strlist *words = &manifest->arguments;
    if (!manifest->verb)
        return title_of_command(options, words);
    struct buffer text = {0};
    buffer_format(&text, "clusrun %s%s", manifest->verb, words->count ? " " : "");
    quote_command(&text, (const char *const *)words->items, words->count);
    return buffer_take(&text);
}

/* A job file's slots were chosen together, so they are taken again all or not at all. */
static bool keep_slots(const struct manifest *recorded, bool is_changed, struct manifest *base,
                       struct error *err)
{
    if (!recorded->held.count)
        return true;
    base->held = recorded->held;
    base->source = recorded->source;
    return !is_changed ||
           error_set(err, "a job file chooses its own nodes; with another file, a selector or an "
                          "exclusion, start it anew with 'clusrun job'");
}

/* The chosen nodes whose result in the run passes the test, folded; or NULL. To free(). */
static char *find_chosen(const struct past_run *run, const struct rerun_choice *choice,
                         bool (*test)(const struct result *))
{
    struct node_group found = {0};
    for (size_t i = 0, rank = 0; i < choice->node_count; i++)
        if (past_run_find_node(run, choice->nodes[i].name, &rank) &&
            test(tally_result(past_run_tally(run), rank)))
            node_group_add(&found, choice->nodes[i].name);
    return found.count ? node_group_take(&found) : NULL;
}

static bool has_spool(const struct result *result)
{
    return result->spool != NULL;
}

static bool has_on_change_due(const struct result *result)
{
    return result->changes.is_on_change_due || result->changes.is_due_in_always;
}

/* A durable command goes on with no clusrun in sight, so it is easily taken for ended. */
static bool check_not_running(const struct past_run *run, const struct rerun_choice *choice,
                              struct error *err)
{
    const char *run_id = past_run_manifest(run)->run_id;
    char *nodes = find_chosen(run, choice, has_spool);
    bool ok = !nodes || error_set(err,
                                  "the command may still be running on %.200s: see its end with "
                                  "`clusrun attach %s`, or leave those nodes out with -x "
                                  "@run:%s:running",
                                  nodes, run_id, run_id);
    free(nodes);
    return ok;
}

/* A new run would find the files equal, and pass without the command. */
static bool check_none_due(const struct options *options, const struct past_run *run,
                           const struct rerun_choice *choice, struct error *err)
{
    if (options_has(options, OPTION_DIFF) || options_is_switched_off(options, OPTION_ON_CHANGE))
        return true;
    char *nodes = find_chosen(run, choice, has_on_change_due);
    bool ok = !nodes || error_set(err,
                                  "--on-change is still due on %.200s, and a new run would not run "
                                  "it: use `clusrun resume %s`, or leave those nodes out with -x",
                                  nodes, past_run_manifest(run)->run_id);
    free(nodes);
    return ok;
}

/* `words` are those after --, or NULL. */
static int start_again(const struct invocation *call, const struct past_run *run,
                       const struct rerun_choice *choice, const struct strlist *words,
                       struct error *err)
{
    struct options *options = call->options;
    const struct manifest *recorded = past_run_manifest(run);
    struct manifest base = {.verb = recorded->verb,
                            .arguments = words ? *words : recorded->arguments,
                            .nodes_from = recorded->nodes_from,
                            .nodes = choice->nodes,
                            .node_count = choice->node_count};
    if (!keep_slots(recorded, words || choice->selection, &base, err) ||
        (!words && !check_not_running(run, choice, err)) ||
        (!words && !check_none_due(options, run, choice, err)) || !conflicts_check(options, err) ||
        !check_stream(options, OPTION_STDIN, err) || !check_stream(options, OPTION_SCRIPT, err) ||
        !enter_directory(run, options, words || options_is_typed(options, OPTION_SCRIPT), err))
        return STATUS_BAD_INPUT;

    bool is_new = words || options_is_typed(options, OPTION_SCRIPT) ||
                  options_is_typed(options, OPTION_RUNBOOK);
    char *text = is_new ? new_title(options, &base) : alloc_text(recorded->title);
    base.title = text;
    if (!base.verb && !options_has(options, OPTION_SCRIPT))
        base.arguments = (struct strlist){0};
    const struct verb *verb = verb_find(call->verbs, base.verb);
    struct run *again = verb->rerun ? NULL : run_new(call, &base, err);
    bool starts = again || verb->rerun;
    if (starts && past_run_in_progress(run))
        notice("warning: run %s is still in progress", recorded->run_id);
    if (starts && base.node_count && !options_has(options, OPTION_DRY_RUN) &&
        !options_has(options, OPTION_FAILURES_ONLY))
        notice("rerunning %s on %zu node%s: %s", recorded->run_id, base.node_count,
               plural(base.node_count), text);
    int status = verb->rerun ? verb->rerun(call, &base, err) : run_perform(again, err);
    free(text);
    return status;
}

static int rerun_recorded(const struct invocation *call, const struct past_run *run,
                          const struct strlist *words, struct error *err)
{
    const struct manifest *recorded = past_run_manifest(run);
    const struct verb *verb = verb_find(call->verbs, recorded->verb);
    if (!verb || !(verb->plan || verb->rerun)) {
        error_set(err, "run %s was made by '%s', which cannot be rerun; start that again",
                  recorded->run_id, recorded->verb);
        return STATUS_BAD_INPUT;
    }
    struct rerun_choice choice = {0};
    int status = STATUS_BAD_INPUT;
    if (check_typed(call->options, verb, err) && rerun_choose(call, run, verb, &choice, err))
        status = start_again(call, run, &choice, words, err);
    rerun_choice_free(&choice);
    return status;
}

static int rerun(const struct invocation *call, struct error *err)
{
    size_t before = call->after_dashes ? call->before_dashes : call->arguments.count;
    if (!check_words(call, before, err))
        return STATUS_BAD_INPUT;
    struct past_run *run = past_run_open_to_rerun(before ? call->arguments.items[0] : NULL, err);
    if (!run)
        return STATUS_BAD_INPUT;
    *err = (struct error){0};
    struct strlist words = {0};
    for (size_t i = before; i < call->arguments.count; i++)
        strlist_add(&words, call->arguments.items[i]);
    int status = rerun_recorded(call, run, call->after_dashes ? &words : NULL, err);
    strlist_free(&words);
    past_run_free(run);
    return status;
}

const struct verb rerun_verb = {
    .name = "rerun",
    .option_sets = FOR_RECORDED,
    .summary = "copy an earlier run, with changes",
    .usage = "[options] [RUN] [-- COMMAND...]",
    .description =
        "Starts a new run with the command, nodes and options of an earlier one. RUN is\n"
        "an id, a name or an output directory; the default is the last run. An option\n"
        "given here replaces the recorded one, and --no-OPTION drops it. A selector\n"
        "replaces the nodes, and words after -- replace the command.\n",
    .examples = "  clusrun rerun --dry-run\n"
                "  clusrun rerun --no-sudo --no-canary\n"
                "  clusrun rerun -g GPU --timeout 1h /shared/logs\n"
                "  clusrun rerun -x n7 -- apt-get -y dist-upgrade\n",
    .most_arguments = SIZE_MAX,
    .drops_values = true,
    .ignores_defaults = true,
    .run = rerun,
};
