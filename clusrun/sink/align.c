/*
 * Myers's search for the fewest edits, over a window of each text, and given up after MOST_EDITS.
 * Then the first half of the best path is used; or, if that pairs few lines, the search starts
 * again at the nearest lines that the texts share.
 */
#include "clusrun/sink/align.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = 65536, /* lines */
    MOST_EDITS = 200,
    ANCHOR_LINES = 3,
    NOWHERE = -1
};

#define HASH_START 0xcbf29ce484222325U
#define HASH_FACTOR 0x100000001b3U

struct hashed_line {
    uint64_t size;
    uint64_t hash;
};

/* Reads a text from front to back. */
struct cursor {
    uint64_t start; /* of the block in the text */
    size_t size;
    char block[SPOOL_BLOCK];
};

struct window {
    const struct text *text;
    struct hashed_line *lines;
    size_t capacity;
    size_t first; /* of the lines not passed on yet */
    size_t end;
    uint64_t passed;  /* bytes before the first line */
    uint64_t scanned; /* bytes before the end */
    struct cursor scanner;
    struct cursor checker;
};

struct aligner {
    struct window sides[SIDE_COUNT];
    struct alignment to;
    struct error *err;
    bool failed;
    /* By edits, then by how many of them add a line: the old lines that the best path has used. */
    int reach[MOST_EDITS + 1][MOST_EDITS + 1];
};

/* A path of `edits`, of which `added` add a line and the rest remove one. */
struct path {
    int edits;
    int added;
};

/* The bytes from `offset` on. Lowers `size` to the number that the cursor has read. */
static const char *peek(struct aligner *aligner, const struct text *text, struct cursor *cursor,
                        uint64_t offset, uint64_t *size)
{
    if (offset >= cursor->start + cursor->size) {
        cursor->start = offset;
        cursor->size = text->size - offset < SPOOL_BLOCK ? text->size - offset : SPOOL_BLOCK;
        if (!text_copy(text, offset, cursor->block, cursor->size, aligner->err))
            aligner->failed = true;
    }
    uint64_t at_hand = cursor->start + cursor->size - offset;
    *size = *size < at_hand ? *size : at_hand;
    return cursor->block + (offset - cursor->start);
}

static struct hashed_line scan_line(struct aligner *aligner, struct window *window)
{
    struct hashed_line line = {0, HASH_START};
    for (const char *newline = NULL; !newline && window->scanned < window->text->size;) {
        uint64_t size = UINT64_MAX;
        const char *data = peek(aligner, window->text, &window->scanner, window->scanned, &size);
        newline = memchr(data, '\n', size);
        size = newline ? (uint64_t)(newline + 1 - data) : size;
        for (size_t i = 0; i < size; i++)
            line.hash = (line.hash ^ (unsigned char)data[i]) * HASH_FACTOR;
        line.size += size;
        window->scanned += size;
    }
    return line;
}

static int count_of(const struct window *window)
{
    return (int)(window->end - window->first);
}

static bool has_more(const struct window *window)
{
    return window->scanned < window->text->size;
}

static void refill(struct aligner *aligner, struct window *window)
{
    if (count_of(window) > WINDOW / 2 || !has_more(window))
        return;
    if (window->first)
        memmove(window->lines, window->lines + window->first,
                (window->end - window->first) * sizeof *window->lines);
    window->end -= window->first;
    window->first = 0;
    while (window->end < WINDOW && has_more(window))
        APPEND(window->lines, window->end, window->capacity, scan_line(aligner, window));
}

static const struct hashed_line *line_at(const struct aligner *aligner, enum side side, int index)
{
    return &aligner->sides[side].lines[aligner->sides[side].first + (size_t)index];
}

static bool seem_equal(const struct aligner *aligner, int old, int new)
{
    const struct hashed_line *left = line_at(aligner, SIDE_OLD, old);
    const struct hashed_line *right = line_at(aligner, SIDE_NEW, new);
    return left->hash == right->hash && left->size == right->size;
}

static uint64_t take_line(struct window *window)
{
    uint64_t size = window->lines[window->first++].size;
    window->passed += size;
    return size;
}

static void pass_only(struct aligner *aligner, enum side side, int count)
{
    for (; count > 0; count--)
        aligner->to.only(aligner->to.context, side, take_line(&aligner->sides[side]));
}

/* The hash guides the search, but only the bytes may say that two lines are equal. */
static bool first_lines_are_equal(struct aligner *aligner)
{
    struct window *old = &aligner->sides[SIDE_OLD];
    struct window *new = &aligner->sides[SIDE_NEW];
    uint64_t total = line_at(aligner, SIDE_OLD, 0)->size;
    for (uint64_t done = 0, size = 0; done < total; done += size) {
        size = total - done;
        const char *left = peek(aligner, old->text, &old->checker, old->passed + done, &size);
        const char *right = peek(aligner, new->text, &new->checker, new->passed + done, &size);
        if (memcmp(left, right, size) != 0)
            return false;
    }
    return true;
}

static void pass_pairs(struct aligner *aligner, int count)
{
    for (; count > 0; count--) {
        if (first_lines_are_equal(aligner)) {
            take_line(&aligner->sides[SIDE_OLD]);
            aligner->to.same(aligner->to.context, take_line(&aligner->sides[SIDE_NEW]));
        } else {
            pass_only(aligner, SIDE_OLD, 1);
            pass_only(aligner, SIDE_NEW, 1);
        }
    }
}

static int old_used(const struct aligner *aligner, struct path path)
{
    return aligner->reach[path.edits][path.added];
}

static int new_used(const struct aligner *aligner, struct path path)
{
    return old_used(aligner, path) - (path.edits - path.added) + path.added;
}

/* Where `path` stands just after its last edit, in old lines, and whether that edit adds a line. */
static int after_last_edit(const struct aligner *aligner, struct path path, bool *adds)
{
    struct path to_remove = {path.edits - 1, path.added};
    struct path to_add = {path.edits - 1, path.added - 1};
    int by_removing = NOWHERE;
    int by_adding = NOWHERE;
    if (path.added < path.edits && old_used(aligner, to_remove) != NOWHERE &&
        old_used(aligner, to_remove) < count_of(&aligner->sides[SIDE_OLD]))
        by_removing = old_used(aligner, to_remove) + 1;
    if (path.added > 0 && old_used(aligner, to_add) != NOWHERE &&
        new_used(aligner, to_add) < count_of(&aligner->sides[SIDE_NEW]))
        by_adding = old_used(aligner, to_add);
    *adds = by_adding >= by_removing;
    return *adds ? by_adding : by_removing;
}

/* Returns whether the search is over: both texts are used up, or a window is. */
static bool extend(struct aligner *aligner, struct path path)
{
    const struct window *olds = &aligner->sides[SIDE_OLD];
    const struct window *news = &aligner->sides[SIDE_NEW];
    bool adds = false;
    int *old_line = &aligner->reach[path.edits][path.added];
    *old_line = path.edits ? after_last_edit(aligner, path, &adds) : 0;
    if (*old_line == NOWHERE)
        return false;
    int new_line = new_used(aligner, path);
    for (; *old_line < count_of(olds) && new_line < count_of(news) &&
           seem_equal(aligner, *old_line, new_line);
         new_line++)
        ++*old_line;
    bool old_is_spent = *old_line == count_of(olds);
    bool new_is_spent = new_line == count_of(news);
    return (old_is_spent && (new_is_spent || has_more(olds))) || (new_is_spent && has_more(news));
}

/* Returns false when it gave up; `best` is then the path that got furthest. */
static bool search(struct aligner *aligner, struct path *best)
{
    for (int edits = 0; edits <= MOST_EDITS; edits++) {
        for (int added = 0; added <= edits; added++) {
            *best = (struct path){edits, added};
            if (extend(aligner, *best))
                return true;
        }
    }
    int furthest = NOWHERE;
    for (struct path path = {MOST_EDITS, 0}; path.added <= MOST_EDITS; path.added++) {
        int used = old_used(aligner, path) + new_used(aligner, path);
        if (old_used(aligner, path) != NOWHERE && used > furthest) {
            furthest = used;
            *best = path;
        }
    }
    return false;
}

/*
 * How much of an unfinished path to use: up to an edit near its middle that equal lines follow. The
 * later edits were chosen without seeing the rest of the texts, and may be poor.
 */
static int edits_to_trust(const int *pairs)
{
    int edits = MOST_EDITS / 2;
    while (edits > 0 && !pairs[edits])
        edits--;
    while (!pairs[edits])
        edits++;
    return edits;
}

static void pass_path(struct aligner *aligner, struct path path, bool is_finished)
{
    bool adds[MOST_EDITS + 1] = {0};
    int pairs[MOST_EDITS + 1] = {0}; /* that follow each edit */
    int edits = path.edits;
    for (; path.edits > 0; path.edits--) {
        pairs[path.edits] =
            old_used(aligner, path) - after_last_edit(aligner, path, &adds[path.edits]);
        path.added -= adds[path.edits];
    }
    pairs[0] = old_used(aligner, path);
    if (!is_finished)
        edits = edits_to_trust(pairs);
    pass_pairs(aligner, pairs[0]);
    for (int edit = 1; edit <= edits; edit++) {
        pass_only(aligner, adds[edit] ? SIDE_NEW : SIDE_OLD, 1);
        pass_pairs(aligner, pairs[edit]);
    }
}

static uint64_t anchor_hash(const struct aligner *aligner, enum side side, int index)
{
    uint64_t hash = HASH_START;
    for (int i = 0; i < ANCHOR_LINES; i++)
        hash = (hash ^ line_at(aligner, side, index + i)->hash) * HASH_FACTOR;
    return hash;
}

/*
 * Looks within `distance` for some lines in a row that both windows have, and passes what comes
 * before the nearest. A slot keeps only its first anchor, so a few are overlooked.
 */
static bool skip_to_anchor(struct aligner *aligner, int distance)
{
    size_t slot_count = (size_t)distance * 4 + 1;
    int *slots = alloc_zeroed(slot_count, sizeof *slots); /* an old line's index + 1 */
    int olds = count_of(&aligner->sides[SIDE_OLD]) - ANCHOR_LINES + 1;
    int news = count_of(&aligner->sides[SIDE_NEW]) - ANCHOR_LINES + 1;
    for (int old_line = olds < distance ? olds : distance; old_line-- > 0;)
        slots[anchor_hash(aligner, SIDE_OLD, old_line) % slot_count] = old_line + 1;

    int best_old = 2 * distance;
    int best_new = 0;
    for (int new_line = 0; new_line < news && new_line < distance && new_line < best_old + best_new;
         new_line++) {
        uint64_t hash = anchor_hash(aligner, SIDE_NEW, new_line);
        int old_line = slots[hash % slot_count] - 1;
        if (old_line != NOWHERE && old_line + new_line > 0 &&
            old_line + new_line < best_old + best_new &&
            anchor_hash(aligner, SIDE_OLD, old_line) == hash) {
            best_old = old_line;
            best_new = new_line;
        }
    }
    free(slots);
    if (best_old == 2 * distance)
        return false;
    pass_only(aligner, SIDE_OLD, best_old);
    pass_only(aligner, SIDE_NEW, best_new);
    return true;
}

static void skip_unlike_lines(struct aligner *aligner)
{
    for (int distance = WINDOW / 256; distance <= WINDOW; distance *= 4)
        if (skip_to_anchor(aligner, distance))
            return;
    int olds = count_of(&aligner->sides[SIDE_OLD]);
    int news = count_of(&aligner->sides[SIDE_NEW]);
    int ending = 0;
    while (ending < olds && ending < news &&
           seem_equal(aligner, olds - 1 - ending, news - 1 - ending))
        ending++;
    pass_only(aligner, SIDE_OLD, olds - ending);
    pass_only(aligner, SIDE_NEW, news - ending);
    pass_pairs(aligner, ending);
}

static void align_more(struct aligner *aligner)
{
    struct path path;
    if (search(aligner, &path)) {
        pass_path(aligner, path, true);
        return;
    }
    int pairs = old_used(aligner, path) - (path.edits - path.added);
    if (pairs >= MOST_EDITS / 8 || old_used(aligner, (struct path){0}) > 0)
        pass_path(aligner, path, false);
    else
        skip_unlike_lines(aligner);
}

bool align(const struct text *old, const struct text *new, struct alignment to, struct error *err)
{
    struct aligner *aligner = alloc_zeroed(1, sizeof *aligner);
    aligner->sides[SIDE_OLD].text = old;
    aligner->sides[SIDE_NEW].text = new;
    aligner->to = to;
    aligner->err = err;
    while (!aligner->failed && (aligner->sides[SIDE_OLD].passed < old->size ||
                                aligner->sides[SIDE_NEW].passed < new->size)) {
        refill(aligner, &aligner->sides[SIDE_OLD]);
        refill(aligner, &aligner->sides[SIDE_NEW]);
        align_more(aligner);
    }
    bool ok = !aligner->failed;
    free(aligner->sides[SIDE_OLD].lines);
    free(aligner->sides[SIDE_NEW].lines);
    free(aligner);
    return ok;
}
