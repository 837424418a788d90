#include "clusrun/cli/verb.h"
#include "clusrun/record/attempts.h"
#include "clusrun/run/settings.h"
#include "clusrun/verbs/usage/bill.h"
#include "clusrun/verbs/usage/gcharge.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct charging {
    const struct verb *const *verbs;
    const char *format;
    struct rates *rates; /* NULL only for gcharge, as is the bill */
    struct decimal *discount;
    char *discount_text; /* NULL unless one was given */
    struct bill *bill;
    bool is_for_gold;
    struct table *seen; /* run ids */
    const struct past_run *run;
    struct buffer out; /* held back, so that an error leaves no part of a bill */
};

/* A plain command is charged for all the cores and GPUs of its node. */
static bool count_whole_node(struct share *share, struct error *err)
{
    const struct node *node = &share->node;
    const char *cores = node_attribute(node, "cores");
    const char *gpus = node_attribute(node, "gpus");
    if (!cores)
        cores = node_attribute(node, "slots");
    if (!cores)
        return error_set(err,
                         "%s was recorded with no core count; give it cores=N in the inventory "
                         "before the runs that are to be charged",
                         node->name);
    if (!number_parse(cores, 1, ALLOCATION_LIMIT, &share->slots, err))
        return error_wrap(err, "the core count of %s", node->name);
    return !gpus || number_parse(gpus, 0, ALLOCATION_LIMIT, &share->gpus, err) ||
           error_wrap(err, "the GPU count of %s", node->name);
}

static bool charge_attempt(void *self, const struct past_attempt *attempt, struct error *err)
{
    struct charging *charging = self;
    const struct manifest *manifest = past_run_manifest(charging->run);
    const char *cluster = settings_find(manifest, OPTION_CLUSTER);
    struct share share = {.node = manifest->nodes[attempt->rank], .slots = 1};
    if (!manifest->held.count && !attempt->has_index && !count_whole_node(&share, err))
        return false;
    const struct use use = {
        .run_id = manifest->run_id,
        .user = past_run_origin(charging->run)->user,
        .machine = cluster ? cluster : past_run_origin(charging->run)->host,
        .project = manifest->held.project,
        .attempt = attempt,
        .shares = manifest->held.count ? manifest->held.shares : &share,
        .share_count = manifest->held.count ? manifest->held.count : 1,
    };
    if (charging->is_for_gold)
        gcharge_write(&charging->out, &use, charging->discount_text);
    return !charging->bill || bill_add(charging->bill, &use, err);
}

static void name_gaps(const struct past_run *run, const struct attempt_walk *walk)
{
    const char *id = past_run_manifest(run)->run_id;
    if (past_run_in_progress(run))
        notice("warning: run %s is still in progress, so only what has ended is charged", id);
    else if (walk->unfinished)
        notice("warning: run %s: not charged, as no end is on record: %zu of its commands", id,
               walk->unfinished);
    if (walk->lacks_rounds)
        notice("warning: run %s: its early rounds are no longer on record, and are not charged",
               id);
}

static bool charge_run(struct charging *charging, const char *reference, struct error *err)
{
    if (reference && !*reference)
        return error_set(err, "a run's name is empty; give an id, a name or an output directory");
    struct past_run *run = past_run_open(reference, err);
    if (!run)
        return false;
    const char *id = past_run_manifest(run)->run_id;
    const struct verb *verb = verb_find(charging->verbs, past_run_manifest(run)->verb);
    struct attempt_walk walk = {.visit = charge_attempt, .context = charging};
    bool ok = true;
    charging->run = run;
    if (!table_add(charging->seen, id, strlen(id)))
        notice("run %s is named twice, and is charged once", id);
    else if ((verb && verb->visit_attempts ? verb->visit_attempts : attempts_visit)(run, &walk,
                                                                                    err))
        name_gaps(run, &walk);
    else
        ok = error_wrap(err, "run %s", id);
    past_run_free(run);
    return ok;
}

static bool read_discount(struct charging *charging, const char *text, struct error *err)
{
    charging->discount = decimal_parse(text ? text : "1", err);
    if (!charging->discount || decimal_is_above_one(charging->discount))
        return error_set(err,
                         "--discount %s: give the share to be paid, from 0 to 1, such as 0.8 for "
                         "20%% off",
                         text);
    charging->discount_text = text ? decimal_text(charging->discount) : NULL;
    return true;
}

static bool prepare(struct charging *charging, const struct options *options, struct error *err)
{
    const char *format = options_text(options, OPTION_USAGE_FORMAT);
    const char *path = options_text(options, OPTION_RATES);
    const char *by = options_text(options, OPTION_BY);
    charging->format = format ? format : "table";
    charging->is_for_gold = strcmp(charging->format, "gcharge") == 0;
    if (!read_discount(charging, options_text(options, OPTION_DISCOUNT), err))
        return false;
    if (charging->is_for_gold && by)
        notice("--by does nothing with --format gcharge, which has a line for each command");
    if (!path)
        return charging->is_for_gold ||
               error_set(err, "no rates were given; use --rates FILE, as clusrun-usage(1) shows");
    struct yaml_file *file = yaml_file_open(path, RATES_LIMIT, err);
    charging->rates = file ? rates_read(yaml_file_root(file), err) : NULL;
    yaml_file_close(file);
    if (charging->rates)
        charging->bill = bill_new(by ? by : "user", charging->rates, charging->discount);
    return charging->rates != NULL;
}

static int usage(const struct invocation *call, struct error *err)
{
    const struct strlist *runs = &call->arguments;
    struct charging charging = {.verbs = call->verbs, .seen = table_new()};
    bool ok = prepare(&charging, call->options, err);
    for (size_t i = 0; ok && (i == 0 || i < runs->count); i++)
        ok = charge_run(&charging, runs->count ? runs->items[i] : NULL, err);
    if (ok && !charging.is_for_gold)
        bill_write(charging.bill, charging.format, &charging.out);
    if (ok) {
        *err = (struct error){0};
        (void)fputs(buffer_text(&charging.out), stdout);
    }
    buffer_free(&charging.out);
    table_free(charging.seen, NULL);
    bill_free(charging.bill);
    rates_free(charging.rates);
    decimal_free(charging.discount);
    free(charging.discount_text);
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct verb usage_verb = {
    .name = "usage",
    .option_sets = FOR_USAGE,
    .summary = "charge earlier runs by CPU type and GPU",
    .usage = "[options] --rates FILE [RUN...]",
    .description = "Charges recorded runs from the attributes stored with them: a plain command\n"
                   "its whole nodes, a job its slots, and a sweep's step one core. RUN is an id,\n"
                   "a name or an output directory; the default is the last run. Sums are exact.\n"
                   "See clusrun-usage(1).\n",
    .examples = "  clusrun usage --rates rates.yaml --by cpu\n"
                "  clusrun usage --rates rates.yaml --discount 0.8 --format csv /shared/runs/*\n",
    .most_arguments = SIZE_MAX,
    .ignores_defaults = true,
    .run = usage,
};
