/* The summary at the end of a run, and the notice that a node has dropped out, on stderr. */
#include "clusrun/model/summary.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/terminal.h"
#include "common/visible.h"

#include <stdlib.h>

struct exit_summary {
    const struct view *view;
    int fd;
    const char *directory;
};

static bool exit_summary_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct exit_summary *summary = self;
    if (!view_sums_up(summary->view, tally_status(tally) != 0 || tally_lacks_output(tally)))
        return true;
    struct buffer text = {0};
    buffer_add_text(&text, "clusrun: ");
    summary_add(&text, tally, screen_wants_color(summary->view, summary->fd));
    if (summary->directory) {
        buffer_add_text(&text, "clusrun: output is in ");
        visible_text(&text, summary->directory);
        buffer_add_byte(&text, '\n');
    }
    terminal_take();
    bool ok = file_write(summary->fd, text.data, text.size, "stderr", err);
    terminal_give();
    buffer_free(&text);
    return ok;
}

static bool exit_summary_withdraw(void *self, const struct task *task, const struct result *result,
                                  struct error *err)
{
    const struct exit_summary *summary = self;
    (void)err;
    if (view_sums_up(summary->view, true) && !task->has_index)
        notice("going on without %s: %s: %s", task->node->name, state_name(result->state),
               result->error ? result->error : "");
    return true;
}

static const struct sink_type exit_summary_type = {
    .withdraw = exit_summary_withdraw, .finish = exit_summary_finish, .free = free};

struct sink summary_open(const struct view *view, struct console console, const char *directory)
{
    struct exit_summary *summary = alloc_zeroed(1, sizeof *summary);
    *summary = (struct exit_summary){view, console.err, directory};
    return (struct sink){&exit_summary_type, summary};
}
