#include "clusrun/verbs/tune/outcome.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/json.h"
#include "clusrun/verbs/tune/page.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/visible.h"

#include <stdlib.h>

static json_t *known(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static bool has_guessed_peak(const struct tuning *tuning)
{
    for (size_t rank = 0; rank < tuning->node_count; rank++)
        if (!tuning->nodes[rank].left_out && tuning->nodes[rank].machine.is_guessed)
            return true;
    return false;
}

static json_t *trial_json(const struct trial *trial)
{
    const struct hpl_result *result = &trial->result;
    bool passed = result->verdict == VERDICT_PASSED;
    json_t *object = json_object();
    json_put_text(object, "step", step_name(trial->step));
    json_put_text(object, "nodes", trial->nodes);
    json_put(object, "n", json_integer(trial->problem.size));
    json_put(object, "nb", json_integer(trial->problem.block));
    json_put(object, "p", json_integer(trial->problem.rows));
    json_put(object, "q", json_integer(trial->problem.columns));
    json_put_text(object, "state", verdict_name(result->verdict));
    json_put_text(object, "error", passed ? NULL : result->cause);
    json_put(object, "gflops", known(result->gflops));
    json_put(object, "peak_gflops", known(trial->peak));
    json_put(object, "efficiency", known(trial->peak > 0 ? result->gflops / trial->peak : 0));
    json_put(object, "residual", passed ? json_real(result->residual) : json_null());
    json_put(object, "seconds", json_real((double)trial->duration / 1000));
    return object;
}

static json_t *node_json(const struct tuned_node *tuned, const char *run_id)
{
    const struct machine *machine = &tuned->machine;
    json_t *object = json_object();
    json_put_text(object, "node", tuned->node->name);
    json_put(object, "cores", machine->cores ? json_integer(machine->cores) : json_null());
    json_put(object, "ranks", machine->ranks ? json_integer(machine->ranks) : json_null());
    json_put(object, "memory_bytes",
             machine->memory ? json_integer((json_int_t)machine->memory) : json_null());
    json_put(object, "ghz", known(machine->ghz));
    json_put(object, "flops_per_cycle", known(machine->flops_per_cycle));
    json_put(object, "gflops", known(tuned->gflops));
    json_put_text(object, "left_out", tuned->left_out);
    json_put_text(object, "run", run_id);
    return object;
}

struct tuned_files outcome_render(const struct tuning *tuning, const char *run_id,
                                  const char *program)
{
    const struct trial *best = tuning_best(tuning);
    const char *end = tuning_is_flawless(tuning) ? "ok" : "failed";
    struct tuned_files files = {0};
    if (best)
        hpl_dat_write(&files.input, best->problem, &tuning->options.start.method);
    json_t *trials = json_array();
    for (size_t i = 0; i < tuning->trial_count; i++)
        MUST(json_array_append_new(trials, trial_json(&tuning->trials[i])));
    json_t *nodes = json_array();
    for (size_t rank = 0; rank < tuning->node_count; rank++)
        MUST(json_array_append_new(nodes, node_json(&tuning->nodes[rank], run_id)));

    json_t *root = json_object();
    json_put(root, "format", json_integer(1));
    json_put_text(root, "run", run_id);
    json_put_text(root, "hpl", program);
    json_put_text(root, "state", tuning->is_over ? end : "running");
    json_put_text(root, "error", tuning->error);
    json_put(root, "best", best ? trial_json(best) : json_null());
    json_put(root, "peak_is_estimate", json_boolean(has_guessed_peak(tuning)));
    json_put_text(root, "hpl_dat", files.input.data);
    json_put(root, "skipped", json_integer((json_int_t)tuning->skipped));
    json_put(root, "trials", trials);
    json_put(root, "nodes", nodes);
    tuning_page(&files.page, root);
    json_write(&files.result, root, 0);
    buffer_add_byte(&files.result, '\n');
    return files;
}

void outcome_release(struct tuned_files *files)
{
    buffer_free(&files->result);
    buffer_free(&files->input);
    buffer_free(&files->page);
}

static void add_rate(struct buffer *out, double gflops)
{
    buffer_format(out, gflops < 1000 ? "%.4g GFLOPS" : "%.0f GFLOPS", gflops);
}

void outcome_add_trial(struct buffer *out, const struct trial *trial)
{
    if (trial->result.verdict != VERDICT_PASSED) {
        visible_text(out, trial->result.cause);
        return;
    }
    add_rate(out, trial->result.gflops);
    if (trial->step == STEP_CONSISTENCY)
        buffer_format(out, " on %s, the fastest", trial->nodes);
}

void outcome_list_left_out(struct strlist *lines, const struct tuning *tuning, bool *is_reported)
{
    struct grouping causes = {0};
    for (size_t rank = 0; rank < tuning->node_count; rank++) {
        const struct tuned_node *tuned = &tuning->nodes[rank];
        if (!tuned->left_out || (is_reported && is_reported[rank]))
            continue;
        (void)grouping_add(&causes, tuned->left_out, tuned->node->name);
        if (is_reported)
            is_reported[rank] = true;
    }
    for (size_t i = 0; i < causes.count; i++) {
        const char *cause = causes.groups[i]->key;
        char *folded = node_group_take(causes.groups[i]);
        strlist_adopt(lines, alloc_format("%s: %s", folded, cause));
        free(folded);
    }
    grouping_free(&causes);
}

static void add_table(struct buffer *out, const struct tuning *tuning)
{
    if (tuning->trial_count)
        buffer_format(out, "%-12s %8s %5s %4s %4s %8s  %s\n", "STEP", "N", "NB", "P", "Q",
                      "SECONDS", "RESULT");
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const struct trial *trial = &tuning->trials[i];
        buffer_format(out, "%-12s %8u %5u %4u %4u %8.1f  ", step_name(trial->step),
                      trial->problem.size, trial->problem.block, trial->problem.rows,
                      trial->problem.columns, (double)trial->duration / 1000);
        outcome_add_trial(out, trial);
        buffer_add_text(out, i + 1 == tuning->trial_count ? "\n\n" : "\n");
    }
}

static void add_best(struct buffer *out, const struct tuning *tuning, const struct trial *best)
{
    buffer_add_text(out, "best: ");
    add_rate(out, best->result.gflops);
    buffer_format(out, " with N=%u NB=%u P=%u Q=%u on %s\n", best->problem.size,
                  best->problem.block, best->problem.rows, best->problem.columns, best->nodes);
    if (best->peak <= 0) {
        buffer_add_text(out, "efficiency: not known; the peak needs --flops-per-cycle and --ghz\n");
        return;
    }
    buffer_format(out, "efficiency: %.1f%% of a peak of ", best->result.gflops / best->peak * 100);
    add_rate(out, best->peak);
    if (best->result.gflops > best->peak)
        buffer_add_text(out, " (so that peak is too low; see --flops-per-cycle and --ghz)");
    else if (has_guessed_peak(tuning))
        buffer_add_text(out, " (an estimate; see --flops-per-cycle and --ghz)");
    buffer_add_byte(out, '\n');
}

void outcome_add_text(struct buffer *out, const struct tuning *tuning)
{
    struct strlist left_out = {0};
    add_table(out, tuning);
    outcome_list_left_out(&left_out, tuning, NULL);
    for (size_t i = 0; i < left_out.count; i++) {
        buffer_add_text(out, "left out: ");
        visible_text(out, left_out.items[i]);
        buffer_add_byte(out, '\n');
    }
    strlist_free(&left_out);
    if (tuning->skipped)
        buffer_format(out, "skipped or made smaller for lack of time: %zu trial%s\n",
                      tuning->skipped, plural(tuning->skipped));
    const struct trial *best = tuning_best(tuning);
    if (best)
        add_best(out, tuning, best);
    else
        buffer_add_text(out, "best: none\n");
}
