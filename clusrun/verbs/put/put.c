#include "clusrun/verbs/put/put.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/remote.h"
#include "clusrun/verbs/put/contents.h"
#include "clusrun/verbs/put/orders.h"
#include "clusrun/verbs/put/shortcut.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COMPARED_NAMES = 100
};

EMBED_SCRIPT(put_functions);

enum put_phase {
    PHASE_FINDING,
    PHASE_SURVEYING,
    PHASE_STAGING,
    PHASE_ORDERING,
    PHASE_ANNOUNCING,
    PHASE_READY
};

struct put {
    struct put_plan *plan;
    struct layout layout;
    enum put_phase phase;
    const char *target;
    char *target_name; /* and the directory that it is in, if the target may be a new name */
    char *parent;
    char *directory; /* that the node has entered, or is to */
    struct put_survey *survey;
    struct put_orders orders;
    struct put_note note;
};

static void free_tree(void *tree)
{
    tree_clear(tree);
    free(tree);
}

void put_plan_free(void *self)
{
    struct put_plan *plan = self;
    for (size_t rank = 0; rank < plan->filled_count; rank++)
        free(plan->filled[rank].target);
    free(plan->filled);
    table_free(plan->trees, free_tree);
    tree_clear(&plan->tree);
    contents_free(plan->contents);
    free(plan->target);
    free(plan);
}

struct put *put_new(struct put_plan *plan, const struct task *task, const char *stage)
{
    struct put_paths paths =
        plan->filled ? plan->filled[task->rank] : (struct put_paths){&plan->tree, plan->target};
    struct put *put = alloc_zeroed(1, sizeof *put);
    *put = (struct put){.plan = plan,
                        .layout = layout_new(paths.tree, &plan->settings, task->node, stage),
                        .target = paths.target,
                        .directory = remote_path(paths.target)};
    put->survey = put_survey_new(&put->layout);
    put->orders =
        (struct put_orders){.layout = &put->layout, .survey = put->survey, .note = &put->note};
    return put;
}

void put_free(struct put *put)
{
    put_note_clear(&put->note);
    put_survey_free(put->survey);
    layout_clear(&put->layout);
    free(put->target_name);
    free(put->parent);
    free(put->directory);
    free(put);
}

static bool copies_one_directory(const struct put *put)
{
    return put->plan->has_one_source && S_ISDIR(put->layout.tree->entries[0].mode);
}

/*
 * Appends a test of whether the target is a copy of the source directory: it has the source's
 * names, and the time of its first file. --verify may have added names, so their number is
 * compared only where there is no file to go by.
 */
static void add_copy_test(struct buffer *piece, const struct put *put)
{
    const struct tree *tree = put->layout.tree;
    char dot[] = ".";
    struct layout inside = {.tree = tree, .new_name = dot};
    size_t index = 1;
    buffer_add_text(piece, "has");
    for (; index < tree->count && tree->entries[index].parent == 0; index++)
        if (index <= MOST_COMPARED_NAMES)
            layout_add_word(piece, &inside, index);
    size_t name_count = index - 1;
    for (index = 1; index < tree->count && !S_ISREG(tree->entries[index].mode);)
        index++;
    if (index < tree->count) {
        time_t modified = tree->entries[index].modified.tv_sec;
        buffer_format(piece, " && dated %jd", (intmax_t)(modified < 0 ? 0 : modified));
        layout_add_word(piece, &inside, index);
    } else {
        buffer_format(piece, " && holds %zu", name_count);
    }
}

/* A target that is no directory may be the new name of the only source. Then appends its parent. */
static void add_parent(struct buffer *piece, struct put *put, char *path)
{
    size_t length = strlen(path);
    if (!put->plan->has_one_source || (path[length - 1] == '/' && !copies_one_directory(put)))
        return;
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    put->target_name = alloc_text(basename(path));
    path[length - strlen(put->target_name)] = '\0';
    put->parent = alloc_text(path);
    quote_argument(piece, path);
}

static void add_owner(struct buffer *piece, const char *owner)
{
    char *user = alloc_text(owner);
    const char *group = text_cut(user, ':');
    buffer_add_text(piece, "need_stat --owner; find_owner");
    quote_argument(piece, user);
    quote_argument(piece, group ? group : "");
    buffer_add_byte(piece, '\n');
    free(user);
}

static void add_validator(struct buffer *piece, const struct put_settings *settings,
                          const struct node *node)
{
    struct strlist variables = {0};
    attributes_add(&variables, &(struct command){.text = settings->validate}, node);
    strlist_add_all(&variables, settings->environment);
    buffer_add_text(piece, "validator() { ");
    for (size_t i = 0; i < variables.count; i++) {
        buffer_add_text(piece, "export");
        quote_argument(piece, variables.items[i]);
        buffer_add_byte(piece, '\n');
    }
    buffer_add_text(piece, "exec \"${SHELL:-/bin/sh}\" -c");
    quote_argument(piece, settings->validate);
    buffer_add_text(piece, "; }\n");
    strlist_free(&variables);
}

/* `DIR/.` stands for what is in DIR, and the target keeps its own mode and time. */
static void set_new_name(const struct put *put, struct layout *layout, const char *name)
{
    layout->new_name = alloc_text(name);
    layout->spares_target =
        !name && put->plan->has_one_source && strcmp(layout->tree->entries[0].name, ".") == 0;
}

/* Returns false if there is nothing to ask, as for sources that hold nothing. */
static bool add_first_questions(struct buffer *piece, struct put_survey *survey,
                                const struct layout *layout)
{
    char *questions = put_survey_next(survey);
    if (!questions)
        return false;
    shortcut_add(piece, layout);
    buffer_add_text(piece, questions);
    if (!layout->settings->only_shows)
        orders_add_first_stage(piece, layout);
    buffer_add_text(piece, "say done\n");
    free(questions);
    return true;
}

/* Whether the survey's first piece is so short that it can be sent for each way to find the target.
 */
static bool asks_ahead(const struct put *put)
{
    const struct tree *tree = put->layout.tree;
    size_t count = put->plan->settings.compares ? tree->count : tree->source_count;
    return count && count <= SURVEY_SMALL_TREE;
}

static void add_questions_ahead(struct buffer *piece, const struct put *put, const char *found,
                                const char *new_name)
{
    struct layout layout = layout_copy(&put->layout);
    set_new_name(put, &layout, new_name);
    struct put_survey *survey = put_survey_new(&layout);
    buffer_format(piece, "\nif [ $found = %s ]; then\n", found);
    (void)add_first_questions(piece, survey, &layout);
    buffer_add_text(piece, "fi");
    put_survey_free(survey);
    layout_clear(&layout);
}

char *put_first_piece(struct put *put)
{
    const struct put_settings *settings = &put->plan->settings;
    struct buffer piece = {0};
    buffer_format(&piece, "nl='\n'; %sneed tar%s\n", put_functions,
                  settings->compares ? " sha256sum find" : "");
    if (settings->keeps_mode || settings->only_shows)
        buffer_format(&piece, "need_stat %s\n", settings->only_shows ? "--diff" : "--mode");
    if (settings->owner)
        add_owner(&piece, settings->owner);
    if (settings->validate)
        add_validator(&piece, settings, put->layout.node);
    buffer_add_text(&piece, "is_copy() { ");
    if (copies_one_directory(put))
        add_copy_test(&piece, put);
    else
        buffer_add_text(&piece, "false");
    char *path = remote_path(put->target);
    buffer_add_text(&piece, "; }\nfind_target");
    quote_argument(&piece, path);
    add_parent(&piece, put, path);
    free(path);
    if (asks_ahead(put))
        add_questions_ahead(&piece, put, "directory", NULL);
    if (asks_ahead(put) && put->target_name)
        add_questions_ahead(&piece, put, "nothing", put->target_name);
    return buffer_take(&piece);
}

static bool hear_target(struct put *put, const char *line)
{
    struct put_plan *plan = put->plan;
    const char *new_name = NULL;
    if (strcmp(line, "found nothing") == 0 && put->target_name) {
        atomic_store(&plan->may_be_made, true);
        new_name = put->target_name;
        alloc_replace(&put->directory, alloc_text(put->parent));
    } else if (strcmp(line, "found copy") == 0 && copies_one_directory(put) &&
               atomic_load(&plan->may_be_made)) {
        new_name = ".";
    } else if (strcmp(line, "found copy") != 0 && strcmp(line, "found directory") != 0) {
        put_survey_hear(put->survey, line);
        return false;
    }
    set_new_name(put, &put->layout, new_name);
    put->phase = PHASE_SURVEYING;
    return true;
}

static char *next_piece(struct put *put)
{
    char *piece = put->phase == PHASE_SURVEYING ? put_survey_next(put->survey) : NULL;
    if (piece)
        alloc_replace(&piece, alloc_format("%ssay done", piece));
    else if (put->phase == PHASE_SURVEYING)
        put->phase = put->plan->settings.only_shows ? PHASE_READY : PHASE_STAGING;
    if (put->phase == PHASE_STAGING && !(piece = orders_next_stages(&put->orders)))
        put->phase = PHASE_ORDERING;
    if (put->phase == PHASE_ORDERING) {
        piece = orders_next(&put->orders);
        if (put->orders.next == put->layout.tree->count)
            put->phase = PHASE_ANNOUNCING;
    }
    return piece;
}

/* Questions that the node has already are made again, so that the survey knows their answers. */
static char *begin_survey(struct put *put, bool node_has_questions)
{
    struct buffer piece = {0};
    if (!add_first_questions(&piece, put->survey, &put->layout))
        return next_piece(put);
    if (!node_has_questions)
        return buffer_take(&piece);
    buffer_free(&piece);
    return NULL;
}

char *put_hear(struct put *put, const char *line)
{
    if (put->phase == PHASE_FINDING)
        return hear_target(put, line)
                   ? begin_survey(put, asks_ahead(put) && strcmp(line, "found copy") != 0)
                   : NULL;
    if (put->phase <= PHASE_STAGING && orders_hear_stages(&put->orders, line))
        return NULL;
    if (put->phase <= PHASE_ORDERING && strcmp(line, "done") == 0)
        return next_piece(put);
    if (put->phase == PHASE_SURVEYING && strcmp(line, "equal") == 0)
        put->layout.equal_files = put->layout.tree->file_count;
    else if (put->phase == PHASE_SURVEYING)
        put_survey_hear(put->survey, line);
    else if (put->phase == PHASE_ANNOUNCING && strcmp(line, "ready") == 0)
        put->phase = PHASE_READY;
    else
        put_note_hear(&put->note, line);
    return NULL;
}

const struct layout *put_layout(const struct put *put)
{
    return &put->layout;
}

bool put_asks_for_archive(const struct put *put)
{
    struct buffer seal = {0};
    bool asks = put->phase == PHASE_ANNOUNCING && layout_add_seal(&put->layout, &seal);
    buffer_free(&seal);
    return asks;
}

bool put_is_ready(const struct put *put)
{
    return put->phase == PHASE_READY;
}

const struct put_survey *put_survey(const struct put *put)
{
    return put->survey;
}

void put_add_path(const struct put *put, size_t index, struct buffer *out)
{
    struct buffer inside = {0};
    layout_add_final(&put->layout, index, &inside);
    size_t length = strlen(put->directory);
    while (length && put->directory[length - 1] == '/')
        length--;
    bool is_home = length == strlen("./.") && text_starts_with(put->directory, "./.");
    buffer_add(out, put->directory, is_home ? 1 : length);
    buffer_add_text(out, inside.size > 1 ? inside.data + 1 : "/");
    buffer_free(&inside);
}

bool put_has_ordered_changes(const struct put *put)
{
    return put->phase >= PHASE_ANNOUNCING && put->orders.has_changes;
}

char *put_describe(const struct put *put)
{
    struct buffer text = {0};
    if (put->layout.equal_files)
        buffer_format(&text, "equal already, and not sent: %zu of %zu files",
                      put->layout.equal_files, put->layout.tree->file_count);
    put_note_write(&put->note, &text);
    return text.size ? buffer_take(&text) : NULL;
}
