#include "clusrun/model/grouping.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/question.h"
#include "clusrun/run/select.h"
#include "clusrun/verbs/keyscan/scan.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const standing_names[STANDING_COUNT] = {
    [STANDING_FAILED] = "failed",       [STANDING_KNOWN] = "known",
    [STANDING_CERTIFIED] = "certified", [STANDING_NEW] = "new",
    [STANDING_CHANGED] = "changed",     [STANDING_REFUSED] = "refused",
};

struct host_keys {
    struct key_scan **scans; /* by rank */
    const struct node *nodes;
    size_t count;
    bool replaces;
};

static void print_table(const struct host_keys *keys)
{
    size_t width = 0;
    for (size_t rank = 0; rank < keys->count; rank++) {
        size_t length = strlen(keys->nodes[rank].name);
        width = length > width ? length : width;
    }
    for (size_t rank = 0; rank < keys->count; rank++) {
        struct key_report report = key_scan_report(keys->scans[rank]);
        char *text = alloc_format("%-*s  %-9s  %s%s%s", (int)width, keys->nodes[rank].name,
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

static bool is_offered(const struct host_keys *keys, struct key_report report)
{
    return report.file && (report.standing == STANDING_NEW ||
                           (report.standing == STANDING_CHANGED && keys->replaces));
}

/* Like "30 new keys (n[1-30]) in PATH", to free(); NULL when there is nothing to enrol. */
static char *describe_offer(const struct host_keys *keys)
{
    struct node_group offered[STANDING_COUNT] = {0};
    const char *file = NULL;
    for (size_t rank = 0; rank < keys->count; rank++) {
        struct key_report report = key_scan_report(keys->scans[rank]);
        if (!is_offered(keys, report))
            continue;
        node_group_add(&offered[report.standing], keys->nodes[rank].name);
        file = !file || strcmp(file, report.file) == 0 ? report.file : "their known_hosts files";
    }
    if (!file)
        return NULL;
    struct buffer text = {0};
    for (enum key_standing standing = STANDING_NEW; standing <= STANDING_CHANGED; standing++) {
        size_t count = offered[standing].count;
        char *names = node_group_take(&offered[standing]);
        if (count)
            buffer_format(&text, "%s%zu %s key%s (%s)", text.size ? " and " : "", count,
                          standing_names[standing], plural(count), names);
        free(names);
    }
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
static bool report_rest(const struct host_keys *keys)
{
    const char *const remarks[STANDING_COUNT] = {
        [STANDING_FAILED] = "gave no key",
        [STANDING_NEW] = "not enrolled",
        [STANDING_CHANGED] = keys->replaces ? "changed, and not replaced"
                                            : "changed; if you know why, add --replace",
        [STANDING_REFUSED] = "refused",
    };
    struct node_group nodes[STANDING_COUNT] = {0};
    for (size_t rank = 0; rank < keys->count; rank++) {
        enum key_standing standing = key_scan_report(keys->scans[rank]).standing;
        if (remarks[standing])
            node_group_add(&nodes[standing], keys->nodes[rank].name);
    }
    bool any = false;
    for (enum key_standing standing = 0; standing < STANDING_COUNT; standing++) {
        char *names = node_group_take(&nodes[standing]);
        if (*names)
            notice("%s: %s", names, remarks[standing]);
        any |= *names != '\0';
        free(names);
    }
    return any;
}

/* Explains the keys that cannot be enrolled even with consent, which would look like a fault. */
static void report_obstacles(const struct host_keys *keys, bool was_agreed)
{
    bool lacks_file = false;
    bool is_pinned = false;
    for (size_t rank = 0; rank < keys->count; rank++) {
        struct key_report report = key_scan_report(keys->scans[rank]);
        lacks_file |= report.standing == STANDING_NEW && !report.file;
        is_pinned |= was_agreed && is_offered(keys, report);
    }
    if (lacks_file)
        notice("where UserKnownHostsFile is none or /dev/null, no key can be enrolled");
    if (is_pinned)
        notice("a key in a GlobalKnownHostsFile is not replaced; that file has to be edited");
}

static size_t count_offered(const struct host_keys *keys)
{
    size_t count = 0;
    for (size_t rank = 0; rank < keys->count; rank++)
        count += is_offered(keys, key_scan_report(keys->scans[rank]));
    return count;
}

static int decide(const struct host_keys *keys, bool says_yes, struct error *err)
{
    key_scans_compare(keys->scans, keys->count);
    print_table(keys);
    /* Keys that could not be shown to the user are not enrolled. */
    if (ferror(stdout))
        return STATUS_NOT_STORED;
    char *offer = describe_offer(keys);
    bool agreed = offer && (says_yes || is_agreed(offer));
    free(offer);
    size_t offered = count_offered(keys);
    bool stored = !agreed || key_scans_enrol(keys->scans, keys->count, keys->replaces, err);
    size_t enrolled = offered - count_offered(keys);
    if (enrolled)
        notice("enrolled %zu node%s", enrolled, plural(enrolled));
    report_obstacles(keys, agreed && stored);
    bool any_left = report_rest(keys);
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
    if (!selection_count(selection)) {
        selection_free(selection);
        return STATUS_OK;
    }
    struct targets targets = {.nodes = selection_nodes(selection),
                              .count = selection_count(selection),
                              .access = access_from_options(options)};
    struct host_keys keys = {.scans = alloc_zeroed(targets.count, sizeof(struct key_scan *)),
                             .nodes = targets.nodes,
                             .count = targets.count,
                             .replaces = options_has(options, OPTION_REPLACE)};
    struct vault *vault = vault_new(); /* a jump host may want a password or a passphrase */
    struct transport *transport = transport_new(&targets.access, vault, err);
    size_t fanout = options_number(options, OPTION_FANOUT, DEFAULT_FANOUT);
    int signal = 0;
    int status = STATUS_BAD_INPUT;
    if (transport && keyscan_fetch(transport, &targets, fanout, keys.scans, &signal, err)) {
        vault_stop_asking(vault);
        status = signal ? STATUS_SIGNAL_BASE + signal
                        : decide(&keys, options_has(options, OPTION_YES), err);
    }
    for (size_t rank = 0; rank < keys.count; rank++)
        key_scan_free(keys.scans[rank]);
    free(keys.scans);
    transport_free(transport);
    vault_free(vault);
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
