/* Two runs as one HTML page: a map of the nodes by how they have changed, and the differences. */
#include "clusrun/sink/comparison.h"
#include "clusrun/sink/html/parts.h"
#include "clusrun/sink/hunks.h"
#include "clusrun/sink/since.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/visible.h"

#include <inttypes.h>
#include <string.h>

/* The classes of report.css. */
static const char *const kinds[CHANGE_COUNT] = {
    [CHANGE_FAILING] = "failing", [CHANGE_MENDED] = "mended", [CHANGE_OTHER] = "changed",
    [CHANGE_UNKNOWN] = "unknown", [CHANGE_ADDED] = "added",   [CHANGE_GONE] = "gone",
    [CHANGE_NONE] = "same"};

#define STILL_KIND "still"

/* A node that failed in both runs must not look as calm as one that was ok in both. */
static const char *kind_of(const struct transition *transition)
{
    return transition->change == CHANGE_NONE && transition->sides[SIDE_NEW]->state != STATE_OK
               ? STILL_KIND
               : kinds[transition->change];
}

/* The beginning of a diff. */
struct excerpt {
    struct buffer text;
    uint64_t most;
    uint64_t left_out;
};

static void take_hunks(void *self, const char *data, size_t size)
{
    struct excerpt *excerpt = self;
    size_t taken = (size_t)least(size, excerpt->most - excerpt->text.size);
    buffer_add(&excerpt->text, data, taken);
    excerpt->left_out += size - taken;
}

static const char *tag_of_line(char mark)
{
    if (mark == '-' || mark == '+')
        return mark == '-' ? "del" : "ins";
    return mark == ' ' ? NULL : "small";
}

/* Lines of one kind in a row share an element. */
static void add_marked_lines(struct buffer *out, const char *lines)
{
    struct buffer run = {0};
    while (*lines) {
        const char *end = lines;
        while (*end == *lines)
            end = strchr(end, '\n') + 1;
        const char *tag = tag_of_line(*lines);
        buffer_truncate(&run, 0);
        buffer_add(&run, lines, (size_t)(end - lines));
        if (tag)
            buffer_format(out, "<%s>", tag);
        page_add_visible(out, run.data);
        if (tag)
            buffer_format(out, "</%s>", tag);
        lines = end;
    }
    buffer_free(&run);
}

static bool add_diff(struct buffer *out, const struct transition *transition, enum stream stream,
                     uint64_t share, struct error *err)
{
    struct excerpt excerpt = {.most = share};
    bool ok = hunks_write((struct hunk_writer){take_hunks, &excerpt, false},
                          transition->sides[SIDE_OLD]->texts[stream],
                          transition->sides[SIDE_NEW]->texts[stream], err);
    if (!excerpt.text.size || excerpt.text.data[excerpt.text.size - 1] != '\n')
        buffer_add_byte(&excerpt.text, '\n');
    struct buffer shown = {0};
    visible_add(&(struct visible){0}, &shown, excerpt.text.data, excerpt.text.size);
    buffer_format(out, "%s<pre class=\"diff\">", stream == STREAM_ERR ? "<p>stderr</p>" : "");
    add_marked_lines(out, shown.data);
    buffer_add_text(out, "</pre>");
    if (excerpt.left_out)
        buffer_format(out, "<p>%" PRIu64 " more bytes are left out; --format diff has all.</p>",
                      excerpt.left_out);
    buffer_free(&shown);
    buffer_free(&excerpt.text);
    return ok;
}

/* `newly failing: ok -> failed, exit 3`, with an arrow. */
static void add_story(struct buffer *out, const struct transition *transition)
{
    buffer_add_text(out, change_words(transition->change));
    buffer_add_text(out, ": ");
    if (transition->change == CHANGE_NONE) {
        buffer_add_text(out, state_name(transition->sides[SIDE_NEW]->state));
        return;
    }
    bool has_both = transition->outcome_differs || transition->change == CHANGE_UNKNOWN;
    if (has_both) {
        transition_add_outcome(out, transition, SIDE_OLD);
        buffer_add_text(out, " \xe2\x86\x92 ");
    }
    transition_add_outcome(out, transition, transition->sides[SIDE_NEW] ? SIDE_NEW : SIDE_OLD);
}

static bool add_group(struct buffer *out, const struct node_group *group, size_t place,
                      uint64_t share, struct error *err)
{
    const struct transition *transition = transition_of(group);
    struct buffer label = {0};
    bool ok = true;
    node_group_show(&label, group);
    buffer_format(&label, " (%zu) ", group->count);
    add_story(&label, transition);
    parts_begin_group(out, place, kind_of(transition), label.data);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        if (transition->text_differs[stream])
            ok = add_diff(out, transition, stream, share, err) && ok;
        if (transition->change == CHANGE_ADDED)
            ok = parts_add_output(out, transition->sides[SIDE_NEW]->texts[stream], stream, share,
                                  err) &&
                 ok;
    }
    buffer_add_text(out, "</section>\n");
    buffer_free(&label);
    return ok;
}

static void add_run(struct buffer *out, const struct comparison *comparison, enum side side)
{
    const struct display *display = comparison_display(comparison, side);
    const char *title = comparison_display(comparison, SIDE_NEW)->title;
    int64_t started = 0;
    for (size_t i = 0; i < comparison_node_count(comparison); i++) {
        const struct result *result = comparison_node(comparison, i)->results[side];
        if (result && result->started && (!started || result->started < started))
            started = result->started;
    }
    buffer_format(out, "<p class=\"faint\">%s run ",
                  side == SIDE_OLD ? "<del>Before</del>" : "<ins>Now</ins>");
    page_add_text(out, display->run_id);
    parts_add_time(out, started);
    if (strcmp(display->title, title) != 0) {
        buffer_add_text(out, ", of another command: <code>");
        page_add_text(out, display->title);
        buffer_add_text(out, "</code>");
    }
    buffer_add_text(out, "</p>\n");
}

static void add_heading(struct buffer *out, const struct comparison *comparison)
{
    buffer_add_text(out, "<h1><code>");
    page_add_text(out, comparison_display(comparison, SIDE_NEW)->title);
    buffer_add_text(out, "</code></h1>\n<div id=\"runs\">");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_run(out, comparison, side);
    struct buffer summary = {0};
    comparison_add_counts(&summary, comparison);
    if (!comparison_has_output(comparison))
        buffer_add_text(&summary, "; the output was not kept by both runs, and is not compared");
    buffer_add_byte(&summary, '\n');
    comparison_add_lines(&summary, comparison);
    buffer_add_text(out, "</div>\n<pre id=\"summary\">");
    page_add_visible(out, summary.data);
    buffer_add_text(out, "</pre>\n");
    buffer_free(&summary);
    parts_add_views(out, false);
}

/* The nodes that have not changed are on the map too, so that the others have a scale. */
static bool is_on_page(const struct comparison *comparison, const struct node_group *group)
{
    return comparison_shows(comparison, group) ||
           !comparison_display(comparison, SIDE_NEW)->view.failures_only;
}

/* `places` has the number on the page of each group. */
static void add_data(struct buffer *out, const struct comparison *comparison, const json_t *places)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < comparison_node_count(comparison); i++) {
        const struct compared_node *node = comparison_node(comparison, i);
        if (!is_on_page(comparison, node->group))
            continue;
        struct buffer name = {0};
        struct buffer story = {0};
        visible_text(&name, node->name);
        add_story(&story, transition_of(node->group));
        MUST(json_array_append_new(rows, json_pack("[snsO]", name.data, story.data,
                                                   json_array_get(places, node->group->place))));
        buffer_free(&story);
        buffer_free(&name);
    }
    page_add_data(out, "nodes", rows);

    json_t *words = json_object();
    for (enum node_change change = 0; change < CHANGE_COUNT; change++)
        MUST(json_object_set_new(words, kinds[change], json_string(change_words(change))));
    MUST(json_object_set_new(words, STILL_KIND, json_string("still not ok")));
    page_add_data(out, "kinds", words);
}

static void print_pending(const struct screen *screen, struct buffer *out)
{
    printer_add(screen->printers[STREAM_OUT], out->data, out->size);
    buffer_truncate(out, 0);
}

static bool since_page_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct screen *screen = self;
    const struct comparison *comparison = screen->display->since;
    const struct grouping *grouping = comparison_groups(comparison);
    uint64_t share = least(PAGE_MOST_OF_ONE,
                           PAGE_LEAST_OF_ONE + PAGE_MOST_IN_ALL / STREAM_COUNT / grouping->count);
    struct buffer title = {0};
    struct buffer out = {0};
    json_t *places = json_array();
    bool ok = true;
    (void)tally;
    comparison_add_counts(&title, comparison);
    buffer_format(&title, " - clusrun %s", screen->display->run_id);
    const struct page page = parts_page(title.data);

    page_begin(&out, &page);
    add_heading(&out, comparison);
    parts_begin_groups(&out, "Differences", false);
    for (size_t i = 0, place = 0; i < grouping->count; i++) {
        MUST(json_array_append_new(places, json_integer((json_int_t)place)));
        if (is_on_page(comparison, grouping->groups[i]))
            ok = add_group(&out, grouping->groups[i], place++, share, err) && ok;
        print_pending(screen, &out);
    }
    parts_end_groups(&out);
    add_data(&out, comparison, places);
    page_end(&out, &page);
    print_pending(screen, &out);
    json_decref(places);
    buffer_free(&out);
    buffer_free(&title);
    return screen_flush(self, err) && ok;
}

const struct format_type since_html_format = {
    .name = "html",
    .compares = true,
    .size = sizeof(struct screen),
    .sink = {.finish = since_page_finish, .free = screen_free},
};
