#include "clusrun/run/from_options.h"
#include "clusrun/run/question.h"
#include "clusrun/run/select.h"
#include "clusrun/verbs/keyscan/scan.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/visible.h"
#include "hostlists/nodeset.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const standing_names[STANDING_COUNT] = {
    [STANDING_FAILED] = "failed",       [STANDING_KNOWN] = "known",
    [STANDING_CERTIFIED] = "certified", [STANDING_NEW] = "new",
    [STANDING_CHANGED] = "changed",     [STANDING_REFUSED] = "refused",
};

struct survey {
    struct keyscan *keyscan;
    const struct node *nodes;
    size_t count;
    bool replaces;
};

static void print_table(const struct survey *survey)
{
    size_t width = 0;
    for (size_t rank = 0; rank < survey->count; rank++) {
        size_t length = strlen(survey->nodes[rank].name);
        width = length > width ? length : width;
    }
    for (size_t rank = 0; rank < survey->count; rank++) {
        struct key_report report = keyscan_report(survey->keyscan, rank);
        char *text = alloc_format("%-*s  %-9s  %s%s%s", (int)width, survey->nodes[rank].name,
                                  standing_names[report.standing],
                                  report.fingerprint ? report.fingerprint : "- -",
                                  report.detail ? "  " : "", report.detail ? report.detail : "");
        struct buffer line = {0};
        visible_text(&line, text);
        (void)puts(buffer_text(&line));
        buffer_free(&line);
        free(text);
    }
    (void)fflush(stdout);
}

/* The folded names of the nodes of one standing, to free(); with `storable`, those with a file. */
static char *nodes_that_are(const struct survey *survey, enum key_standing standing, bool storable,
                            size_t *count)
{
    const char **names = (const char **)alloc_zeroed(survey->count, sizeof(char *));
    *count = 0;
    for (size_t rank = 0; rank < survey->count; rank++) {
        struct key_report report = keyscan_report(survey->keyscan, rank);
        if (report.standing == standing && (report.file || !storable))
            names[(*count)++] = survey->nodes[rank].name;
    }
    char *folded = nodeset_fold_names(names, *count);
    free((void *)names);
    return folded;
}

static bool is_offered(const struct survey *survey, struct key_report report)
{
    return report.file && (report.standing == STANDING_NEW ||
                           (report.standing == STANDING_CHANGED && survey->replaces));
}

/* Like "30 new keys (n[1-30]) in PATH", to free(); NULL when there is nothing to enrol. */
static char *describe_offer(const struct survey *survey)
{
    struct buffer text = {0};
    for (enum key_standing standing = STANDING_NEW; standing <= STANDING_CHANGED; standing++) {
        size_t count = 0;
        char *names = nodes_that_are(survey, standing, true, &count);
        if (count && (standing == STANDING_NEW || survey->replaces))
            buffer_format(&text, "%s%zu %s key%s (%s)", text.size ? " and " : "", count,
                          standing_names[standing], count == 1 ? "" : "s", names);
        free(names);
    }
    const char *file = NULL;
    for (size_t rank = 0; rank < survey->count; rank++) {
        struct key_report report = keyscan_report(survey->keyscan, rank);
        if (is_offered(survey, report))
            file =
                !file || strcmp(file, report.file) == 0 ? report.file : "their known_hosts files";
    }
    if (!file)
        return NULL;
    buffer_add_text(&text, " in ");
    visible_text(&text, file);
    return buffer_take(&text);
}

static bool is_agreed(const char *offer)
{
    char *question = alloc_format("Enrol %s?", offer);
    enum answer answer = question_ask(question);
    free(question);
    if (answer == ANSWER_NO_TERMINAL)
        notice("there is no terminal to ask on; --yes would enrol %s", offer);
    return answer == ANSWER_YES;
}

/* Says which nodes are still not trusted, and returns whether there are any. */
static bool report_rest(const struct survey *survey)
{
    const char *const remarks[STANDING_COUNT] = {
        [STANDING_FAILED] = "gave no key",
        [STANDING_NEW] = "not enrolled",
        [STANDING_CHANGED] = survey->replaces ? "changed, and not replaced"
                                              : "changed; if you know why, add --replace",
        [STANDING_REFUSED] = "refused",
    };
    bool any = false;
    for (enum key_standing standing = 0; standing < STANDING_COUNT; standing++) {
        size_t count = 0;
        char *names = remarks[standing] ? nodes_that_are(survey, standing, false, &count) : NULL;
        if (count)
            notice("%s: %s", names, remarks[standing]);
        any |= count != 0;
        free(names);
    }
    return any;
}

/* What agreeing cannot mend is said apart, lest it look like a refusal to write. */
static void report_obstacles(const struct survey *survey, bool was_agreed)
{
    bool lacks_file = false;
    bool is_pinned = false;
    for (size_t rank = 0; rank < survey->count; rank++) {
        struct key_report report = keyscan_report(survey->keyscan, rank);
        lacks_file |= report.standing == STANDING_NEW && !report.file;
        is_pinned |= was_agreed && is_offered(survey, report);
    }
    if (lacks_file)
        notice("where UserKnownHostsFile is none or /dev/null, no key can be enrolled");
    if (is_pinned)
        notice("a key in a GlobalKnownHostsFile is not replaced; that file has to be edited");
}

static size_t count_offered(const struct survey *survey)
{
    size_t count = 0;
    for (size_t rank = 0; rank < survey->count; rank++)
        count += is_offered(survey, keyscan_report(survey->keyscan, rank));
    return count;
}

static int decide(const struct survey *survey, bool says_yes, struct error *err)
{
    print_table(survey);
    /* Keys that nobody could see are not enrolled. */
    if (ferror(stdout))
        return STATUS_NOT_STORED;
    char *offer = describe_offer(survey);
    bool agreed = offer && (says_yes || is_agreed(offer));
    free(offer);
    size_t offered = count_offered(survey);
    bool stored = !agreed || keyscan_enrol(survey->keyscan, survey->replaces, err);
    size_t enrolled = offered - count_offered(survey);
    if (enrolled)
        notice("enrolled %zu node%s", enrolled, enrolled == 1 ? "" : "s");
    report_obstacles(survey, agreed && stored);
    bool any_left = report_rest(survey);
    if (!stored)
        return STATUS_NOT_STORED;
    return any_left ? STATUS_NODES_FAILED : STATUS_OK;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct options *options = call->options;
    struct selection *selection = select_nodes(call, UNSELECTED_ASKS, err);
    if (!selection)
        return STATUS_BAD_INPUT;
    struct access access = access_from_options(options);
    struct survey survey = {.nodes = selection_nodes(selection),
                            .count = selection_count(selection),
                            .replaces = options_has(options, OPTION_REPLACE)};
    survey.keyscan = keyscan_new(&access, survey.nodes, survey.count, err);
    int status = STATUS_BAD_INPUT;
    if (survey.keyscan) {
        int signal =
            keyscan_run(survey.keyscan, options_number(options, OPTION_FANOUT, DEFAULT_FANOUT));
        status = signal ? STATUS_SIGNAL_BASE + signal
                        : decide(&survey, options_has(options, OPTION_YES), err);
    }
    keyscan_free(survey.keyscan);
    selection_free(selection);
    return status;
}

const struct verb keyscan_verb = {
    .name = "keyscan",
    .option_sets = FOR_KEYSCAN,
    .summary = "show the nodes' host keys, and enrol the new ones",
    .usage = "[options]",
    .description = "Shows each node's fingerprint and whether known_hosts has it, then asks once\n"
                   "whether to enrol the new keys. It logs in to no node, and replaces a changed\n"
                   "key only with --replace.\n",
    .examples = "  clusrun keyscan -a\n"
                "  clusrun keyscan -w 'n[01-64]' -J login --yes\n"
                "  clusrun keyscan -w n07 --replace\n",
    .run = run,
};
