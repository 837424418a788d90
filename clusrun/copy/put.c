#include "clusrun/copy/put.h"

#include "clusrun/copy/put_orders.h"
#include "clusrun/copy/words.h"
#include "common/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COMPARED_NAMES = 100
};

enum phase {
    PHASE_FINDING,
    PHASE_SURVEYING,
    PHASE_PREPARING,
    PHASE_ANNOUNCING,
    PHASE_RECEIVING
};

struct put {
    struct put_plan *plan;
    struct layout layout;
    enum phase phase;
    char *target_name;
    size_t next;     /* the first entry that this phase has not spoken of */
    size_t first;    /* of the piece that is being answered */
    size_t next_sum; /* checksums come in the order in which they were asked for */
    struct orders orders;
    size_t equal_files;
    uint64_t equal_bytes;
};

static const char surveyor[] =
    "folder() { if [ -d \"$2\" ]; then say \"has $1\"; elif [ -e \"$2\" ] || [ -h \"$2\" ]; then\n"
    "  fail \"$here/${2#./} is in the way of a directory\"; fi; }\n"
    /* A file in the place of a link such as /lib or /dev/stdout would break the node. */
    "symlink() { [ -h \"$1\" ] || files \"$1\"; }\n"
    "files() { for path; do [ ! -e \"$path\" ] || [ -f \"$path\" ] ||\n"
    "  fail \"$here/${path#./} is a directory or a special file, and is left alone\"; done; }\n"
    "sums() { find \"$@\" -prune -type f -exec sha256sum {} + 2>/dev/null |\n"
    "  sed \"s/^/$stage:/\"; }\n"
    "sum_is() { [ -f \"$2\" ] && [ ! -h \"$2\" ] && [ \"$(sha256sum <\"$2\")\" = \"$1  -\" ]; }\n"
    "enter() { cd -P \"$1\" 2>/dev/null || fail \"cannot enter the directory ${1#./}\"\n"
    "  here=${1%/}; here=${here#./}; }\n"
    "has() { for path; do [ -e \"$path\" ] || [ -h \"$path\" ] || return; done; }\n"
    "holds() { count=0; for path in ./* ./.[!.]* ./..?*; do case $path in ./.clusrun-*|./.nfs*) "
    ";;\n"
    "  *) has \"$path\" && count=$((count + 1));; esac; done; [ $count = $1 ]; }\n"
    "dated() { [ \"$(date -r \"$2\" +%s 2>/dev/null)\" = $1 ]; }\n";

struct put *put_new(struct put_plan *plan, const char *stage)
{
    struct put *put = alloc_zeroed(1, sizeof *put);
    *put = (struct put){.plan = plan, .layout = layout_new(&plan->tree, stage)};
    return put;
}

void put_free(struct put *put)
{
    if (!put)
        return;
    layout_clear(&put->layout);
    free(put->target_name);
    free(put);
}

static bool copies_one_directory(const struct put_plan *plan)
{
    return plan->has_one_source && S_ISDIR(plan->tree.entries[0].mode);
}

/*
 * A copy has the source's names in it, and the time of the source's first file. --verify may have
 * added more, so other names count against it only where there is no file to go by.
 */
static void add_likeness(struct buffer *piece, const struct put *put)
{
    const struct tree *tree = &put->plan->tree;
    struct layout inside = {.tree = tree, .new_name = "."};
    size_t index = 1;
    buffer_add_text(piece, "has");
    for (; index < tree->count && tree->entries[index].parent == 0; index++)
        if (index <= MOST_COMPARED_NAMES)
            words_add_final(piece, &inside, index);
    size_t name_count = index - 1;
    for (index = 1; index < tree->count && !S_ISREG(tree->entries[index].mode);)
        index++;
    if (index < tree->count) {
        time_t modified = tree->entries[index].modified.tv_sec;
        buffer_format(piece, " && dated %jd", (intmax_t)(modified < 0 ? 0 : modified));
        words_add_final(piece, &inside, index);
    } else {
        buffer_format(piece, " && holds %zu", name_count);
    }
    buffer_add_text(piece, " && found=copy\n");
}

/* Where the target is no directory, it may still be the name for the only source. */
static void add_fallback(struct buffer *piece, struct put *put, char *path)
{
    size_t length = strlen(path);
    if (!put->plan->has_one_source ||
        (path[length - 1] == '/' && !copies_one_directory(put->plan))) {
        buffer_add_text(piece, "fail \"there is no directory ${target#./}\"\n");
        return;
    }
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    put->target_name = alloc_text(basename(path));
    path[length - strlen(put->target_name)] = '\0';
    buffer_add_text(piece, "set --");
    words_add(piece, path);
    buffer_add_text(piece, "; [ -d \"$1\" ] || fail \"there is no directory ${1#./}\"\n"
                           "enter \"$1\"; found=nothing\n");
}

char *put_first_piece(struct put *put)
{
    struct buffer piece = {0};
    char *path = words_remote_path(put->plan->target);
    buffer_format(&piece, "need tar%s\n%sset --", put->plan->checksum ? " sha256sum find" : "",
                  surveyor);
    words_add(&piece, path);
    buffer_add_text(&piece, "; target=$1\n"
                            "if [ -d \"$target\" ]; then enter \"$target\"; found=directory\n");
    if (copies_one_directory(put->plan))
        add_likeness(&piece, put);
    buffer_add_text(&piece, "else ");
    add_fallback(&piece, put, path);
    buffer_add_text(&piece, "fi; say \"found $found\"");
    free(path);
    return buffer_take(&piece);
}

static bool hear_target(struct put *put, const char *line)
{
    struct put_plan *plan = put->plan;
    if (strcmp(line, "found nothing") == 0 && put->target_name) {
        atomic_store(&plan->may_be_made, true);
        put->layout.new_name = put->target_name;
    } else if (strcmp(line, "found copy") == 0 && copies_one_directory(plan) &&
               atomic_load(&plan->may_be_made)) {
        put->layout.new_name = ".";
    } else if (strcmp(line, "found copy") != 0 && strcmp(line, "found directory") != 0) {
        return false;
    }
    put->phase = PHASE_SURVEYING;
    return true;
}

/* Of an entry in the same piece as its directory, that is not known yet. */
static bool may_be_there(const struct put *put, size_t index)
{
    size_t parent = put->plan->tree.entries[index].parent;
    return layout_is_present(&put->layout, parent) || parent >= put->first;
}

static void ask_about(struct put *put, size_t index, struct buffer *piece, struct buffer *files,
                      struct buffer *sums)
{
    const struct entry *entry = &put->plan->tree.entries[index];
    if (S_ISDIR(entry->mode)) {
        buffer_format(piece, "folder %zu", index);
        words_add_final(piece, &put->layout, index);
        buffer_add_byte(piece, '\n');
        return;
    }
    if (S_ISLNK(entry->mode)) {
        buffer_add_text(piece, "symlink");
        words_add_final(piece, &put->layout, index);
        buffer_add_byte(piece, '\n');
        return;
    }
    size_t start = files->size;
    bool is_shown = words_add_final(files, &put->layout, index);
    if (entry->digest && is_shown)
        buffer_add_text(sums, files->data + start);
    else if (entry->digest)
        buffer_format(piece, "sum_is %s%s && say 'has %zu'\n", entry->digest->text,
                      files->data + start, index);
}

/* The sources are asked about first and alone: often none is there, and that is all to know. */
static char *survey(struct put *put)
{
    const struct tree *tree = &put->plan->tree;
    size_t end = put->next < tree->source_count ? tree->source_count : tree->count;
    struct buffer piece = {0};
    struct buffer files = {0};
    struct buffer sums = {0};
    while (put->next < tree->count &&
           !layout_is_present(&put->layout, tree->entries[put->next].parent))
        put->next++;
    put->first = put->next_sum = put->next;
    for (; put->next < end && piece.size + files.size < WORDS_PIECE_SIZE; put->next++)
        if (may_be_there(put, put->next))
            ask_about(put, put->next, &piece, &files, &sums);
    words_add_command(&piece, "files", &files);
    words_add_command(&piece, "sums", &sums);
    if (!piece.size)
        return NULL;
    buffer_add_text(&piece, "say done");
    return buffer_take(&piece);
}

/* A directory that another node made between two of the questions counts as missing, whole. */
static void note_present(struct put *put, size_t index)
{
    const struct entry *entry = &put->plan->tree.entries[index];
    if (!layout_is_present(&put->layout, entry->parent) || layout_is_present(&put->layout, index) ||
        !(S_ISDIR(entry->mode) || entry->digest))
        return;
    layout_set_present(&put->layout, index);
    put->equal_files += entry->digest != NULL;
    put->equal_bytes += entry->size;
}

static void hear_sum(struct put *put, const char *line)
{
    struct buffer path = {0};
    for (bool found = false; !found && put->next_sum < put->next; put->next_sum++) {
        const struct digest *digest = put->plan->tree.entries[put->next_sum].digest;
        buffer_truncate(&path, 0);
        layout_add_final(&put->layout, put->next_sum, &path);
        found = digest && strcmp(path.data, line + DIGEST_LENGTH + 2) == 0;
        if (found && memcmp(digest->text, line, DIGEST_LENGTH) == 0)
            note_present(put, put->next_sum);
    }
    buffer_free(&path);
}

static void hear_survey(struct put *put, const char *line)
{
    if (strncmp(line, "has ", strlen("has ")) == 0) {
        size_t index = (size_t)strtoumax(line + strlen("has "), NULL, 10);
        if (index >= put->first && index < put->next)
            note_present(put, index);
    } else if (strlen(line) > DIGEST_LENGTH + 2) {
        hear_sum(put, line);
    }
}

static char *next_piece(struct put *put)
{
    if (put->phase == PHASE_SURVEYING) {
        char *piece = survey(put);
        if (piece)
            return piece;
        put->phase = PHASE_PREPARING;
        /* `DIR/.` stands for what is in DIR, and the target keeps its own mode and time. */
        put->orders.spares_target = !put->layout.new_name && put->plan->has_one_source &&
                                    strcmp(put->plan->tree.entries[0].name, ".") == 0;
    }
    char *piece = orders_next(&put->orders, &put->layout);
    if (put->orders.next == put->plan->tree.count)
        put->phase = PHASE_ANNOUNCING;
    return piece;
}

char *put_hear(struct put *put, const char *line)
{
    if (put->phase == PHASE_FINDING)
        return hear_target(put, line) ? next_piece(put) : NULL;
    if (put->phase <= PHASE_PREPARING && strcmp(line, "done") == 0)
        return next_piece(put);
    if (put->phase == PHASE_SURVEYING)
        hear_survey(put, line);
    else if (put->phase == PHASE_ANNOUNCING && strcmp(line, "ready") == 0)
        put->phase = PHASE_RECEIVING;
    return NULL;
}

bool put_awaits_archive(const struct put *put)
{
    return put->phase == PHASE_RECEIVING;
}

const struct layout *put_layout(const struct put *put)
{
    return &put->layout;
}

size_t put_equal_files(const struct put *put)
{
    return put->equal_files;
}

uint64_t put_equal_bytes(const struct put *put)
{
    return put->equal_bytes;
}
