#include "clusrun/verbs/put/put.h"

#include "clusrun/action/remote.h"
#include "clusrun/verbs/put/orders.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"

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
    PHASE_RECEIVING
};

struct put {
    struct put_plan *plan;
    struct layout layout;
    enum put_phase phase;
    char *target_name;
    struct put_survey *survey;
    struct put_orders orders;
    struct put_note note;
};

struct put *put_new(struct put_plan *plan, const char *stage)
{
    struct put *put = alloc_zeroed(1, sizeof *put);
    *put = (struct put){.plan = plan, .layout = layout_new(&plan->tree, stage)};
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
    free(put);
}

static bool copies_one_directory(const struct put_plan *plan)
{
    return plan->has_one_source && S_ISDIR(plan->tree.entries[0].mode);
}

/*
 * Appends a test of whether the target is a copy of the source directory: it has the source's
 * names, and the time of its first file. --verify may have added names, so their number is
 * compared only where there is no file to go by.
 */
static void add_copy_test(struct buffer *piece, const struct put *put)
{
    const struct tree *tree = &put->plan->tree;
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
    if (!put->plan->has_one_source || (path[length - 1] == '/' && !copies_one_directory(put->plan)))
        return;
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    put->target_name = alloc_text(basename(path));
    path[length - strlen(put->target_name)] = '\0';
    quote_argument(piece, path);
}

char *put_first_piece(struct put *put)
{
    struct buffer piece = {0};
    buffer_format(&piece, "nl='\n'; %sneed tar%s\nis_copy() { ", put_functions,
                  put->plan->checksum ? " sha256sum find" : "");
    if (copies_one_directory(put->plan))
        add_copy_test(&piece, put);
    else
        buffer_add_text(&piece, "false");
    char *path = remote_path(put->plan->target);
    buffer_add_text(&piece, "; }\nfind_target");
    quote_argument(&piece, path);
    add_parent(&piece, put, path);
    free(path);
    return buffer_take(&piece);
}

static bool hear_target(struct put *put, const char *line)
{
    struct put_plan *plan = put->plan;
    if (strcmp(line, "found nothing") == 0 && put->target_name) {
        atomic_store(&plan->may_be_made, true);
        put->layout.new_name = alloc_text(put->target_name);
    } else if (strcmp(line, "found copy") == 0 && copies_one_directory(plan) &&
               atomic_load(&plan->may_be_made)) {
        put->layout.new_name = alloc_text(".");
    } else if (strcmp(line, "found copy") != 0 && strcmp(line, "found directory") != 0) {
        return false;
    }
    /* `DIR/.` stands for what is in DIR, and the target keeps its own mode and time. */
    put->orders.spares_target = !put->layout.new_name && plan->has_one_source &&
                                strcmp(plan->tree.entries[0].name, ".") == 0;
    put->phase = PHASE_SURVEYING;
    return true;
}

static char *next_piece(struct put *put)
{
    char *piece = NULL;
    if (put->phase == PHASE_SURVEYING && !(piece = put_survey_next(put->survey)))
        put->phase = PHASE_STAGING;
    if (put->phase == PHASE_STAGING && !(piece = orders_next_stages(&put->orders)))
        put->phase = PHASE_ORDERING;
    if (put->phase == PHASE_ORDERING) {
        piece = orders_next(&put->orders);
        if (put->orders.next == put->plan->tree.count)
            put->phase = PHASE_ANNOUNCING;
    }
    return piece;
}

char *put_hear(struct put *put, const char *line)
{
    if (put->phase == PHASE_FINDING)
        return hear_target(put, line) ? next_piece(put) : NULL;
    if (put->phase <= PHASE_ORDERING && strcmp(line, "done") == 0)
        return next_piece(put);
    if (put->phase == PHASE_SURVEYING)
        put_survey_hear(put->survey, line);
    else if (put->phase == PHASE_STAGING)
        orders_hear_stages(&put->orders, line);
    else if (put->phase == PHASE_ANNOUNCING && strcmp(line, "ready") == 0)
        put->phase = PHASE_RECEIVING;
    else
        put_note_hear(&put->note, line);
    return NULL;
}

const struct layout *put_layout(const struct put *put)
{
    return put->phase == PHASE_RECEIVING ? &put->layout : NULL;
}

char *put_describe(const struct put *put)
{
    struct buffer text = {0};
    if (put->layout.equal_files)
        buffer_format(&text, "equal already, and not sent: %zu of %zu files",
                      put->layout.equal_files, put->plan->tree.file_count);
    put_note_write(&put->note, &text);
    return text.size ? buffer_take(&text) : NULL;
}
