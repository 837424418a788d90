#include "clusrun/sink/gathering.h"

#include "clusrun/model/style.h"

#define RULE "---------------"

void gathering_init(void *self)
{
    struct gathering *gathering = self;
    gathering->archive = archive_new(gathering->screen.held.file);
}

void gathering_free(void *self)
{
    struct gathering *gathering = self;
    grouping_free(&gathering->by_stdout);
    grouping_free(&gathering->by_stderr);
    archive_free(gathering->archive);
    screen_free(self);
}

bool gathering_keep(struct gathering *gathering, const struct task *task, enum stream stream,
                    const struct text **text, struct error *err)
{
    struct spool *output = held_output_of(&gathering->screen.held, task, stream);
    return archive_keep(gathering->archive, output, text, err);
}

bool gathering_add_stderr(struct gathering *gathering, const struct task *task, struct error *err)
{
    struct likeness likeness = {.state = STATE_OK, .remark = "stderr"};
    bool ok = gathering_keep(gathering, task, STREAM_ERR, &likeness.texts[STREAM_ERR], err);
    if (likeness.texts[STREAM_ERR]->size)
        likeness_add(&gathering->by_stderr, likeness, task);
    return ok;
}

bool gathering_end(void *self, const struct task *task, const struct result *result,
                   struct error *err)
{
    struct gathering *gathering = self;
    struct likeness likeness = {0};
    bool ok = gathering_keep(self, task, STREAM_OUT, &likeness.texts[STREAM_OUT], err);
    likeness_add_result(&gathering->by_stdout, likeness, task, result,
                        gathering->screen.display->steps);
    return gathering_add_stderr(self, task, err) && ok;
}

static void add_header(struct printer *printer, const struct node_group *group, bool is_usual)
{
    enum state state = likeness_of(group)->state;
    const char *style = state == STATE_OK && !is_usual ? STYLE_ODD : style_of_state(state);
    struct buffer label = {0};
    likeness_add_label(&label, group);
    screen_add_line(printer, style, RULE);
    screen_add_line(printer, style, label.data);
    screen_add_line(printer, style, RULE);
    buffer_free(&label);
}

bool gathering_show(struct gathering *gathering, enum stream stream, struct error *err)
{
    struct grouping *grouping =
        stream == STREAM_OUT ? &gathering->by_stdout : &gathering->by_stderr;
    struct printer *printer = gathering->screen.printers[stream];
    bool ok = true;
    likeness_sort(grouping);
    for (size_t i = 0; i < grouping->count && printer_check(printer, err); i++) {
        const struct text *text = likeness_of(grouping->groups[i])->texts[stream];
        add_header(printer, grouping->groups[i], i == 0 && stream == STREAM_OUT);
        ok = text_read(text, 0, text->size, printer_take, printer, err) && ok;
        printer_end_line(printer);
    }
    return ok;
}

bool gathering_finish(struct gathering *gathering, struct error *err)
{
    bool ok = gathering_show(gathering, STREAM_ERR, err);
    return screen_flush(gathering, err) && ok;
}
