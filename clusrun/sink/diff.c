/* When all nodes have ended: how each output differs from the commonest, or from --against. */
#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "clusrun/sink/hunks.h"
#include "clusrun/sink/reference.h"
#include "common/text.h"
#include "common/visible.h"

#include <string.h>

enum {
    LONGEST_REPEATED = 200 /* bytes of a heading */
};

/* What the groups are compared with. */
struct baseline {
    const struct text *text;
    const struct node_group *group; /* NULL for a file */
    struct buffer heading;
    bool was_shown;
};

static void add_heading(struct printer *printer, const char *style, const char *mark,
                        const struct node_group *group)
{
    struct buffer line = {0};
    buffer_add_text(&line, mark);
    likeness_add_label(&line, group);
    screen_add_line(printer, style, line.data);
    buffer_free(&line);
}

static void take_group(struct baseline *baseline, const struct node_group *group)
{
    baseline->group = group;
    baseline->text = likeness_of(group)->texts[STREAM_OUT];
    likeness_add_label(&baseline->heading, group);
}

/* A long list of names is shown only once: above each of thousands of diffs it would drown them. */
static void add_baseline_heading(struct printer *printer, struct baseline *baseline)
{
    struct buffer line = {0};
    if (baseline->was_shown && baseline->group && baseline->heading.size > LONGEST_REPEATED)
        buffer_format(&line, "--- as above (%zu)", baseline->group->count);
    else
        buffer_format(&line, "--- %s", baseline->heading.data);
    baseline->was_shown = true;
    screen_add_line(printer, STYLE_BAD, line.data);
    buffer_free(&line);
}

static bool is_whole(const struct node_group *group)
{
    return !likeness_of(group)->is_in_doubt && !likeness_of(group)->texts[STREAM_OUT]->is_cut;
}

/* Nodes that printed the file's text are still shown if there is more to say, as of a failure. */
static bool agrees(const struct baseline *baseline, const struct node_group *group)
{
    const struct likeness *likeness = likeness_of(group);
    if (baseline->group)
        return group == baseline->group && likeness_was_run(group) && is_whole(group);
    return likeness->texts[STREAM_OUT] == baseline->text && !*likeness->remark && is_whole(group);
}

static bool show_groups(struct gathering *gathering, struct baseline *baseline, struct error *err)
{
    struct printer *printer = gathering->screen.printers[STREAM_OUT];
    const struct grouping *grouping = &gathering->by_stdout;
    bool ok = true;
    for (size_t i = 0; i < grouping->count && printer_check(printer, err); i++) {
        const struct node_group *group = grouping->groups[i];
        const struct text *text = likeness_of(group)->texts[STREAM_OUT];
        if (agrees(baseline, group))
            continue;
        if (!likeness_was_run(group) || group == baseline->group ||
            (!baseline->group && !is_whole(group) && !text->size)) {
            add_heading(printer, STYLE_ODD, "=== ", group);
        } else {
            add_baseline_heading(printer, baseline);
            add_heading(printer, STYLE_GOOD, "+++ ", group);
            ok = hunks_show(printer, baseline->text, text, err) && ok;
        }
    }
    return gathering_show(gathering, STREAM_ERR, err) && ok;
}

/* Empties `line`. */
static void say(struct gathering *gathering, struct buffer *line)
{
    struct printer *printer = gathering->screen.printers[STREAM_ERR];
    if (line->size) {
        printer_add_text(printer, "clusrun: ");
        printer_add_text(printer, line->data);
        printer_end_line(printer);
    }
    buffer_free(line);
}

/* Says so if there are no differences, or if chance has chosen the baseline. */
static void add_verdict(struct gathering *gathering)
{
    const struct display *display = gathering->screen.display;
    struct node_group **groups = gathering->by_stdout.groups;
    struct buffer line = {0};
    size_t compared = 0;
    while (compared < gathering->by_stdout.count && likeness_was_run(groups[compared]))
        compared++;
    if (display->view.no_summary)
        return;
    if (compared == 1 && is_whole(groups[0]))
        buffer_add_text(&line, "no differences in stdout among ");
    else if (compared > 1 && groups[0]->count == groups[1]->count && !display->against)
        buffer_add_text(&line, "no output is the commonest, so all are compared with ");
    if (line.size)
        likeness_add_label(&line, groups[0]);
    say(gathering, &line);
}

static bool compare_with_group(struct gathering *gathering, const struct node_group *group,
                               struct error *err)
{
    struct baseline baseline = {0};
    take_group(&baseline, group);
    bool ok = show_groups(gathering, &baseline, err);
    add_verdict(gathering);
    buffer_free(&baseline.heading);
    return ok;
}

static const struct node_group *group_with(const struct grouping *grouping, const char *name)
{
    for (size_t i = 0; i < grouping->count; i++)
        for (size_t k = 0; k < grouping->groups[i]->count; k++)
            if (strcmp(grouping->groups[i]->names[k], name) == 0)
                return grouping->groups[i];
    return NULL;
}

/* No other node takes the place of one whose command did not run to its end. */
static bool compare_with_node(struct gathering *gathering, const char *name, struct error *err)
{
    const struct node_group *group = group_with(&gathering->by_stdout, name);
    enum state state = group ? likeness_of(group)->state : STATE_SKIPPED;
    if ((state == STATE_OK || state == STATE_FAILED) && is_whole(group))
        return compare_with_group(gathering, group, err);
    bool ok = gathering_show(gathering, STREAM_OUT, err);
    ok = gathering_show(gathering, STREAM_ERR, err) && ok;
    struct buffer line = {0};
    buffer_add_text(&line, "nothing was compared, as there is no whole output of ");
    visible_text(&line, name);
    say(gathering, &line);
    return ok;
}

/* These would make every line differ, or the first, with nothing to see. */
static const char *unseen_in(const struct buffer *file)
{
    if (memmem(buffer_text(file), file->size, "\r\n", 2))
        return "CRLF line ends";
    return text_starts_with(buffer_text(file), BYTE_ORDER_MARK) ? "a byte order mark" : NULL;
}

static void add_file_verdict(struct gathering *gathering, const struct baseline *baseline)
{
    const struct display *display = gathering->screen.display;
    const char *unseen = unseen_in(&display->against->text);
    struct buffer line = {0};
    for (size_t i = 0; i < gathering->by_stdout.count; i++) {
        const struct node_group *group = gathering->by_stdout.groups[i];
        if (!agrees(baseline, group))
            continue;
        unseen = NULL;
        if (display->view.no_summary)
            break;
        buffer_format(&line, "stdout equals %s on ", baseline->heading.data);
        likeness_add_label(&line, group);
    }
    if (unseen)
        buffer_format(&line, "%s has %s, and is compared byte for byte", baseline->heading.data,
                      unseen);
    say(gathering, &line);
}

static bool compare_with_file(struct gathering *gathering, const struct reference *file,
                              struct error *err)
{
    struct baseline baseline = {0};
    struct spool spool = {0};
    bool ok = spool_add(gathering->screen.held.file, &spool, buffer_text(&file->text),
                        file->text.size, err);
    ok = archive_keep(gathering->archive, &spool, &baseline.text, err) && ok;
    visible_text(&baseline.heading, file->name);
    if (!ok)
        buffer_add_text(&baseline.heading, ": cut short: it could not be held in a temporary file");
    ok = show_groups(gathering, &baseline, err) && ok;
    add_file_verdict(gathering, &baseline);
    buffer_free(&baseline.heading);
    return ok;
}

static bool diff_finish(void *self, const struct tally *tally, struct error *err)
{
    struct gathering *gathering = self;
    const struct reference *against = gathering->screen.display->against;
    bool ok = true;
    (void)tally;
    likeness_sort(&gathering->by_stdout);
    if (against && against->is_node)
        ok = compare_with_node(gathering, against->name, err);
    else if (against)
        ok = compare_with_file(gathering, against, err);
    else if (gathering->by_stdout.count)
        ok = compare_with_group(gathering, gathering->by_stdout.groups[0], err);
    return screen_flush(gathering, err) && ok;
}

const struct format_type diff_format = {
    .name = "diff",
    .compares = true,
    .size = sizeof(struct gathering),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = gathering_end,
             .finish = diff_finish,
             .free = gathering_free},
};
