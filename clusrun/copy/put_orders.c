#include "clusrun/copy/put_orders.h"

#include "clusrun/copy/words.h"
#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/*
 * mv is always given the directory to move into, never the new name: that way it cannot put
 * something inside a directory that another node has just made. It then fails, and `merge` goes in.
 */
static const char helpers[] =
    "parts=; each() { for part in $parts; do \"$1_$part\"; done; }; undo() { each discard; }\n"
    "write() { try \"cannot write in ${here:-/}\" \"$@\"; }\n"
    "merge() {\n"
    "  if [ -d \"$1\" ] && [ ! -h \"$1\" ] && [ -d \"$2/${1##*/}\" ]; then\n"
    "    write find \"$1\" -maxdepth 1 ! -type d \\\n"
    "      -exec /bin/sh -c 'exec mv -f \"$@\" \"$0\"' \"$2/${1##*/}/\" {} +\n"
    "    for path in \"$1\"/*/ \"$1\"/.[!.]*/ \"$1\"/..?*/; do\n"
    "      merge \"${path%/}\" \"$2/${1##*/}\"; done\n"
    "  elif has \"$1\"; then write mv -f \"$1\" \"$2/\"; fi; }\n"
    "place() { from=$1; shift; (cd \"$from\" && exec mv -f \"$@\" ..) 2>/dev/null && return\n"
    "  [ -d \"$from\" ] || fail \"$here/${from#./} was removed during the copy\"\n"
    "  for name; do merge \"$from/${name#./}\" \"${from%/*}\"; done; }\n"
    "damaged() { fail \"the checksum is wrong after the copy: $1\"; }\n"
    "verify() { said=$(printf '%s\\n' \"$@\" | sha256sum -c 2>&1) ||\n"
    "  damaged \"$(printf '%s\\n' \"$said\" | grep -v ': OK$')\"; }\n"
    /* GNU tar reads the variable: larger writes, and no complaint about a clock that is behind. */
    "extract() { said=$(TAR_OPTIONS='-b 256 --warning=no-timestamp' tar -xpof - 2>&1) ||\n"
    "  case $said in *'Wrote only'*) fail \"cannot write in ${here:-/}: no space is left: "
    "$said\";;\n"
    "    *[Cc]hecksum*|*magic*|*'next header'*|*'EOF in'*|*'short read'*|*'not look like'*)\n"
    "      bad_input;;\n"
    "    *) fail \"cannot write in ${here:-/}: $said\";; esac; cat >/dev/null; }\n"
    "take_archive() { receive extract || exit 1; [ -e \"$1\" ] || fail 'the copy was cut short'\n"
    "  read -r sealed <\"$1\"; [ \"$sum\" = \"$sealed\" ] || [ \"$sum\" = \"${sealed#* }\" ] ||\n"
    "    bad_input; }\n"
    "set_all() { try \"cannot set the modes and times in ${here:-/}\" \"$@\"; }\n"
    "export TZ=UTC0\n";

/* What one piece is made of. Words are gathered so that each program is started as seldom as may.
 */
struct draft {
    struct buffer locked; /* directories that a copy leaves without write permission */
    struct buffer new_stages;
    struct buffer sums;
    struct buffer verify;
    struct buffer place;
    size_t placing; /* the directory that the last line of `place` is about */
    struct table *times;
    struct table *modes;
    size_t size;
};

static void add_stage(struct buffer *out, const struct layout *layout, size_t directory)
{
    struct buffer path = {0};
    layout_add_stage(layout, directory, &path);
    words_add(out, path.data);
    buffer_free(&path);
}

static void order_place(struct orders *orders, const struct layout *layout, struct draft *draft)
{
    size_t parent = layout->tree->entries[orders->next].parent;
    if (!orders->has_stage || orders->last_staged != parent) {
        add_stage(&draft->new_stages, layout, parent);
        if (parent != NO_PARENT && !(layout->tree->entries[parent].mode & S_IWUSR) &&
            !(parent == 0 && orders->spares_target))
            words_add_final(&draft->locked, layout, parent);
    }
    orders->has_stage = true;
    orders->last_staged = parent;
    if (!draft->place.size || draft->placing != parent) {
        buffer_add_text(&draft->place, "\nplace");
        add_stage(&draft->place, layout, parent);
    }
    draft->placing = parent;
    char *name = alloc_format("./%s", layout_name(layout, orders->next));
    words_add(&draft->place, name);
    free(name);
}

static void order_verify(const struct layout *layout, size_t index, struct draft *draft)
{
    struct buffer line = {0};
    buffer_format(&line, "%s  ", layout->tree->entries[index].digest->text);
    layout_add_staged(layout, index, &line);
    if (digest_shows_name(line.data)) {
        words_add(&draft->sums, line.data);
    } else {
        buffer_format(&draft->verify, "set -- %.*s", DIGEST_LENGTH, line.data);
        words_add(&draft->verify, line.data + DIGEST_LENGTH + 2);
        buffer_add_text(&draft->verify, "; sum_is \"$@\" || damaged \"$2\"\n");
    }
    buffer_free(&line);
}

/* Takes over `command`. */
static void add_to_group(struct table *groups, char *command, const char *word)
{
    void **words = table_slot(groups, command, strlen(command));
    if (!*words)
        *words = alloc_zeroed(1, sizeof(struct buffer));
    buffer_add_text(*words, word);
    free(command);
}

static void order_attributes(const struct layout *layout, size_t index, struct draft *draft)
{
    const struct entry *entry = &layout->tree->entries[index];
    struct buffer word = {0};
    words_add_final(&word, layout, index);
    char stamp[32] = "197001010000.00";
    struct tm time;
    if (gmtime_r(&entry->modified.tv_sec, &time))
        (void)strftime(stamp, sizeof stamp, "%Y%m%d%H%M.%S", &time);
    add_to_group(draft->times, alloc_format("set_all touch -c -m -t %s", stamp), word.data);
    add_to_group(draft->modes, alloc_format("set_all chmod %o", entry->mode & ALLPERMS), word.data);
    draft->size += word.size;
    buffer_free(&word);
}

static void add_groups(struct buffer *out, struct table *groups)
{
    for (size_t i = 0; i < table_count(groups); i++)
        words_add_command(out, table_key_at(groups, i), table_value_at(groups, i));
    table_free(groups, free);
}

static void order_entry(struct orders *orders, const struct layout *layout, struct draft *draft)
{
    size_t index = orders->next;
    const struct entry *entry = &layout->tree->entries[index];
    bool is_sent = !layout_is_present(layout, index);
    if (is_sent && layout_is_present(layout, entry->parent))
        order_place(orders, layout, draft);
    if (is_sent && entry->digest)
        order_verify(layout, index, draft);
    if ((!is_sent || S_ISDIR(entry->mode)) && !(index == 0 && orders->spares_target))
        order_attributes(layout, index, draft);
}

static void add_part(struct buffer *piece, struct draft *draft, size_t number)
{
    words_add_command(&draft->verify, "verify", &draft->sums);
    buffer_format(piece, "verify_%zu() { :\n%s}\n", number, buffer_text(&draft->verify));
    buffer_format(piece, "place_%zu() { :%s\n}\n", number, buffer_text(&draft->place));
    buffer_format(piece, "discard_%zu() { %s%s; }\n", number,
                  draft->new_stages.size ? "rm -rf" : ":", buffer_text(&draft->new_stages));
    buffer_format(piece, "adjust_%zu() { :\n", number);
    add_groups(piece, draft->times);
    add_groups(piece, draft->modes);
    buffer_format(piece, "}\nparts=\"$parts %zu\"\n", number);
    words_add_command(piece, "write chmod u+w", &draft->locked);
    words_add_command(piece, "write mkdir", &draft->new_stages);
    buffer_free(&draft->verify);
    buffer_free(&draft->place);
}

static void add_ending(struct buffer *piece, const struct layout *layout)
{
    struct buffer seal = {0};
    if (layout_add_seal(layout, &seal)) {
        buffer_add_text(piece, "take_archive");
        words_add(piece, seal.data);
    }
    buffer_add_text(piece, "\neach verify; each place; each discard; undo() { :; }\n"
                           "each adjust; finish");
    buffer_free(&seal);
}

char *orders_next(struct orders *orders, const struct layout *layout)
{
    struct draft draft = {.times = table_new(), .modes = table_new()};
    struct buffer piece = {0};
    size_t number = orders->next;
    if (number == 0)
        buffer_add_text(&piece, helpers);
    for (; orders->next < layout->tree->count &&
           draft.size + draft.place.size + draft.sums.size + draft.verify.size < WORDS_PIECE_SIZE;
         orders->next++)
        order_entry(orders, layout, &draft);
    add_part(&piece, &draft, number);
    if (orders->next < layout->tree->count)
        buffer_add_text(&piece, "say done");
    else
        add_ending(&piece, layout);
    return buffer_take(&piece);
}
