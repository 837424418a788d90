#include "clusrun/sink/gathering.h"

#include "clusrun/model/style.h"
#include "common/alloc.h"

#define RULE "---------------"

struct gathering *gathering_new(size_t size, const struct display *display, struct console console)
{
    struct gathering *gathering = alloc_zeroed(1, size);
    gathering->screen = screen_new(&display->view, console);
    gathering->display = display;
    gathering->archive = archive_new(gathering->screen.held.file);
    return gathering;
}

void gathering_free(void *self)
{
    struct gathering *gathering = self;
    groups_free(&gathering->answers);
    groups_free(&gathering->complaints);
    archive_release(gathering->archive);
    screen_free(self);
}

bool gathering_keep(struct gathering *gathering, const struct task *task, enum stream stream,
                    const struct text **text, struct error *err)
{
    struct spool *output = holding_of(&gathering->screen.held, task, stream);
    return archive_keep(gathering->archive, output, text, err);
}

bool gathering_add_complaint(struct gathering *gathering, const struct task *task,
                             struct error *err)
{
    struct likeness likeness = {.state = STATE_OK, .remark = "stderr"};
    bool ok = gathering_keep(gathering, task, STREAM_ERR, &likeness.texts[STREAM_ERR], err);
    if (likeness.texts[STREAM_ERR]->size)
        groups_add(&gathering->complaints, likeness, task);
    return ok;
}

const struct group *gathering_add_answer(struct gathering *gathering, struct likeness likeness,
                                         const struct task *task, const struct result *result)
{
    struct buffer remark = {0};
    remark_add_outcome(&remark, result);
    likeness.state = result->state;
    likeness.is_in_doubt = result->output_error != NULL;
    likeness.remark = buffer_text(&remark);
    const struct group *group = groups_add(&gathering->answers, likeness, task);
    buffer_free(&remark);
    return group;
}

bool gathering_end(void *self, const struct task *task, const struct result *result,
                   struct error *err)
{
    struct likeness likeness = {0};
    bool ok = gathering_keep(self, task, STREAM_OUT, &likeness.texts[STREAM_OUT], err);
    gathering_add_answer(self, likeness, task, result);
    return gathering_add_complaint(self, task, err) && ok;
}

static void add_header(struct outlet *outlet, const struct group *group, bool is_usual)
{
    enum state state = group->likeness.state;
    const char *style = state == STATE_OK && !is_usual ? STYLE_ODD : style_of_state(state);
    struct buffer label = {0};
    group_add_label(&label, group);
    screen_add_line(outlet, style, RULE);
    screen_add_line(outlet, style, label.data);
    screen_add_line(outlet, style, RULE);
    buffer_free(&label);
}

bool gathering_show(struct gathering *gathering, enum stream stream, struct error *err)
{
    struct groups *groups = stream == STREAM_OUT ? &gathering->answers : &gathering->complaints;
    struct outlet *outlet = gathering->screen.outlets[stream];
    bool ok = true;
    groups_sort(groups);
    for (size_t i = 0; i < groups->count && outlet_check(outlet, err); i++) {
        const struct text *text = groups->items[i]->likeness.texts[stream];
        add_header(outlet, groups->items[i], i == 0 && stream == STREAM_OUT);
        ok = text_read(text, 0, text->size, outlet_take, outlet, err) && ok;
        outlet_end_line(outlet);
    }
    return ok;
}

bool gathering_finish(struct gathering *gathering, struct error *err)
{
    bool ok = gathering_show(gathering, STREAM_ERR, err);
    return screen_flush(gathering, err) && ok;
}
