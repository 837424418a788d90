#include "clusrun/verbs/put/orders.h"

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

/* Whether the directory keeps its own mode and time. */
static bool is_spared(const struct put_orders *orders, size_t index)
{
    return index == NO_PARENT || (index == 0 && orders->spares_target);
}

/* An earlier put may have left the directory read-only. It gets its mode again at the end. */
static bool needs_unlocking(const struct put_orders *orders, size_t directory)
{
    return !is_spared(orders, directory) && layout_has(orders->layout, directory, LAYOUT_STAGE) &&
           !(orders->layout->tree->entries[directory].mode & S_IWUSR);
}

char *orders_next_stages(struct put_orders *orders)
{
    struct layout *layout = orders->layout;
    size_t number = orders->next_staged;
    struct buffer stages = {0};
    struct buffer locked = {0};
    for (; orders->next_staged < layout->tree->count && stages.size < LAYOUT_PIECE_SIZE;
         orders->next_staged++) {
        size_t parent = layout->tree->entries[orders->next_staged].parent;
        if (layout_is_present(layout, orders->next_staged) || !layout_is_present(layout, parent) ||
            layout_has(layout, parent, LAYOUT_STAGE))
            continue;
        layout_set(layout, parent, LAYOUT_STAGE);
        add_stage(&stages, layout, parent);
        if (needs_unlocking(orders, parent))
            layout_add_word(&locked, layout, parent);
    }
    if (!stages.size)
        return NULL;
    struct buffer piece = {0};
    buffer_format(&piece, "discard_%zu() { rm -rf%s; }; stages=\"$stages %zu\"\n", number,
                  stages.data, number);
    layout_add_command(&piece, "2>/dev/null chmod u+w", &locked);
    layout_add_command(&piece, "make_stages", &stages);
    buffer_add_text(&piece, "say done");
    return buffer_take(&piece);
}

void orders_hear_stages(struct put_orders *orders, const char *line)
{
    struct layout *layout = orders->layout;
    const char *rest = NULL;
    if ((rest = text_after(line, "scratch ")) && !layout->scratch) {
        layout->scratch = alloc_text(rest);
    } else if ((rest = text_after(line, "target ")) && !layout->target) {
        layout->target = alloc_text(rest);
    } else if ((rest = text_after(line, "closed ")) && layout->scratch) {
        size_t index = (size_t)strtoumax(rest, NULL, 10);
        layout_set(layout, index < layout->tree->count ? index : NO_PARENT, LAYOUT_CLOSED);
    }
}

static void order_verify(const struct layout *layout, size_t index, struct draft *draft)
{
    struct buffer line = {0};
    buffer_format(&line, "%s  ", layout->tree->entries[index].digest->text);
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

/* Set-ID bits not to copy: a file keeps its owner and group, and must not gain their rights. */
static mode_t withheld_bits(const struct tree_entry *entry, struct found old)
{
    mode_t bits =
        (old.has_third_user ? (mode_t)S_ISUID : 0) | (old.has_third_group ? (mode_t)S_ISGID : 0);
    return S_ISREG(old.mode) && !old.is_planted ? bits & entry->mode & ~(mode_t)old.mode : 0;
}

/* With an ACL the group's bits are its mask, and changing them would change whom it lets in. */
static mode_t final_mode(const struct tree_entry *entry, struct found old)
{
    mode_t kept = old.has_acl ? S_IRWXG : 0;
    return ((entry->mode & ~kept) | (old.mode & kept)) & ~withheld_bits(entry, old) & ALLPERMS;
}

static void add_surprise(struct put_orders *orders, enum surprise kind, const char *path,
                         struct found old)
{
    const struct tree_entry *entry = &orders->layout->tree->entries[orders->next];
    const char *name = path[1] ? path + strlen("./") : path;
    char *text = kind == SURPRISE_PLANTED ? alloc_text(name)
                 : kind == SURPRISE_UNSET ? alloc_format("the set-ID bit of %s", name)
                                          : alloc_format("%s (%o to %o)", name, old.mode & ALLPERMS,
                                                         final_mode(entry, old));
    put_note_add(orders->note, kind, text);
    free(text);
}

/* chmod leaves a directory's set-group-ID bit as it is. */
static bool changes_mode(const struct tree_entry *entry, struct found old)
{
    mode_t kept = S_ISDIR(entry->mode) ? old.mode & S_ISGID : 0;
    return !old.is_known || (final_mode(entry, old) | kept) != (old.mode & ALLPERMS);
}

static void note_new_mode(struct put_orders *orders, const char *path, struct found old)
{
    const struct tree_entry *entry = &orders->layout->tree->entries[orders->next];
    mode_t gained = final_mode(entry, old) & ~(mode_t)old.mode;
    /* A new execute bit gives nothing to those who could read the file, and so run a copy. */
    gained &= ~(mode_t)(S_IRWXU | S_ISVTX | (old.mode & (S_IRGRP | S_IROTH)) >> 2);
    if (old.is_known && (S_ISDIR(entry->mode) ? changes_mode(entry, old) : gained != 0))
        add_surprise(orders, S_ISDIR(entry->mode) ? SURPRISE_DIRECTORY : SURPRISE_OPENED, path,
                     old);
    if (withheld_bits(entry, old))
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
            &command, "replace %s %o %s",
            way_to_replace(old, put_survey_found(orders->survey, entry->parent), is_closed),
            final_mode(entry, old), put_survey_owner(orders->survey, old));
    } else {
        buffer_add_text(&command, "place");
    }
    add_stage(&command, layout, entry->parent);
    if (is_heir)
        layout_add_word(&command, layout, entry->parent);
    char *name = alloc_format("./%s", layout_name(layout, orders->next));
    add_to_group(draft, draft->places, buffer_take(&command), name);
    free(name);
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

/* Sets the mode and time of a directory, or of a file that is equal and so is not sent. */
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
    if (changes_mode(entry, old) || needs_unlocking(orders, index))
        add_to_group(draft, draft->modes,
                     alloc_format("%s chmod %o", setter, final_mode(entry, old)), path);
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
    if ((!is_sent || S_ISDIR(entry->mode)) && !is_spared(orders, index))
        order_attributes(orders, path.data, draft);
    buffer_free(&path);
}

static void add_part(struct buffer *piece, struct draft *draft, size_t number)
{
    size_t time_count = table_count(draft->times);
    layout_add_command(&draft->verify, "verify", &draft->sums);
    buffer_format(piece, "%sverify_%zu() { :\n%s}\n", buffer_text(&draft->checks), number,
                  buffer_text(&draft->verify));
    buffer_format(piece, "place_%zu() { :\n", number);
    add_groups(piece, draft->places);
    buffer_format(piece, "}\ntimes_%zu() { :\n", number);
    add_groups(piece, draft->times);
    buffer_format(piece, "}\nadjust_%zu() { set_times times_%zu %zu\n", number, number, time_count);
    add_groups(piece, draft->modes);
    buffer_format(piece, "}\nparts=\"$parts %zu\"\n", number);
    buffer_free(&draft->checks);
    buffer_free(&draft->verify);
}

static void add_ending(struct buffer *piece, const struct layout *layout)
{
    struct buffer seal = {0};
    if (layout_add_seal(layout, &seal)) {
        buffer_add_text(piece, "take_archive");
        quote_argument(piece, seal.data);
    }
    buffer_add_text(piece, "\nconclude");
    buffer_free(&seal);
}

char *orders_next(struct put_orders *orders)
{
    struct draft draft = {.places = table_new(), .times = table_new(), .modes = table_new()};
    struct buffer piece = {0};
    size_t number = orders->next;
    size_t count = orders->layout->tree->count;
    if (number == 0)
        buffer_add_text(&piece, put_order_functions);
    for (; orders->next < count &&
           draft.size + draft.sums.size + draft.verify.size < LAYOUT_PIECE_SIZE;
         orders->next++)
        order_entry(orders, &draft);
    add_part(&piece, &draft, number);
    if (orders->next < count)
        buffer_add_text(&piece, "say done");
    else
        add_ending(&piece, orders->layout);
    return buffer_take(&piece);
}
