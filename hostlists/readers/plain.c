/* Host lists of our own, which pdsh's and dsh's also are: node sets, then NAME=VALUE words. */
#include "hostlists/readers/reader.h"

#include "common/alloc.h"
#include "common/table.h"
#include "hostlists/text.h"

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
};

static bool looks_like(const struct plain *plain, const char *word, const char *format,
                       const char *otherwise, struct error *err)
{
    /* Without any value, which may be a password. */
    int shown = (int)strcspn(word, "=") + 1;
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
    void **seen = table_slot(plain->later_words, word, strlen(word));
    if (*seen)
        return looks_like(plain, word, "genders", " (or pssh:); else name that node once", err);
    *seen = plain;
    return true;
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
    bool ok = text_words(rest, TEXT_PLAIN, &words, err);
    if (ok && words.count != 1)
        ok = error_set(err, INCLUDE " takes one file; for a comment, put a blank after the '#'");
    ok = ok &&
         reader_include(plain->inventory, &plain->includes, words.items[0], read_line, plain, err);
    strlist_free(&words);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err)
{
    struct plain *plain = context;
    size_t length = strlen(INCLUDE);
    if (strncmp(line, INCLUDE, length) == 0 && strchr(" \t", line[length]))
        return include(plain, line + length, err);

    struct strlist words = {0};
    struct strlist sets = {0};
    struct strlist attributes = {0};
    bool ok = text_words(line, TEXT_PLAIN, &words, err) &&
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

static bool read_list(struct inventory *inventory, const char *path, const char *group,
                      struct error *err)
{
    struct plain plain = {inventory, group, {.path = path}, table_new()};
    bool ok = reader_each_line(inventory, path, read_line, &plain, err);
    table_free(plain.later_words, NULL);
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
    if (!inventory_add(inventory, group, NULL, err))
        return error_wrap(err, "rename %s or move it out of the folder", path);
    return read_list(inventory, path, group, err);
}

/* `all` goes first, as the other files may override its attributes. */
static bool read_folder(struct inventory *inventory, const char *folder, struct error *err)
{
    struct strlist paths = {0};
    bool ok = reader_list_folder(folder, &paths, err);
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
    bool names_group = strncmp(path, "/dev/", strlen("/dev/")) != 0 &&
                       inventory_add(inventory, group, NULL, &ignored);
    bool ok = read_list(inventory, path, names_group ? group : NULL, err);
    free(group);
    return ok;
}

bool read_hostfile(struct inventory *inventory, const char *path, struct error *err)
{
    return read_list(inventory, path, READER_HOSTFILE_GROUP, err);
}
