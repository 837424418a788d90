/* Host lists of our own, which pdsh's and dsh's also are: node sets, then NAME=VALUE words. */
#include "hostlists/readers/reader.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/nonsense.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define INCLUDE "#include"

enum {
    MOST_LIKELY_SLOTS = 512
};

struct plain {
    struct inventory *inventory;
    const char *group;
    struct includes includes;
    struct table *later_words; /* without digits, and not first on their line */
    bool is_in_folder;         /* where a bad line fails only what needs it */
    bool is_printed;           /* by a command */
    bool is_script;
    bool has_fault;
};

static bool looks_like(const struct plain *plain, const char *word, const char *format,
                       const char *otherwise, struct error *err)
{
    /* Without any value, which may be a password. */
    int shown = (int)strcspn(word, "=") + 1;
    if (plain->is_printed)
        return error_set(err, "'%.*s' does not belong in a plain host list%s", shown, word,
                         otherwise);
    return error_set(err,
                     "'%.*s' does not belong in a plain host list; if this file is in %s format, "
                     "say %s:%s%s",
                     shown, word, format, format, plain->includes.path, otherwise);
}

static bool check_attribute(const struct plain *plain, const char *word, struct error *err)
{
    size_t length = strcspn(word, "=");
    const char *comma = strchr(word, ',');
    if (strncasecmp(word, "ansible_", strlen("ansible_")) == 0)
        return looks_like(plain, word, "ansible", "", err);
    if (strncasecmp(word, "np=", 3) == 0)
        return looks_like(plain, word, "torque", "", err);
    if (comma && (comma < word + length || strchr(comma, '=')))
        return looks_like(plain, word, "genders", "; else part attributes with blanks", err);
    if (!length)
        return looks_like(plain, word, "pbsnodes", "; else write NAME=VALUE without blanks", err);
    return true;
}

static bool is_likely_slots(const char *word)
{
    const char *colon = strchr(word, ':');
    if (!colon || !text_is_digits(colon + 1) || strchr(word, '@'))
        return false;
    unsigned long number = strtoul(colon + 1, NULL, 10);
    return number <= MOST_LIKELY_SLOTS && number % 100 != 22 && number != 443;
}

static bool check_set(struct plain *plain, const char *word, bool is_first, struct error *err)
{
    if (is_likely_slots(word))
        return looks_like(plain, word, "mpi", "; for such a port, write port=N", err);
    if (!is_first && text_is_digits(word))
        return looks_like(plain, word, "mpi", "", err);
    if (text_ends_with(word, ":") && !text_ends_with(word, "::"))
        return looks_like(plain, word, "clustershell", " (or ansible:)", err);
    if (*word == '[' && text_ends_with(word, "]") && !strpbrk(word, "0123456789"))
        return looks_like(plain, word, "ansible", "", err);
    if (text_ends_with(word, ":ts"))
        return looks_like(plain, word, "torque", "", err);
    if (is_first || strpbrk(word, "0123456789@*?"))
        return true;
    /* The same word after several hosts is a user or a property, and must not be run on. */
    return table_add(plain->later_words, word, strlen(word)) ||
           looks_like(plain, word, "genders", " (or pssh:); else name that node once", err);
}

static bool sort_words(struct plain *plain, const struct strlist *words, struct strlist *sets,
                       struct strlist *attributes, struct error *err)
{
    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        if (strchr(word, '=')) {
            if (!check_attribute(plain, word, err))
                return false;
            if (!sets->count)
                return looks_like(plain, word, "slurm", "; else put the nodes before it", err);
            strlist_add(attributes, word);
        } else if (attributes->count) {
            return looks_like(plain, word, "torque",
                              "; else put nodes first, and quote a value with blanks", err);
        } else {
            /* Lists are often typed as "n1, n2," or broken after a comma. */
            word += strspn(word, ",");
            for (size_t end = strlen(word); end && word[end - 1] == ','; end--)
                word[end - 1] = '\0';
            if (*word && !check_set(plain, word, !sets->count, err))
                return false;
            if (*word)
                strlist_add(sets, word);
        }
    }
    return true;
}

/* One entry shares its attributes among its nodes. An operator must stay within its own word. */
static void join_simple_sets(struct strlist *sets)
{
    char *joined = strlist_join(sets, " ");
    if (sets->count < 2 || strpbrk(joined, "!&^")) {
        free(joined);
        return;
    }
    strlist_free(sets);
    strlist_adopt(sets, joined);
}

static bool read_line(void *context, char *line, struct error *err);

static bool include(struct plain *plain, const char *rest, struct error *err)
{
    struct strlist words = {0};
    bool ok = reader_split_words(rest, DIALECT_PLAIN, &words, err);
    if (ok && words.count != 1)
        ok = error_set(err, INCLUDE " takes one file; for a comment, put a blank after the '#'");
    ok = ok &&
         reader_include(plain->inventory, &plain->includes, words.items[0], read_line, plain, err);
    strlist_free(&words);
    return ok;
}

static bool read_entries(struct plain *plain, const char *line, struct error *err)
{
    struct strlist words = {0};
    struct strlist sets = {0};
    struct strlist attributes = {0};
    bool ok = reader_split_words(line, DIALECT_PLAIN, &words, err) &&
              sort_words(plain, &words, &sets, &attributes, err);
    join_simple_sets(&sets);
    for (size_t i = 0; ok && i < sets.count; i++) {
        struct inventory_entry entry = {plain->group, sets.items[i], NULL, &attributes};
        ok = inventory_add_entry(plain->inventory, &entry, err);
    }
    strlist_free(&words);
    strlist_free(&sets);
    strlist_free(&attributes);
    return ok;
}

/* The nodes before the first NAME=VALUE, to free; NULL unless they are spelled out properly. */
static struct nodeset *nodes_of_bad_line(const char *line)
{
    size_t length = strcspn(line, "=");
    while (length && !strchr(" \t", line[length - 1]))
        length--;
    char *text = alloc_bytes(line, length);
    struct error unclear;
    struct nodeset *nodes = *text_trim(text) ? nodeset_parse(text, NULL, &unclear) : NULL;
    free(text);
    return nodes;
}

static enum fault_reach reach_of_attributes(const char *line)
{
    static const char *const signs[] = {"addr", "user", "port=", "ansible_"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(line, signs[i]))
            return REACH_CONNECTIONS;
    return REACH_ATTRIBUTES;
}

/* The line's group is lost, and the attributes of its nodes if it has any. */
static bool note_bad_line(struct plain *plain, const char *line, bool is_include, struct error *err)
{
    bool has_attributes = !is_include && line[strcspn(line, "=#")] == '=';
    bool has_mistyped = !is_include && line[strcspn(line, ":#")] == ':'; /* n3 state:offline */
    if (plain->has_fault && !has_attributes && !has_mistyped && !is_include)
        return true;
    struct nodeset *nodes = has_attributes ? nodes_of_bad_line(line) : NULL;
    enum fault_reach reach = is_include ? REACH_UNKNOWN : REACH_NAMED;
    if ((has_attributes || has_mistyped) && !nodes)
        reach = reach_of_attributes(line);
    const char *fault = inventory_add_fault(plain->inventory, reach, err);
    inventory_spoil_group(plain->inventory, plain->group, fault);
    plain->has_fault = true;
    bool ok = fault && (!nodes || inventory_doubt_nodes(plain->inventory, nodes, fault, err));
    nodeset_free(nodes);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err)
{
    struct plain *plain = context;
    unsigned number = inventory_line(plain->inventory);
    size_t length = strlen(INCLUDE);
    bool is_include = strncmp(line, INCLUDE, length) == 0 && strchr(" \t", line[length]);
    plain->is_script |= number == 1 && text_starts_with(line, "#!");
    if (is_include ? include(plain, line + length, err) : read_entries(plain, line, err))
        return true;
    if (!plain->is_in_folder || plain->is_script)
        return false;
    struct error placed = *err;
    error_wrap(&placed, "%s:%u", plain->includes.path, number);
    return note_bad_line(plain, line, is_include, &placed) && error_dismiss(err);
}

static bool read_list(struct plain *plain, const char *path, struct error *err)
{
    plain->includes.path = path;
    plain->later_words = table_new();
    bool ok = reader_each_line(plain->inventory, path, read_line, plain, err);
    table_free(plain->later_words, NULL);
    return ok;
}

static char *group_of(const char *path)
{
    const char *name = basename(path);
    return alloc_bytes(name, strlen(name) - (text_ends_with(name, ".txt") ? strlen(".txt") : 0));
}

static bool read_group_file(struct inventory *inventory, const char *path, const char *group,
                            struct error *err)
{
    inventory_next_part(inventory);
    struct plain plain = {.inventory = inventory, .group = group, .is_in_folder = true};
    if (!inventory_add(inventory, group, NULL, err)) {
        error_wrap(err, "rename %s or move it out of the folder", path);
        if (!inventory_add_fault(inventory, REACH_NAMED, err))
            return false;
        plain.group = NULL;
    }
    if (read_list(&plain, path, err))
        return true;
    if (plain.is_script)
        error_set(err, "%s is a script, not a host list; move it out of the folder", path);
    /* `all` is where a site gives every node its address. */
    enum fault_reach reach = strcasecmp(group, "all") == 0 ? REACH_CONNECTIONS : REACH_UNKNOWN;
    const char *fault = inventory_add_fault(inventory, plain.is_script ? REACH_NAMED : reach, err);
    inventory_spoil_group(inventory, plain.group, fault);
    return fault != NULL;
}

/* `all` goes first, as the other files may override its attributes. */
static bool read_folder(struct inventory *inventory, const char *folder, struct error *err)
{
    struct strlist paths = {0};
    bool ok = reader_list_folder(folder, false, &paths, err);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; ok && i < paths.count; i++) {
            char *group = group_of(paths.items[i]);
            if ((strcasecmp(group, "all") == 0) == (round == 0))
                ok = read_group_file(inventory, paths.items[i], group, err);
            free(group);
        }
        inventory_next_layer(inventory);
    }
    strlist_free(&paths);
    return ok;
}

bool read_plain(struct inventory *inventory, const char *path, struct error *err)
{
    if (reader_is_folder(path))
        return read_folder(inventory, path, err);
    char *group = group_of(path);
    struct error ignored;
    bool names_group =
        !text_starts_with(path, "/dev/") && inventory_add(inventory, group, NULL, &ignored);
    bool ok = read_list(
        &(struct plain){.inventory = inventory, .group = names_group ? group : NULL}, path, err);
    free(group);
    return ok;
}

static bool read_printed_line(void *plain, char *line, struct error *err)
{
    return nonsense_check(line, NONSENSE_HOST_LIST, err) && read_line(plain, line, err);
}

bool read_printed_list(struct inventory *inventory, struct lines *lines, struct error *err)
{
    struct plain plain = {.inventory = inventory,
                          .group = inventory_is_hostfile(inventory) ? READER_HOSTFILE_GROUP : NULL,
                          .includes.path = "",
                          .later_words = table_new(),
                          .is_printed = true};
    bool ok = reader_each_of(inventory, lines, read_printed_line, &plain, err);
    table_free(plain.later_words, NULL);
    return ok;
}

bool read_hostfile(struct inventory *inventory, const char *path, struct error *err)
{
    return read_list(&(struct plain){.inventory = inventory, .group = READER_HOSTFILE_GROUP}, path,
                     err);
}
