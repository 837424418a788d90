/* `cn01 slots=8`, `cn02:4`, `cn03 4`, or a name a slot: Open MPI, MPICH, MS-MPI and PBS. */
#include "common/text.h"
#include "hostlists/readers/reader.h"
#include "hostlists/readers/slots.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct mpi {
    struct inventory *inventory;
    struct table *slots;
};

struct mpi_entry {
    char *host;
    const char *count;
    const char *most;
    const char *user;
    const char *port;
};

static bool take_count(struct mpi_entry *entry, const char *count, struct error *err)
{
    if (entry->count)
        return error_set(err, "the slots of %s are given twice; keep one", entry->host);
    entry->count = count;
    return true;
}

static bool take_word(struct mpi_entry *entry, char *word, struct error *err)
{
    static const char *const counts[] = {"slots", "count", "cpu", NULL};
    static const char *const maxima[] = {"max_slots", "max-slots", "slots_max", "slots-max", NULL};
    static const char *const users[] = {"user", "username", "user-name", "user_name", NULL};
    static const char *const of_launchers[] = {"ifhn",    "binding", "uid", "boards",
                                               "sockets", "cores",   NULL};
    const char *value = text_cut(word, '=');
    if (!value && text_is_digits(word))
        return take_count(entry, word, err);
    if (value && text_is_one_of(word, counts))
        return take_count(entry, value, err);
    if (value && text_is_one_of(word, maxima))
        entry->most = value;
    else if (value && text_is_one_of(word, users))
        entry->user = value;
    else if (value && strcasecmp(word, "port") == 0)
        entry->port = value;
    else if (!value || !text_is_one_of(word, of_launchers))
        return error_set(err,
                         "'%s' is not expected; write HOST, HOST:N, HOST N or HOST slots=N, "
                         "one host a line",
                         word);
    return true;
}

static bool parse_entry(struct mpi_entry *entry, const struct strlist *words, struct error *err)
{
    entry->host = words->items[0];
    char *at = strrchr(entry->host, '@');
    if (at) {
        *at = '\0';
        entry->user = entry->host;
        entry->host = at + 1;
    }
    char *colon = strchr(entry->host, ':');
    if (colon && !strchr(colon + 1, ':')) {
        *colon = '\0';
        entry->count = colon + 1;
    }
    for (size_t i = 1; i < words->count; i++)
        if (!take_word(entry, words->items[i], err))
            return false;
    return true;
}

static bool add_entry(const struct mpi *mpi, const struct mpi_entry *entry, struct error *err)
{
    struct nodeset *node = reader_one_node(entry->host, err);
    bool ok = node &&
              slots_add(mpi->slots, entry->host, entry->count ? entry->count : entry->most, err) &&
              (!entry->user || inventory_set(mpi->inventory, node, "user", entry->user, err)) &&
              (!entry->port || inventory_set(mpi->inventory, node, "port", entry->port, err));
    nodeset_free(node);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err)
{
    struct strlist words = {0};
    struct mpi_entry entry = {0};
    reader_close_gaps(line, '=');
    bool ok =
        reader_split_words(line, DIALECT_PLAIN, &words, err) &&
        (!words.count || (parse_entry(&entry, &words, err) && add_entry(context, &entry, err)));
    strlist_free(&words);
    return ok;
}

bool read_mpi(struct inventory *inventory, const char *path, struct error *err)
{
    struct mpi mpi = {inventory, table_new()};
    bool ok = reader_each_line(inventory, path, read_line, &mpi, err) &&
              slots_finish(inventory, mpi.slots, err);
    table_free(mpi.slots, free);
    return ok;
}
