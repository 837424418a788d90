/*
 * When all nodes have ended: equal parts of their outputs once, under the nodes that gave them. A
 * part begins with a line that begins with a slash or a dot, as each file's does in `put --diff`.
 */
#include "clusrun/model/style.h"
#include "clusrun/sink/gathering.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/table.h"

#include <stdlib.h>

enum {
    LONGEST_KEY = 4096
};

struct file_part {
    const struct text *text;
    uint64_t from;
    uint64_t to;
    struct buffer groups;   /* the places, each a size_t, of the groups whose output has it */
    size_t last_group;      /* the last of those */
    struct file_part *next; /* that the same groups have */
};

struct part_splitter {
    struct table *parts; /* by key */
    const struct node_group *group;
    size_t place; /* of that group */
    uint64_t from;
    uint64_t at;
    bool is_mid_line;
    struct buffer key; /* equal for equal parts, and short however long they are */
};

static void shorten_key(struct buffer *key)
{
    struct digest digest;
    digest_bytes(key->data, key->size, &digest);
    buffer_truncate(key, 0);
    buffer_add_text(key, digest.text);
}

static void end_part(struct part_splitter *splitter)
{
    if (splitter->at == splitter->from)
        return;
    shorten_key(&splitter->key);
    struct file_part *part =
        table_ensure(splitter->parts, splitter->key.data, splitter->key.size, sizeof *part);
    if (!part->text || part->last_group != splitter->place)
        buffer_add(&part->groups, &splitter->place, sizeof splitter->place);
    part->last_group = splitter->place;
    part->text = likeness_of(splitter->group)->texts[STREAM_OUT];
    part->from = splitter->from;
    part->to = splitter->from = splitter->at;
    buffer_truncate(&splitter->key, 0);
}

static void split(void *self, const char *data, size_t size)
{
    struct part_splitter *splitter = self;
    for (size_t i = 0; i < size; i++, splitter->at++) {
        if (!splitter->is_mid_line && (data[i] == '/' || data[i] == '.'))
            end_part(splitter);
        splitter->is_mid_line = data[i] != '\n';
        buffer_add_byte(&splitter->key, data[i]);
        if (splitter->key.size == LONGEST_KEY)
            shorten_key(&splitter->key);
    }
}

static void add_heading(struct gathering *gathering, const struct file_part *part)
{
    struct node_group nodes = {0};
    const size_t *places = (const void *)part->groups.data;
    for (size_t i = 0; i < part->groups.size / sizeof *places; i++) {
        const struct node_group *group = gathering->by_stdout.groups[places[i]];
        for (size_t k = 0; k < group->count; k++)
            node_group_add(&nodes, group->names[k]);
    }
    struct buffer line = {0};
    buffer_add_text(&line, "=== ");
    node_group_show(&line, &nodes);
    buffer_format(&line, " (%zu)", nodes.count);
    screen_add_line(gathering->screen.printers[STREAM_OUT], STYLE_NAME, line.data);
    buffer_free(&line);
    free(nodes.names);
}

/* Parts that the same nodes have share a heading. */
static bool show_parts(struct gathering *gathering, const struct table *parts, struct error *err)
{
    struct printer *printer = gathering->screen.printers[STREAM_OUT];
    struct table *firsts = table_new();
    for (size_t i = table_count(parts); i-- > 0;) {
        struct file_part *part = table_value_at(parts, i);
        void **first = table_slot(firsts, part->groups.data, part->groups.size);
        part->next = *first;
        *first = part;
    }
    bool ok = true;
    for (size_t i = 0; i < table_count(parts) && printer_check(printer, err); i++) {
        const struct file_part *part = table_value_at(parts, i);
        if (table_get(firsts, part->groups.data, part->groups.size) != part)
            continue;
        for (add_heading(gathering, part); part; part = part->next) {
            ok = text_read(part->text, part->from, part->to, printer_take, printer, err) && ok;
            printer_end_line(printer);
        }
    }
    table_free(firsts, NULL);
    return ok;
}

/* What is shown of such nodes may not be all that they differ in. */
static void name_not_ok(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->by_stdout.count; i++) {
        const struct node_group *group = gathering->by_stdout.groups[i];
        if (likeness_of(group)->state == STATE_OK && !likeness_of(group)->is_in_doubt)
            continue;
        struct buffer line = {0};
        buffer_add_text(&line, "=== ");
        likeness_add_label(&line, group);
        screen_add_line(gathering->screen.printers[STREAM_OUT], STYLE_ODD, line.data);
        buffer_free(&line);
    }
}

static void free_part(void *self)
{
    struct file_part *part = self;
    buffer_free(&part->groups);
    free(part);
}

static bool files_finish(void *self, const struct tally *tally, struct error *err)
{
    struct gathering *gathering = self;
    struct table *parts = table_new();
    bool ok = true;
    (void)tally;
    likeness_sort(&gathering->by_stdout);
    for (size_t place = 0; place < gathering->by_stdout.count; place++) {
        struct part_splitter splitter = {
            .parts = parts, .group = gathering->by_stdout.groups[place], .place = place};
        const struct text *text = likeness_of(splitter.group)->texts[STREAM_OUT];
        ok = text_read(text, 0, text->size, split, &splitter, err) && ok;
        end_part(&splitter);
        buffer_free(&splitter.key);
    }
    ok = show_parts(gathering, parts, err) && ok;
    table_free(parts, free_part);
    name_not_ok(gathering);
    return gathering_finish(gathering, err) && ok;
}

const struct format_type files_format = {
    .name = "files",
    .compares = true,
    .size = sizeof(struct gathering),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = gathering_end,
             .finish = files_finish,
             .free = gathering_free},
};
