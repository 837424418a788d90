#include "clusrun/verbs/put/orders.h"

#include "clusrun/action/large_copy.h"
#include "clusrun/verbs/put/contents.h"
#include "clusrun/verbs/put/modes.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"
#include "common/table.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

EMBED_SCRIPT(put_order_functions);

/* What one piece is made of. Words are grouped by command, so that few programs are started. */
struct draft {
    struct buffer checks; /* run at once */
    struct buffer sums;
    struct buffer verify;
    struct buffer owned; /* staged paths, for --owner */
    struct table *staged_modes;
    struct buffer validations;
    struct table *backups;
    struct table *places;
    struct table *times;
    struct table *modes;
    size_t size; /* of the tables' text */
};

static void add_stage(struct buffer *out, const struct layout *layout, size_t directory)
{
    struct buffer path = {0};
    layout_add_stage(layout, directory, &path);
    quote_argument(out, path.data);
    buffer_free(&path);
}

/* An earlier put may have left the directory read-only. It gets its mode again at the end. */
static bool needs_unlocking(const struct put_orders *orders, size_t directory)
{
    return !layout_is_spared(orders->layout, directory) &&
           layout_has(orders->layout, directory, LAYOUT_STAGE) &&
           !(orders->layout->tree->entries[directory].mode & S_IWUSR);
}

/* A source that is no directory is sent whatever is there, unless it is compared. */
void orders_add_first_stage(struct buffer *piece, const struct layout *layout)
{
    const struct tree *tree = layout->tree;
    bool is_certain = false;
    for (size_t index = 0; index < tree->source_count; index++)
        is_certain |= !S_ISDIR(tree->entries[index].mode) && !layout->settings->compares;
    struct buffer stage = {0};
    add_stage(&stage, layout, NO_PARENT);
    buffer_format(piece,
                  "if %s; then discard_top() { rm -rf%s; }; stages=top\n"
                  "make_stages%s; say staged; fi\n",
                  is_certain ? ":" : "[ -z \"$any\" ]", stage.data, stage.data);
    buffer_free(&stage);
}

char *orders_next_stages(struct put_orders *orders)
{
    struct layout *layout = orders->layout;
    size_t number = orders->next_staged;
    struct buffer stages = {0};
    struct buffer locked = {0};
    struct buffer were_locked = {0}; /* and are so again after a failure */
    for (; orders->next_staged < layout->tree->count && stages.size < LAYOUT_PIECE_SIZE;
         orders->next_staged++) {
        size_t parent = layout->tree->entries[orders->next_staged].parent;
        if (layout_is_present(layout, orders->next_staged) || !layout_is_present(layout, parent) ||
            layout_has(layout, parent, LAYOUT_STAGE))
            continue;
        layout_set(layout, parent, LAYOUT_STAGE);
        add_stage(&stages, layout, parent);
        if (!needs_unlocking(orders, parent))
            continue;
        layout_add_word(&locked, layout, parent);
        struct found old = put_survey_found(orders->survey, parent);
        if (old.is_known && !(old.mode & S_IWUSR))
            layout_add_word(&were_locked, layout, parent);
    }
    if (!stages.size)
        return NULL;
    struct buffer piece = {0};
    buffer_format(&piece, "discard_%zu() { rm -rf%s\n", number, stages.data);
    layout_add_command(&piece, "2>/dev/null chmod u-w", &were_locked);
    buffer_format(&piece, "}; stages=\"$stages %zu\"\n", number);
    layout_add_command(&piece, "2>/dev/null chmod u+w", &locked);
    layout_add_command(&piece, "make_stages", &stages);
    buffer_add_text(&piece, "say done");
    return buffer_take(&piece);
}

bool orders_hear_stages(struct put_orders *orders, const char *line)
{
    struct layout *layout = orders->layout;
    const char *rest = NULL;
    if (strcmp(line, "staged") == 0) {
        layout_set(layout, NO_PARENT, LAYOUT_STAGE);
    } else if ((rest = text_after(line, "scratch ")) && !layout->scratch) {
        layout->scratch = alloc_text(rest);
    } else if ((rest = text_after(line, "target ")) && !layout->target) {
        layout->target = alloc_text(rest);
    } else if ((rest = text_after(line, "closed ")) && layout->scratch) {
        size_t index = (size_t)strtoumax(rest, NULL, 10);
        layout_set(layout, index < layout->tree->count ? index : NO_PARENT, LAYOUT_CLOSED);
    } else {
        return false;
    }
    return true;
}

static void order_verify(const struct layout *layout, size_t index, struct draft *draft)
{
    struct buffer line = {0};
    struct digest digest = entry_digest(&layout->tree->entries[index], layout->node);
    buffer_format(&line, "%s  ", digest.text);
    layout_add_staged(layout, index, &line);
    if (digest_shows_name(line.data)) {
        quote_argument(&draft->sums, line.data);
    } else {
        buffer_format(&draft->verify, "verify_odd %.*s", DIGEST_LENGTH, line.data);
        quote_argument(&draft->verify, line.data + DIGEST_LENGTH + 2);
        buffer_add_byte(&draft->verify, '\n');
    }
    buffer_free(&line);
}

/* Takes over `command`. */
static void add_to_group(struct draft *draft, struct table *groups, char *command, const char *path)
{
    void **words = table_slot(groups, command, strlen(command));
    if (!*words) {
        *words = alloc_zeroed(1, sizeof(struct buffer));
        draft->size += strlen(command);
    }
    quote_argument(*words, path);
    draft->size += strlen(path) + 1;
    free(command);
}

static void add_groups(struct buffer *out, struct table *groups)
{
    for (size_t i = 0; i < table_count(groups); i++)
        layout_add_command(out, table_key_at(groups, i), table_value_at(groups, i));
    table_free(groups, free);
}

static void add_surprise(struct put_orders *orders, enum surprise kind, const char *path,
                         struct found old)
{
    const char *name = path[1] ? path + strlen("./") : path;
    char *text = kind == SURPRISE_PLANTED ? alloc_text(name)
                 : kind == SURPRISE_UNSET
                     ? alloc_format("the set-ID bit of %s", name)
                     : alloc_format("%s (%o to %o)", name, old.mode & ALLPERMS,
                                    mode_final(orders->layout, orders->next, old));
    put_note_add(orders->note, kind, text);
    free(text);
}

static void note_new_mode(struct put_orders *orders, const char *path, struct found old)
{
    const struct tree_entry *entry = &orders->layout->tree->entries[orders->next];
    mode_t gained = mode_final(orders->layout, orders->next, old) & ~(mode_t)old.mode;
    /* A new execute bit gives nothing to those who could read the file, and so run a copy. */
    gained &= ~(mode_t)(S_IRWXU | S_ISVTX | (old.mode & (S_IRGRP | S_IROTH)) >> 2);
    if (orders->layout->settings->has_mode)
        gained = 0;
    if (old.is_known &&
        (S_ISDIR(entry->mode) ? mode_differs(orders->layout, orders->next, old) : gained != 0))
        add_surprise(orders, S_ISDIR(entry->mode) ? SURPRISE_DIRECTORY : SURPRISE_OPENED, path,
                     old);
    if (mode_withheld(orders->layout, orders->next, old))
        add_surprise(orders, SURPRISE_UNSET, path, old);
}

/* See orders.sh. Two hard links to a file cannot both be written in place: the last would win. */
static const char *way_to_replace(struct found old, struct found directory, bool is_closed)
{
    if (old.is_met_twice)
        return "apart";
    if (is_closed || !old.is_known || old.is_foreign)
        return "in_place";
    if (old.has_links) /* they may be a snapshot, as from cp -al */
        return "apart";
    if (directory.has_acl && !old.has_acl)
        return "bare";
    /* An ACL gives nobody more than the group's bits, so then it gives no more than all have. */
    return (old.mode >> 3 & ~old.mode & S_IRWXO) ? "shared" : "plain";
}

/* For a directory that takes no new names: a put that must fail does so before it sends files. */
static void check_closed(const struct layout *layout, size_t directory, const char *path,
                         bool can_rewrite, struct draft *draft)
{
    if (can_rewrite) {
        buffer_add_text(&draft->checks, "can_write");
        quote_argument(&draft->checks, path);
    } else {
        buffer_add_text(&draft->checks, "refuse");
        layout_add_word(&draft->checks, layout, directory);
    }
    buffer_add_byte(&draft->checks, '\n');
}

/* A file is often replaced for being too open, or a set-ID program for being unsafe. */
static void add_keep_old(struct buffer *command, mode_t final)
{
    static const char letters[] = "rwxrwx"; /* of the group, and of others */
    buffer_add_text(command, "keep_old ug-s");
    for (unsigned i = 0; letters[i]; i++)
        if (!(final & (mode_t)S_IRGRP >> i))
            buffer_format(command, ",%c-%c", i < 3 ? 'g' : 'o', letters[i]);
}

static void order_place(struct put_orders *orders, const char *path, struct draft *draft)
{
    struct layout *layout = orders->layout;
    const struct tree_entry *entry = &layout->tree->entries[orders->next];
    struct found old = put_survey_found(orders->survey, orders->next);
    bool is_closed = layout_has(layout, entry->parent, LAYOUT_CLOSED);
    bool is_heir = S_ISREG(old.mode) && !old.is_planted;
    if (is_closed)
        check_closed(layout, entry->parent, path, is_heir && !old.is_met_twice, draft);
    if (old.is_planted)
        add_surprise(orders, SURPRISE_PLANTED, path, old);

    struct buffer command = {0};
    if (is_heir) {
        layout_set(layout, orders->next, LAYOUT_HEIR);
        note_new_mode(orders, path, old);
        buffer_format(
            &command, "replace %s %o %s %s",
            way_to_replace(old, put_survey_found(orders->survey, entry->parent), is_closed),
            mode_final(orders->layout, orders->next, old), put_survey_owner(orders->survey, old),
            old.has_wrong_owner ? "other" : "same");
    } else {
        buffer_add_text(&command, "place");
    }
    add_stage(&command, layout, entry->parent);
    if (is_heir)
        layout_add_word(&command, layout, entry->parent);
    char *name = alloc_format("./%s", layout_name(layout, orders->next));
    add_to_group(draft, draft->places, buffer_take(&command), name);
    if (layout->settings->makes_backups && !S_ISDIR(entry->mode)) {
        add_keep_old(&command, mode_final(layout, orders->next, old));
        add_stage(&command, layout, entry->parent);
        layout_add_word(&command, layout, entry->parent);
        add_to_group(draft, draft->backups, buffer_take(&command), name);
    }
    free(name);
}

/* What is done to an entry while it is in its stage: --owner, and --validate. */
static void order_staged(const struct put_orders *orders, const char *path, struct draft *draft)
{
    size_t index = orders->next;
    const struct layout *layout = orders->layout;
    const struct put_settings *settings = layout->settings;
    const struct tree_entry *entry = &layout->tree->entries[index];
    struct buffer staged = {0};
    layout_add_staged(layout, index, &staged);
    if (settings->owner && layout_is_present(layout, entry->parent))
        quote_argument(&draft->owned, staged.data);
    /* An heir arrives with mode 600, and chown takes the set-ID bits from any file. */
    bool is_heir = layout_has(layout, index, LAYOUT_HEIR);
    struct found old = is_heir ? put_survey_found(orders->survey, index) : (struct found){0};
    mode_t mode = mode_final(layout, index, old);
    if (is_heir && settings->validate)
        add_to_group(
            draft, draft->staged_modes,
            alloc_format("own_like_old %s %o", put_survey_owner(orders->survey, old), mode),
            staged.data);
    if (!is_heir && settings->owner && S_ISREG(entry->mode) && entry->mode & (S_ISUID | S_ISGID))
        add_to_group(draft, draft->staged_modes, alloc_format("set_new chmod %o", mode),
                     staged.data);
    if (settings->validate && S_ISREG(entry->mode)) {
        buffer_add_text(&draft->validations, "validate");
        quote_argument(&draft->validations, staged.data);
        quote_argument(&draft->validations, path);
        buffer_add_byte(&draft->validations, '\n');
    }
    buffer_free(&staged);
}

static void order_time(const struct tree_entry *entry, const char *setter, const char *path,
                       struct draft *draft)
{
    char stamp[32] = "197001010000.00";
    struct tm time;
    if (gmtime_r(&entry->modified.tv_sec, &time))
        (void)strftime(stamp, sizeof stamp, "%Y%m%d%H%M.%S", &time);
    add_to_group(draft, draft->times,
                 alloc_format("at %s %jd %s", setter, (intmax_t)entry->modified.tv_sec, stamp),
                 path);
}

/* A dot is added to a directory's path, since chown is told to follow no link. */
static void order_owner(mode_t old, mode_t mode, const char *path, struct draft *draft)
{
    char *word = alloc_format("%s%s", path, S_ISDIR(old) ? "/." : "");
    mode_t between = (mode & old & ACCESSPERMS) | (S_ISDIR(old) ? S_IXUSR : 0);
    add_to_group(draft, draft->modes, alloc_format("own_old %o %o", between, mode), word);
    free(word);
}

/* Sets the owner, mode and time of a directory, or of a file that is equal and so is not sent. */
static void order_attributes(struct put_orders *orders, const char *path, struct draft *draft)
{
    size_t index = orders->next;
    const struct layout *layout = orders->layout;
    const struct tree_entry *entry = &layout->tree->entries[index];
    bool is_old = layout_is_present(layout, index);
    struct found old = is_old ? put_survey_found(orders->survey, index) : (struct found){0};
    const char *setter = is_old ? "set_old" : "set_new";
    note_new_mode(orders, path, old);
    if (!old.has_same_time ||
        (layout_has(layout, index, LAYOUT_STAGE) && !layout_has(layout, index, LAYOUT_CLOSED)))
        order_time(entry, setter, path, draft);
    mode_t mode = mode_final(layout, index, old);
    if (layout->settings->has_mode && S_ISREG(entry->mode))
        setter = "set_new"; /* which must succeed */
    if (old.has_wrong_owner)
        order_owner(old.mode, mode, path, draft);
    else if (mode_differs(layout, index, old) || needs_unlocking(orders, index))
        add_to_group(draft, draft->modes, alloc_format("%s chmod %o", setter, mode), path);
    orders->has_changes |= old.has_wrong_owner || mode_changes(layout, index, old);
}

static void order_entry(struct put_orders *orders, struct draft *draft)
{
    size_t index = orders->next;
    const struct layout *layout = orders->layout;
    const struct tree_entry *entry = &layout->tree->entries[index];
    bool is_sent = !layout_is_present(layout, index);
    struct buffer path = {0};
    layout_add_final(layout, index, &path);
    if (is_sent && layout_is_present(layout, entry->parent))
        order_place(orders, path.data, draft);
    if (is_sent && entry->digest)
        order_verify(layout, index, draft);
    if (is_sent)
        order_staged(orders, path.data, draft);
    bool is_link_to_own =
        !is_sent && entry->link && put_survey_found(orders->survey, index).has_wrong_owner;
    if (is_link_to_own)
        add_to_group(draft, draft->modes, alloc_text("own"), path.data);
    orders->has_changes |= is_sent || is_link_to_own;
    if ((!is_sent || S_ISDIR(entry->mode)) && !entry->link &&
        !layout_is_spared(orders->layout, index))
        order_attributes(orders, path.data, draft);
    buffer_free(&path);
}

static void add_part(struct buffer *piece, struct draft *draft, size_t number)
{
    size_t time_count = table_count(draft->times);
    layout_add_command(&draft->verify, "verify", &draft->sums);
    buffer_format(piece, "%sverify_%zu() { :\n%s}\n", buffer_text(&draft->checks), number,
                  buffer_text(&draft->verify));
    buffer_format(piece, "prepare_%zu() { :\n", number);
    layout_add_command(piece, "own_staged", &draft->owned);
    add_groups(piece, draft->staged_modes);
    buffer_format(piece, "}\nvalidate_%zu() { :\n%s}\nkeep_%zu() { :\n", number,
                  buffer_text(&draft->validations), number);
    add_groups(piece, draft->backups);
    buffer_format(piece, "}\nplace_%zu() { :\n", number);
    add_groups(piece, draft->places);
    buffer_format(piece, "}\ntimes_%zu() { :\n", number);
    add_groups(piece, draft->times);
    buffer_format(piece, "}\nadjust_%zu() { set_times times_%zu %zu\n", number, number, time_count);
    add_groups(piece, draft->modes);
    buffer_format(piece, "}\nparts=\"$parts %zu\"\n", number);
    buffer_free(&draft->checks);
    buffer_free(&draft->verify);
    buffer_free(&draft->validations);
}

static size_t size_of(const struct draft *draft)
{
    return draft->size + draft->sums.size + draft->verify.size + draft->owned.size +
           draft->validations.size;
}

static void add_ending(struct buffer *piece, const struct layout *layout)
{
    struct buffer seal = {0};
    if (layout_add_seal(layout, &seal)) {
        if (layout->tree->bytes >= LARGE_COPY_BYTES)
            buffer_format(piece, "%sexpect_large_copy\n", large_copy_functions());
        buffer_add_text(piece, "take_archive");
        quote_argument(piece, seal.data);
    }
    buffer_add_text(piece, "\nconclude");
    buffer_free(&seal);
}

char *orders_next(struct put_orders *orders)
{
    struct draft draft = {.staged_modes = table_new(),
                          .backups = table_new(),
                          .places = table_new(),
                          .times = table_new(),
                          .modes = table_new()};
    struct buffer piece = {0};
    size_t number = orders->next;
    size_t count = orders->layout->tree->count;
    if (number == 0)
        buffer_format(&piece, "%s%s", put_order_functions,
                      orders->layout->settings->has_mode ? "has_mode=y\n" : "");
    for (; orders->next < count && size_of(&draft) < LAYOUT_PIECE_SIZE; orders->next++)
        order_entry(orders, &draft);
    add_part(&piece, &draft, number);
    if (orders->next < count)
        buffer_add_text(&piece, "say done");
    else
        add_ending(&piece, orders->layout);
    return buffer_take(&piece);
}
