#include "clusrun/verbs/check/on_fail.h"

#include "clusrun/model/summary.h"
#include "clusrun/run/here.h"
#include "clusrun/verbs/check/verdict.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"
#include "common/visible.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_MAX_ACTIONS = 10
};

static size_t max_actions(const struct options *options)
{
    return (size_t)options_number(options, OPTION_MAX_ACTIONS, DEFAULT_MAX_ACTIONS);
}

static struct command command_of(const struct options *options)
{
    return (struct command){.text = options_text(options, OPTION_ON_FAIL),
                            .environment = *options_list(options, OPTION_ENV),
                            .timeout = options_number(options, OPTION_TIMEOUT, 0),
                            .ok_codes = {true}};
}

bool on_fail_check(const struct run *run, const struct options *options, struct error *err)
{
    struct command command = command_of(options);
    if (!command.text)
        return !options_is_typed(options, OPTION_MAX_ACTIONS) ||
               error_set(err, "--max-actions does nothing without --on-fail");
    return run_check_here(run, &command, err) || error_wrap(err, "--on-fail");
}

void on_fail_describe(struct buffer *out, const struct options *options)
{
    if (!options_has(options, OPTION_ON_FAIL))
        return;
    buffer_add_text(out, "on-fail: ");
    visible_text(out, options_text(options, OPTION_ON_FAIL));
    buffer_format(out, "\n  max-actions: %zu\n", max_actions(options));
}

static bool is_this_machine(const char *host)
{
    char own[HOST_NAME_MAX + 1] = "";
    (void)gethostname(own, sizeof own - 1);
    size_t size = strcspn(own, ".");
    return strcasecmp(host, "localhost") == 0 ||
           (strcspn(host, ".") == size && strncasecmp(host, own, size) == 0);
}

/* A head node that is among the nodes reaches itself without a network. */
static bool has_reached_another_machine(const struct matrix *matrix)
{
    for (size_t rank = 0; rank < matrix_size(matrix); rank++)
        if (matrix_result(matrix, rank)->state == STATE_OK &&
            !is_this_machine(tally_node(matrix_tally(matrix), rank)->host))
            return true;
    return false;
}

static bool may_act(const struct options *options, const struct matrix *matrix)
{
    struct score score = matrix_score(matrix);
    size_t critical = score.nodes[GRADE_CRITICAL];
    if (critical > max_actions(options)) {
        notice("--on-fail was run for no node: %zu %s critical (%zu not checked), and "
               "--max-actions is %zu",
               critical, critical == 1 ? "is" : "are", score.unchecked, max_actions(options));
        return false;
    }
    /* The default limit or the config's would not save a selection of fewer nodes than that. */
    if (!options_is_given(options, OPTION_MAX_ACTIONS) && score.unchecked > 1 &&
        !has_reached_another_machine(matrix)) {
        notice(
            "--on-fail was run for no node: none of the %zu%s could be checked, so the fault may "
            "be on this machine; to act all the same, give --max-actions",
            score.unchecked, score.unchecked < matrix_size(matrix) ? " others" : "");
        return false;
    }
    return critical > 0;
}

/* Of a critical node: whether nothing but a tie is against it. */
static bool is_only_tied(const struct matrix *matrix, size_t rank)
{
    for (size_t index = 0; index < suite_count(matrix_suite(matrix)); index++) {
        const struct finding *finding = matrix_finding(matrix, rank, index);
        if (finding && finding->grade == GRADE_CRITICAL && !finding->is_tied)
            return false;
    }
    return matrix_result(matrix, rank)->state == STATE_OK;
}

static void add_variables(struct strlist *variables, const struct options *options,
                          const struct matrix *matrix, size_t rank)
{
    /* Here, another value of CLUSRUN_NODE would be another node to act on. */
    const struct strlist *given = options_list(options, OPTION_ENV);
    for (size_t i = 0; i < given->count; i++)
        if (!text_starts_with(given->items[i], "CLUSRUN_NODE="))
            strlist_add(variables, given->items[i]);
    const struct result *ending = matrix_result(matrix, rank);
    struct check_verdict verdict =
        verdict_of(matrix_suite(matrix), matrix_row(matrix, rank), ending);
    struct buffer reason = {0};
    if (ending->state != STATE_OK)
        buffer_format(&reason, "%s: ", state_name(ending->state));
    result_add_cause(&reason, &verdict.result);
    strlist_adopt(variables, alloc_format("CLUSRUN_STATE=%s", state_name(verdict.result.state)));
    strlist_adopt(variables, alloc_format("CLUSRUN_REASON=%s", buffer_text(&reason)));
    buffer_free(&reason);
    verdict_release(&verdict);
}

static void tell(const struct tally *tally, const struct command *commands)
{
    struct node_group done = {0};
    struct grouping causes = {0};
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        if (tally_result(tally, rank)->state == STATE_OK)
            node_group_add(&done, tally_node(tally, rank)->name);
        else if (commands[rank].text)
            summary_group_by_cause(&causes, tally, rank);
    }
    char *nodes = node_group_take(&done);
    if (*nodes)
        notice("--on-fail was run for %s", nodes);
    for (size_t i = 0; i < causes.count; i++) {
        const struct node_group *group = causes.groups[i];
        alloc_replace(&nodes, nodeset_fold_names(group->names, group->count));
        notice("--on-fail failed for %s%s%s", nodes, *group->key ? ": " : "", group->key);
    }
    free(nodes);
    grouping_free(&causes);
}

int on_fail_act(struct run *run, const struct options *options, const struct matrix *matrix)
{
    if (!options_has(options, OPTION_ON_FAIL) || !may_act(options, matrix))
        return 0;
    size_t size = matrix_size(matrix);
    struct command *commands = alloc_zeroed(size, sizeof *commands);
    struct node_group tied = {0};
    for (size_t rank = 0; rank < size; rank++) {
        if (matrix_node_grade(matrix, rank) != GRADE_CRITICAL)
            continue;
        if (is_only_tied(matrix, rank)) {
            node_group_add(&tied, matrix_node_name(matrix, rank));
            continue;
        }
        struct strlist variables = {0};
        add_variables(&variables, options, matrix, rank);
        commands[rank] = command_of(options);
        commands[rank].environment = variables;
    }
    char *nodes = node_group_take(&tied);
    if (*nodes)
        notice("--on-fail was not run for %s: in a tie, nothing says which of them are wrong",
               nodes);
    free(nodes);
    struct tally *tally = tally_new(run_manifest(run)->nodes, size);
    struct round_end end = run_here(run, commands, tally);
    tell(tally, commands);
    tally_free(tally);
    for (size_t rank = 0; rank < size; rank++)
        strlist_free(&commands[rank].environment);
    free(commands);
    return end.signal;
}
