#include "clusrun/verbs/check/board.h"

#include "clusrun/verbs/check/peers.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/inventory.h"

#include <stdlib.h>
#include <string.h>

struct board {
    const struct suite *suite;
    const struct node *nodes;
    size_t size;              /* the number of nodes */
    size_t width;             /* the number of checks */
    bool *applies;            /* by rank, then check */
    struct finding *findings; /* likewise */
    struct tally *tally;
    struct finding *earlier; /* those of the round before, or NULL */
    struct tally *earlier_tally;
    struct score score;
};

/* `names` has lower-case keys, since host names are the same in any letter case. */
static bool is_among(const struct table *names, const char *name)
{
    char *key = text_lower(alloc_text(name));
    bool found = table_get(names, key, strlen(key)) != NULL;
    free(key);
    return found;
}

/* A group without its @ would match no node, and the check would silently never run. */
static bool check_no_bare_group(const struct selection *selection, const char *text,
                                struct error *err)
{
    struct strlist words = {0};
    bool ok = true;
    strlist_split(&words, text, ", !&^");
    for (size_t i = 0; ok && i < words.count; i++)
        if (inventory_has_group(selection_inventory(selection), words.items[i]) &&
            !selection_knows(selection, words.items[i]))
            ok = error_set(err, "'%s' is a group, not a node; write \"@%s\"", words.items[i],
                           words.items[i]);
    strlist_free(&words);
    return ok;
}

static bool apply_to_set(struct board *board, size_t index, const struct yaml_item *item,
                         struct selection *selection, struct error *err)
{
    struct nodeset *set = check_no_bare_group(selection, item->text, err)
                              ? selection_parse(selection, item->text, err)
                              : NULL;
    if (!set) {
        error_wrap(err, "nodes");
        return yaml_item_blame(item, err);
    }
    struct table *names = table_new();
    for (size_t i = 0; i < nodeset_count(set); i++) {
        char name[NODE_NAME_SIZE];
        nodeset_name(set, i, name);
        *table_slot(names, text_lower(name), strlen(name)) = board;
    }
    /* By its host too, or `-w root@gpu01` would escape the checks for gpu01. */
    for (size_t rank = 0; rank < board->size; rank++)
        if (is_among(names, board->nodes[rank].name) || is_among(names, board->nodes[rank].host))
            board->applies[rank * board->width + index] = true;
    table_free(names, NULL);
    nodeset_free(set);
    return true;
}

static bool apply(struct board *board, size_t index, struct selection *selection, struct error *err)
{
    const struct yaml_item *nodes = suite_check(board->suite, index)->nodes;
    for (size_t rank = 0; !nodes && rank < board->size; rank++)
        board->applies[rank * board->width + index] = true;
    if (nodes && nodes->kind == YAML_TEXT)
        return apply_to_set(board, index, nodes, selection, err);
    for (size_t i = 0; nodes && i < nodes->count; i++)
        if (!apply_to_set(board, index, nodes->items[i], selection, err))
            return false;
    return true;
}

struct board *board_new(const struct suite *suite, struct selection *selection, struct error *err)
{
    struct board *board = alloc_zeroed(1, sizeof *board);
    *board = (struct board){.suite = suite,
                            .nodes = selection_nodes(selection),
                            .size = selection_count(selection),
                            .width = suite_count(suite)};
    size_t cells = board->size * board->width;
    board->applies = alloc_zeroed(cells, sizeof *board->applies);
    board->findings = alloc_zeroed(cells, sizeof *board->findings);
    bool ok = true;
    for (size_t index = 0; ok && index < board->width; index++)
        ok = apply(board, index, selection, err);
    if (ok && !memchr(board->applies, true, cells))
        ok = error_set(err, "nothing to check: each check's 'nodes' leaves out all selected nodes");
    if (ok)
        return board;
    board_free(board);
    return NULL;
}

static void free_round(const struct board *board, struct finding *findings, struct tally *tally)
{
    for (size_t cell = 0; findings && cell < board->size * board->width; cell++)
        finding_clear(&findings[cell]);
    free(findings);
    tally_free(tally);
}

struct tally *board_begin_round(struct board *board)
{
    if (board->tally) {
        free_round(board, board->earlier, board->earlier_tally);
        board->earlier = board->findings;
        board->earlier_tally = board->tally;
        board->findings = alloc_zeroed(board->size * board->width, sizeof *board->findings);
    }
    board->tally = tally_new(board->nodes, board->size);
    return board->tally;
}

void board_free(struct board *board)
{
    if (!board)
        return;
    free_round(board, board->earlier, board->earlier_tally);
    free_round(board, board->findings, board->tally);
    free(board->applies);
    free(board);
}

const struct suite *board_suite(const struct board *board)
{
    return board->suite;
}

size_t board_size(const struct board *board)
{
    return board->size;
}

const char *board_node_name(const struct board *board, size_t rank)
{
    return board->nodes[rank].name;
}

struct finding *board_finding(const struct board *board, size_t rank, size_t index)
{
    size_t cell = rank * board->width + index;
    return board->applies[cell] ? &board->findings[cell] : NULL;
}

static void compare_nodes(const struct board *board)
{
    struct finding **comparable = alloc_zeroed(board->size, sizeof(struct finding *));
    for (size_t index = 0; index < board->width; index++) {
        size_t count = 0;
        for (size_t rank = 0; rank < board->size; rank++) {
            struct finding *finding = board_finding(board, rank, index);
            if (finding && finding->is_comparable)
                comparable[count++] = finding;
        }
        peers_judge(suite_check(board->suite, index), comparable, count);
    }
    free(comparable);
}

static bool differ(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) != 0 : one != other;
}

/* Returns whether any finding has changed. */
static bool mark_changes(const struct board *board)
{
    bool any = false;
    for (size_t cell = 0; board->earlier && cell < board->size * board->width; cell++) {
        const struct finding *old = &board->earlier[cell];
        struct finding *now = &board->findings[cell];
        now->has_changed = now->is_done != old->is_done || !now->problem != !old->problem ||
                           (!(now->has_number && old->has_number) &&
                            (differ(now->value, old->value) || differ(now->digest, old->digest)));
        any |= now->has_changed;
    }
    return any;
}

void board_end_round(struct board *board)
{
    compare_nodes(board);
    struct score score = {.time = clock_wall_ms(), .has_changes = mark_changes(board)};
    for (size_t rank = 0; rank < board->size; rank++) {
        enum grade grade = board_node_grade(board, rank);
        score.nodes[grade]++;
        score.has_changes |= board_state_changed(board, rank);
        score.unreached += board_result(board, rank)->state != STATE_OK;
        score.grade = grade > score.grade ? grade : score.grade;
    }
    board->score = score;
}

struct score board_score(const struct board *board)
{
    return board->score;
}

const struct result *board_result(const struct board *board, size_t rank)
{
    return tally_result(board->tally, rank);
}

const struct tally *board_tally(const struct board *board)
{
    return board->tally;
}

bool board_state_changed(const struct board *board, size_t rank)
{
    return board->earlier_tally &&
           tally_result(board->earlier_tally, rank)->state != board_result(board, rank)->state;
}

enum grade board_node_grade(const struct board *board, size_t rank)
{
    enum grade worst = board_result(board, rank)->state == STATE_OK ? GRADE_OK : GRADE_CRITICAL;
    for (size_t index = 0; index < board->width; index++) {
        const struct finding *finding = board_finding(board, rank, index);
        enum grade grade =
            finding ? finding_grade(finding, suite_check(board->suite, index)) : GRADE_OK;
        worst = grade > worst ? grade : worst;
    }
    return worst == GRADE_UNKNOWN ? GRADE_CRITICAL : worst;
}

enum grade finding_grade(const struct finding *finding, const struct check *check)
{
    if (!finding->is_done)
        return GRADE_UNKNOWN;
    return finding->problem ? check->severity : GRADE_OK;
}
