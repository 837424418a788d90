#include "clusrun/sink/news.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"
#include "common/number.h"

#include <stdlib.h>

enum {
    FIRST_WAIT_MS = 2000, /* it doubles while failures keep coming */
    LONGEST_WAIT_MS = 30000,
    MOST_CAUSES = 5, /* lines at one time */
    SINGLE_LOG_LINES = 20
};

struct failure_news {
    bool is_log;
    size_t begun;
    size_t ended;
    size_t failures;
    struct strlist lines; /* held until the format has written the output that came before them */

    /* The failures that are not in `lines` yet. */
    struct grouping causes;
    struct strlist names;
    int64_t since; /* clock_wall_ms of the first */
    uint64_t due;  /* or 0 if there are none */

    uint64_t wait;
    uint64_t last_told;
};

static void make_lines(struct failure_news *news)
{
    grouping_sort(&news->causes, NULL);
    grouping_limit(&news->causes, MOST_CAUSES);
    for (size_t i = 0; i < news->causes.count; i++) {
        const struct node_group *group = news->causes.groups[i];
        struct buffer line = {0};
        clock_add_local(&line, news->since);
        buffer_add_byte(&line, ' ');
        node_group_show(&line, group);
        if (group->merged)
            buffer_format(&line, " not ok: %zu other causes", group->merged);
        else
            buffer_format(&line, " %s", group->key);
        strlist_adopt(&news->lines, buffer_take(&line));
    }
    grouping_free(&news->causes);
    strlist_free(&news->names);
    news->due = 0;
}

static void start_wait(struct failure_news *news)
{
    uint64_t now = clock_steady_ms();
    bool keeps_coming = news->last_told && now - news->last_told < news->wait;
    news->wait = keeps_coming ? least(2 * news->wait, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
    news->due = now + news->wait;
    news->since = clock_wall_ms();
}

static void add_outcome(struct buffer *out, const struct result *result)
{
    struct buffer cause = {0};
    buffer_add_text(out, state_name(result->state));
    if (result->step)
        buffer_format(out, " at step %s", result->step);
    result_add_cause(&cause, result);
    if (cause.size)
        buffer_format(out, ": %s", cause.data);
    if (result->is_earlier && result->note)
        buffer_format(out, " (%s)", result->note);
    buffer_free(&cause);
}

static void news_begin(void *self, const struct task *task)
{
    struct failure_news *news = self;
    (void)task;
    news->begun++;
}

/* Whoever has stopped the run knows that nodes are cancelled. */
static bool is_news(const struct failure_news *news, const struct result *result)
{
    enum state state = result->state;
    return state != STATE_OK && state != STATE_SKIPPED &&
           (state != STATE_RUNNING || result->error) && (state != STATE_CANCELLED || news->is_log);
}

static bool news_end(void *self, const struct task *task, const struct result *result,
                     struct error *err)
{
    struct failure_news *news = self;
    (void)err;
    /*
     * Nodes that never began end last. A resumed run gives them their earlier result. A record that
     * is followed tells of no beginnings.
     */
    bool never_began = ++news->ended > news->begun && (news->begun || news->is_log);
    if (never_began || !is_news(news, result))
        return true;
    if (!news->due)
        start_wait(news);
    struct task_label label;
    struct buffer outcome = {0};
    add_outcome(&outcome, result);
    grouping_add(&news->causes, outcome.data,
                 strlist_keep(&news->names, task_labelled(task, &label)->node->name));
    buffer_free(&outcome);
    if (news->is_log && ++news->failures <= SINGLE_LOG_LINES)
        make_lines(news);
    return true;
}

static uint64_t news_due(void *self)
{
    const struct failure_news *news = self;
    return news->due;
}

static bool news_flush(void *self, struct error *err)
{
    struct failure_news *news = self;
    (void)err;
    if (news->due && clock_steady_ms() >= news->due) {
        news->last_told = clock_steady_ms();
        make_lines(news);
    }
    for (size_t i = 0; i < news->lines.count; i++)
        notice("%s", news->lines.items[i]);
    strlist_free(&news->lines);
    return true;
}

static bool news_finish(void *self, const struct tally *tally, struct error *err)
{
    struct failure_news *news = self;
    (void)tally;
    if (!news->is_log || !news->due)
        return true;
    make_lines(news);
    return news_flush(news, err);
}

static void news_free(void *self)
{
    struct failure_news *news = self;
    grouping_free(&news->causes);
    strlist_free(&news->names);
    strlist_free(&news->lines);
    free(news);
}

struct sink news_open(const struct view *view, bool is_log)
{
    static const struct sink_type type = {.begin = news_begin,
                                          .end = news_end,
                                          .flush = news_flush,
                                          .due = news_due,
                                          .finish = news_finish,
                                          .free = news_free};
    if (view->progress == PROGRESS_NEVER || !(is_log || view_sums_up(view, true)))
        return (struct sink){0};
    struct failure_news *news = alloc_zeroed(1, sizeof *news);
    news->is_log = is_log;
    return (struct sink){&type, news};
}
