#include "clusrun/compat/clush_showing.h"

#include "clusrun/cli/verb.h"
#include "clusrun/compat/clush_fold.h"
#include "clusrun/model/grouping.h"
#include "clusrun/model/style.h"
#include "clusrun/sink/hunks.h"
#include "common/alloc.h"
#include "common/signal_name.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

#define RULE "---------------"

/* What the nodes of a group share. */
struct ending {
    int code;
    const struct text *output; /* NULL for none */
    char first_name[];
};

int clush_code_of(const struct clush_showing *showing, const struct result *result)
{
    if (result->state == STATE_OK)
        return 0;
    if (result->state == STATE_TIMEOUT)
        return CODE_TIMEOUT;
    if (result->state == STATE_CANCELLED || result->state == STATE_SKIPPED)
        return CODE_UNFINISHED;
    if (result->state == STATE_SIGNALED && showing->is_local && result->signal &&
        signal_from_name(result->signal))
        return STATUS_SIGNAL_BASE + signal_from_name(result->signal);
    if (result->state != STATE_FAILED)
        return CODE_SSH_FAILED;
    return result->has_exit && result->exit ? result->exit : 1;
}

void clush_tell_code(const struct clush_showing *showing, struct printer *printer, int code,
                     const char *const *names, size_t count)
{
    if (!code || !showing->tells_statuses)
        return;
    char *folded = clush_fold_names(names, count);
    struct buffer line = {0};
    buffer_format(&line, "clush: %s", folded);
    if (code <= CODE_SSH_FAILED && count > 1 && showing->counts_nodes)
        buffer_format(&line, " (%zu)", count);
    if (code <= CODE_SSH_FAILED)
        buffer_format(&line, ": exited with exit code %d\n", code);
    else
        buffer_format(&line, ": %s\n", code == CODE_TIMEOUT ? "command timeout" : "did not finish");
    printer_add(printer, line.data, line.size);
    buffer_free(&line);
    free(folded);
}

char *clush_name_nodes(void *context, const char *const *names, size_t count)
{
    const struct clush_showing *showing = context;
    if (!showing->regroup_by)
        return clush_fold_names(names, count);
    struct nodeset *set = nodeset_new();
    for (size_t i = 0; i < count; i++)
        nodeset_add(set, names[i]);
    struct error unused; /* the groups were read before the run, and are remembered */
    char *regrouped = clush_groups_regroup(showing->regroup_by, set, &unused);
    nodeset_free(set);
    struct buffer shown = {0};
    if (regrouped)
        visible_text(&shown, regrouped);
    free(regrouped);
    return shown.size ? buffer_take(&shown) : clush_fold_names(names, count);
}

static const struct ending *ending_of(const struct node_group *group)
{
    return group->data;
}

static int by_code_and_place(const void *one, const void *other)
{
    const struct node_group *left = *(struct node_group *const *)one;
    const struct node_group *right = *(struct node_group *const *)other;
    int order = ending_of(left)->code - ending_of(right)->code;
    return order ? order : (left->place > right->place) - (left->place < right->place);
}

static int by_code_and_size(const void *one, const void *other)
{
    const struct node_group *left = *(struct node_group *const *)one;
    const struct node_group *right = *(struct node_group *const *)other;
    if (ending_of(left)->code != ending_of(right)->code)
        return ending_of(left)->code - ending_of(right)->code;
    if (!ending_of(left)->output != !ending_of(right)->output)
        return ending_of(left)->output ? -1 : 1;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return strcmp(ending_of(left)->first_name, ending_of(right)->first_name);
}

enum parting {
    BY_CODE,
    BY_CODE_AND_OUTPUT,
    BY_NODE
};

static struct grouping group_nodes(const struct display *display,
                                   const struct clush_outcome *outcomes, enum parting parting)
{
    struct grouping grouping = {0};
    bool is_each_alone = parting == BY_NODE;
    for (size_t rank = 0; rank < display->node_count; rank++) {
        if (!outcomes[rank].has_ended)
            continue;
        int code = outcomes[rank].code;
        const struct text *output = parting == BY_CODE ? NULL : outcomes[rank].output;
        uintptr_t key[] = {(uintptr_t)code, (uintptr_t)output, is_each_alone ? rank : 0};
        struct node_group *group =
            grouping_add_bytes(&grouping, key, sizeof key, display->nodes[rank].name);
        if (!group->data)
            group->data = alloc_bytes(&(struct ending){code, output}, sizeof(struct ending));
    }
    for (size_t i = 0; i < grouping.count; i++) {
        struct node_group *group = grouping.groups[i];
        char *folded = clush_fold_names(group->names, group->count);
        char *first = clush_first_name(folded);
        struct ending *ending =
            alloc_resize(group->data, 1, sizeof(struct ending) + strlen(first) + 1);
        memcpy(ending->first_name, first, strlen(first) + 1);
        group->data = ending;
        free(first);
        free(folded);
    }
    grouping_sort(&grouping, is_each_alone ? by_code_and_place : by_code_and_size);
    return grouping;
}

static void add_heading(struct clush_showing *showing, struct printer *printer, const char *style,
                        const char *mark, const struct node_group *group)
{
    char *nodes = clush_name_nodes(showing, group->names, group->count);
    struct buffer line = {0};
    buffer_format(&line, "%s%s", mark, nodes);
    if (group->count > 1 && showing->counts_nodes)
        buffer_format(&line, " (%zu)", group->count);
    screen_add_line(printer, style, line.data);
    buffer_free(&line);
    free(nodes);
}

struct labeller {
    struct printer *printer;
    struct buffer label;
    bool is_mid_line;
};

static void add_labelled(void *self, const char *data, size_t size)
{
    struct labeller *to = self;
    for (const char *end = data + size; data < end;) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));
        const char *next = newline ? newline + 1 : end;
        if (!to->is_mid_line)
            printer_add_text(to->printer, buffer_text(&to->label));
        printer_add(to->printer, data, (size_t)(next - data));
        to->is_mid_line = !newline;
        data = next;
    }
}

static bool show_output(struct clush_showing *showing, const struct screen *screen,
                        const struct node_group *group, struct error *err)
{
    struct labeller to = {.printer = screen->printers[STREAM_OUT]};
    const struct text *output = ending_of(group)->output;
    bool is_named = !screen->display->view.no_prefix;
    if (is_named && showing->layout == LAYOUT_BY_NODE) {
        char *node = clush_name_nodes(showing, group->names, group->count);
        style_add(&to.label, printer_wants_color(to.printer), STYLE_NAME, node);
        buffer_add_text(&to.label, ": ");
        free(node);
    } else if (is_named) {
        screen_add_line(to.printer, STYLE_NAME, RULE);
        add_heading(showing, to.printer, STYLE_NAME, "", group);
        screen_add_line(to.printer, STYLE_NAME, RULE);
    }
    bool ok = text_read(output, 0, output->size, add_labelled, &to, err);
    printer_end_line(to.printer);
    buffer_free(&to.label);
    return ok;
}

/* Each group against the first that has output. Those before that one are not shown, as in clush.
 */
static bool show_differences(struct clush_showing *showing, struct printer *printer,
                             const struct grouping *grouping, struct error *err)
{
    static const struct spool no_bytes = {0};
    const struct node_group *usual = NULL;
    bool ok = true;
    for (size_t i = 0; i < grouping->count && printer_check(printer, err); i++) {
        const struct node_group *group = grouping->groups[i];
        const struct ending *ending = ending_of(group);
        if (!usual && ending->output)
            usual = group;
        const struct text *old = usual ? ending_of(usual)->output : NULL;
        if (!old || ending->output == old || (!ending->output && ending->code > CODE_SSH_FAILED))
            continue;
        struct text nothing = {.file = old->file, .spool = &no_bytes};
        add_heading(showing, printer, STYLE_BAD, "--- ", usual);
        add_heading(showing, printer, STYLE_GOOD, "+++ ", group);
        ok = hunks_show(printer, old, ending->output ? ending->output : &nothing, err) && ok;
    }
    return ok;
}

bool clush_show_ended(struct clush_showing *showing, const struct screen *screen,
                      const struct clush_outcome *outcomes, struct error *err)
{
    struct printer *out = screen->printers[STREAM_OUT];
    struct grouping grouping =
        group_nodes(screen->display, outcomes,
                    showing->layout == LAYOUT_BY_NODE ? BY_NODE : BY_CODE_AND_OUTPUT);
    bool ok = true;
    if (showing->layout == LAYOUT_DIFF)
        ok = show_differences(showing, out, &grouping, err);
    else
        for (size_t i = 0; i < grouping.count && printer_check(out, err); i++)
            if (ending_of(grouping.groups[i])->output)
                ok = show_output(showing, screen, grouping.groups[i], err) && ok;
    grouping_free(&grouping);

    grouping = group_nodes(screen->display, outcomes, BY_CODE);
    for (size_t i = 0; i < grouping.count; i++) {
        const struct node_group *group = grouping.groups[i];
        /* A live view has told each status as it came. */
        if (showing->layout != LAYOUT_LIVE || ending_of(group)->code > CODE_SSH_FAILED)
            clush_tell_code(showing, screen->printers[STREAM_ERR], ending_of(group)->code,
                            group->names, group->count);
    }
    grouping_free(&grouping);
    return ok;
}
