/*
 * The node's answers, of which NAME is a path, or an entry's index where that would be garbled:
 *   has INDEX       a directory that exists, or a file or link that is equal
 *   owner UID:GID   from --owner; either may be empty
 *   user UID GID... who makes the copy
 *   acl INODE       of a file or directory that has an ACL
 *   is MODE LINKS UID GID SECONDS DEVICE INODE NAME    with LINKS 0 where they cannot be told
 *   sum CHECKSUM  NAME
 */
#include "clusrun/verbs/put/survey.h"

#include "clusrun/verbs/put/contents.h"
#include "common/alloc.h"
#include "common/quote.h"
#include "common/table.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum stat_fact {
    FACT_MODE,
    FACT_LINKS,
    FACT_USER,
    FACT_GROUP,
    FACT_TIME,
    FACT_DEVICE,
    FACT_INODE,
    FACT_COUNT
};

struct put_survey {
    struct layout *layout;
    size_t first;        /* entry of the piece that is being answered */
    size_t next;         /* the first that no piece has asked about */
    struct table *names; /* of that piece: each one's place in `found` */
    struct table *acls;  /* of that piece: a set of inodes */

    struct found *found;  /* by entry, and last for the target directory */
    struct table *owners; /* a set; each value is the place in `found` of the first with it */
    struct table *linked; /* by device and inode: the place in `found` of the first name */
    struct strlist user;  /* its id, and then its groups' */
    uintmax_t new_user;   /* from --owner; each is UINTMAX_MAX where that names none */
    uintmax_t new_group;
};

/* The parts of one piece. */
struct questions {
    struct buffer first;
    struct buffer files;
    struct buffer looks;
    struct buffer sums;
    struct buffer last; /* about one entry each */
};

struct put_survey *put_survey_new(struct layout *layout)
{
    struct put_survey *survey = alloc_zeroed(1, sizeof *survey);
    *survey =
        (struct put_survey){.layout = layout,
                            .found = alloc_zeroed(layout->tree->count + 1, sizeof *survey->found),
                            .owners = table_new(),
                            .linked = table_new(),
                            .new_user = UINTMAX_MAX,
                            .new_group = UINTMAX_MAX};
    return survey;
}

void put_survey_free(struct put_survey *survey)
{
    table_free(survey->names, NULL);
    table_free(survey->acls, NULL);
    table_free(survey->owners, NULL);
    table_free(survey->linked, NULL);
    strlist_free(&survey->user);
    free(survey->found);
    free(survey);
}

static struct found *found_at(const struct put_survey *survey, size_t index)
{
    return &survey->found[index == NO_PARENT ? survey->layout->tree->count : index];
}

static void add_name(struct put_survey *survey, const char *name, size_t index)
{
    *table_slot(survey->names, name, strlen(name)) = found_at(survey, index);
}

/* A dot is added to a directory's path, so that a link to one is followed. */
static void ask_for_facts(struct put_survey *survey, size_t index, struct questions *questions)
{
    const struct tree_entry *entry = &survey->layout->tree->entries[index];
    struct buffer path = {0};
    layout_add_final(survey->layout, index, &path);
    buffer_add_text(&path, S_ISDIR(entry->mode) ? "/." : "");
    if (digest_shows_name(path.data)) {
        add_name(survey, path.data, index);
        quote_argument(&questions->looks, path.data);
        if (entry->digest)
            quote_argument(&questions->sums, path.data);
    } else {
        char *label = alloc_format("%zu", index);
        add_name(survey, label, index);
        buffer_format(&questions->last, "look_odd %s", label);
        quote_argument(&questions->last, path.data);
        struct digest digest =
            entry->digest ? entry_digest(entry, survey->layout->node) : (struct digest){0};
        buffer_format(&questions->last, " %s\n", digest.text);
        free(label);
    }
    buffer_free(&path);
}

static void ask_about(struct put_survey *survey, size_t index, struct questions *questions)
{
    const struct tree_entry *entry = &survey->layout->tree->entries[index];
    mode_t mode = entry->mode;
    if (S_ISREG(mode)) {
        layout_add_word(&questions->files, survey->layout, index);
    } else {
        buffer_format(&questions->first, "%s %zu", S_ISDIR(mode) ? "folder" : "symlink", index);
        layout_add_word(&questions->first, survey->layout, index);
        if (entry->link && survey->layout->settings->compares)
            quote_argument(&questions->first, entry->link);
        if (S_ISDIR(mode) && survey->layout->settings->only_shows) {
            buffer_add_text(&questions->first, "; can_look_in");
            layout_add_word(&questions->first, survey->layout, index);
        }
        buffer_add_byte(&questions->first, '\n');
    }
    if (!S_ISLNK(mode) || survey->layout->settings->owner)
        ask_for_facts(survey, index, questions);
}

/* Whether its directory exists, or is asked about in this same piece. */
static bool may_be_there(const struct put_survey *survey, size_t index)
{
    size_t parent = survey->layout->tree->entries[index].parent;
    return layout_is_present(survey->layout, parent) || parent >= survey->first;
}

/*
 * The sources are asked about first, alone: often none is there, and no more need be asked. A put
 * that compares expects them to be there, and saves that round trip. So does a small one.
 */
char *put_survey_next(struct put_survey *survey)
{
    const struct tree *tree = survey->layout->tree;
    bool asks_sources = survey->next < tree->source_count && !survey->layout->settings->compares &&
                        tree->count > SURVEY_SMALL_TREE;
    size_t end = asks_sources ? tree->source_count : tree->count;
    while (survey->next < tree->count &&
           !layout_is_present(survey->layout, tree->entries[survey->next].parent))
        survey->next++;
    if (survey->next == tree->count)
        return NULL;
    table_free(survey->names, NULL);
    table_free(survey->acls, NULL);
    survey->names = table_new();
    survey->acls = table_new();
    survey->first = survey->next;

    struct questions questions = {0};
    struct buffer *piece = &questions.first;
    buffer_add_text(piece, "any=\n");
    if (survey->first < tree->source_count) {
        add_name(survey, "./.", NO_PARENT);
        quote_argument(&questions.looks, "./.");
    }
    for (; survey->next < end && piece->size + questions.files.size < LAYOUT_PIECE_SIZE;
         survey->next++)
        if (may_be_there(survey, survey->next))
            ask_about(survey, survey->next, &questions);
    layout_add_command(piece, "files", &questions.files);
    layout_add_command(piece, "sums", &questions.sums); /* in the background */
    layout_add_command(piece, "look %n", &questions.looks);
    buffer_format(piece, "%swait\n", buffer_text(&questions.last));
    buffer_free(&questions.last);
    return buffer_take(piece);
}

/* Ignores what is inside a directory that was found missing, and that another node made since. */
static void note_present(struct put_survey *survey, size_t index)
{
    struct layout *layout = survey->layout;
    const struct tree_entry *entry = &layout->tree->entries[index];
    if (!layout_is_present(layout, entry->parent) || layout_is_present(layout, index) ||
        !(S_ISDIR(entry->mode) || layout->settings->compares) || survey->found[index].is_planted)
        return;
    layout_set(layout, index, LAYOUT_PRESENT);
    layout->equal_files += entry->digest != NULL;
    layout->equal_bytes += entry->size;
}

static void hear_sum(struct put_survey *survey, const char *line)
{
    if (strlen(line) <= DIGEST_LENGTH + 2)
        return;
    const char *name = line + DIGEST_LENGTH + 2;
    const struct found *found = table_get(survey->names, name, strlen(name));
    size_t index = found ? (size_t)(found - survey->found) : NO_PARENT;
    if (index >= survey->layout->tree->count)
        return;
    const struct tree_entry *entry = &survey->layout->tree->entries[index];
    if (!entry->digest)
        return;
    struct digest digest = entry_digest(entry, survey->layout->node);
    if (memcmp(digest.text, line, DIGEST_LENGTH) == 0)
        note_present(survey, index);
}

static uintmax_t user_number(const struct put_survey *survey, size_t place)
{
    return place < survey->user.count ? strtoumax(survey->user.items[place], NULL, 10)
                                      : UINTMAX_MAX;
}

static bool can_give_owner(const struct put_survey *survey, const uintmax_t *facts)
{
    bool is_in_group = false;
    for (size_t i = 1; i < survey->user.count; i++)
        is_in_group |= user_number(survey, i) == facts[FACT_GROUP];
    return user_number(survey, 0) == 0 ||
           (user_number(survey, 0) == facts[FACT_USER] && is_in_group);
}

/* Returns false when there are more owners than a `found` can number. */
static bool note_owner(struct put_survey *survey, struct found *found, const uintmax_t *facts)
{
    char *owner = alloc_format("%ju:%ju", facts[FACT_USER], facts[FACT_GROUP]);
    const struct found *earlier = table_get(survey->owners, owner, strlen(owner));
    bool has_number = earlier || table_count(survey->owners) < UINT16_MAX;
    found->owner = earlier      ? earlier->owner
                   : has_number ? (uint16_t)table_count(survey->owners)
                                : 0;
    if (!earlier && has_number)
        *table_slot(survey->owners, owner, strlen(owner)) = found;
    free(owner);
    return has_number;
}

static void note_links(struct put_survey *survey, struct found *found, const uintmax_t *facts)
{
    void **first = table_slot(survey->linked, &facts[FACT_DEVICE], 2 * sizeof *facts);
    found->has_links = true;
    if (*first)
        found->is_met_twice = ((struct found *)*first)->is_met_twice = true;
    else
        *first = found;
}

/* Whether root replaces another user's file in a directory where anyone could have made it. */
static bool is_planted(const struct put_survey *survey, size_t directory, uintmax_t user)
{
    struct found parent = *found_at(survey, directory);
    return user_number(survey, 0) == 0 && user != 0 && user != survey->new_user &&
           parent.mode & S_ISVTX && parent.mode & S_IWOTH &&
           strtoumax(put_survey_owner(survey, parent), NULL, 10) != user;
}

/* Such a file is sent even if its checksum has shown it equal, as its owner could change it. */
static void note_planted(struct put_survey *survey, size_t index)
{
    survey->found[index].is_planted = true;
    if (!layout_is_present(survey->layout, index))
        return;
    layout_unset(survey->layout, index, LAYOUT_PRESENT);
    survey->layout->equal_files--;
    survey->layout->equal_bytes -= survey->layout->tree->entries[index].size;
}

static bool differs(uintmax_t wanted, uintmax_t found)
{
    return wanted != UINTMAX_MAX && wanted != found;
}

static void note_rights(const struct put_survey *survey, struct found *found,
                        const uintmax_t *facts)
{
    uintmax_t user = user_number(survey, 0);
    found->has_third_user =
        facts[FACT_USER] && facts[FACT_USER] != user && survey->new_user == UINTMAX_MAX;
    found->has_third_group = facts[FACT_GROUP] && facts[FACT_GROUP] != user_number(survey, 1) &&
                             survey->new_group == UINTMAX_MAX;
    found->is_foreign = !can_give_owner(survey, facts);
    found->is_others = user != 0 && user != UINTMAX_MAX && facts[FACT_USER] != user;
    found->has_wrong_owner = differs(survey->new_user, facts[FACT_USER]) ||
                             differs(survey->new_group, facts[FACT_GROUP]);
}

static void hear_facts(struct put_survey *survey, const char *line)
{
    uintmax_t facts[FACT_COUNT];
    for (enum stat_fact fact = 0; fact < FACT_COUNT; fact++) {
        char *end = NULL;
        facts[fact] = strtoumax(line, &end, fact == FACT_MODE ? 16 : 10);
        if (*end != ' ')
            return;
        line = end + 1;
    }
    const struct tree *tree = survey->layout->tree;
    struct found *found = table_get(survey->names, line, strlen(line));
    size_t index = found ? (size_t)(found - survey->found) : NO_PARENT;
    const struct tree_entry *entry = index < tree->count ? &tree->entries[index] : NULL;
    if (!found || found->mode ||
        (facts[FACT_MODE] & S_IFMT) != (entry ? entry->mode & S_IFMT : S_IFDIR) ||
        (entry && !layout_is_present(survey->layout, entry->parent)))
        return;

    found->mode = (uint16_t)facts[FACT_MODE];
    found->is_known = note_owner(survey, found, facts) && facts[FACT_LINKS];
    found->has_acl = table_get(survey->acls, &facts[FACT_INODE], sizeof *facts) != NULL;
    if (!found->is_known || !entry)
        return;
    found->has_same_time = facts[FACT_TIME] == (uintmax_t)entry->modified.tv_sec;
    note_rights(survey, found, facts);
    if (S_ISREG(entry->mode) && is_planted(survey, entry->parent, facts[FACT_USER]))
        note_planted(survey, index);
    if (S_ISREG(entry->mode) && facts[FACT_LINKS] > 1)
        note_links(survey, found, facts);
}

static uintmax_t id_at(const char *text)
{
    return isdigit((unsigned char)*text) ? strtoumax(text, NULL, 10) : UINTMAX_MAX;
}

void put_survey_hear(struct put_survey *survey, const char *line)
{
    const char *rest = NULL;
    if (!survey->names) {
        if ((rest = text_after(line, "owner ")) && strchr(rest, ':')) {
            survey->new_user = id_at(rest);
            survey->new_group = id_at(strchr(rest, ':') + 1);
        }
    } else if ((rest = text_after(line, "is "))) {
        hear_facts(survey, rest);
    } else if ((rest = text_after(line, "sum "))) {
        hear_sum(survey, rest);
    } else if ((rest = text_after(line, "has "))) {
        size_t index = (size_t)strtoumax(rest, NULL, 10);
        if (index >= survey->first && index < survey->next)
            note_present(survey, index);
    } else if ((rest = text_after(line, "acl "))) {
        uintmax_t inode = strtoumax(rest, NULL, 10);
        *table_slot(survey->acls, &inode, sizeof inode) = survey;
    } else if ((rest = text_after(line, "user ")) && !survey->user.count) {
        strlist_split(&survey->user, rest, " ");
    }
}

struct found put_survey_found(const struct put_survey *survey, size_t index)
{
    return *found_at(survey, index);
}

const char *put_survey_owner(const struct put_survey *survey, struct found found)
{
    return found.is_known ? table_key_at(survey->owners, found.owner) : "-";
}
