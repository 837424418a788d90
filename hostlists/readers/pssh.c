/*
 * `[user@]host[:port] [user]`. A host keeps its bare name, so that it merges with other lists,
 * unless it stands with several users or ports: then each is a node, named in full.
 */
#include "hostlists/readers/pssh.h"

#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>
#include <string.h>

struct host {
    bool has_variants;
    char first[]; /* the full name on its first line */
};

struct pssh {
    struct table *hosts;
    struct strlist names; /* in full */
};

static bool parse_words(const struct strlist *words, struct target *target, struct error *err)
{
    if (words->count > 2)
        return error_set(err, "expected [USER@]HOST[:PORT] and at most a user, one host a line");
    if (!target_parse(words->items[0], target, err))
        return false;
    if (words->count == 1)
        return true;
    const char *user = words->items[1];
    if (*target->user)
        return error_set(err, "the user of %s is given twice; keep one", target->host);
    if (text_is_digits(user))
        return error_set(err, "'%s' is no user; write HOST:PORT, or say mpi: if it is slots", user);
    if (!target_check_user(user, err))
        return false;
    memcpy(target->user, user, strlen(user) + 1);
    return true;
}

static bool note_target(struct pssh *pssh, struct target *target, struct error *err)
{
    char *name = target_format(target);
    strlist_adopt(&pssh->names, name);
    if (!target_parse(name, target, err))
        return false;
    void **slot = table_slot(pssh->hosts, target->host, strlen(target->host));
    struct host *host = *slot;
    if (!host) {
        *slot = host = alloc_zeroed(1, sizeof *host + strlen(name) + 1);
        memcpy(host->first, name, strlen(name) + 1);
    }
    host->has_variants |= strcmp(host->first, name) != 0;
    return true;
}

bool pssh_parse_line(const char *line, struct target *target, struct error *err)
{
    struct strlist words = {0};
    *target->host = '\0';
    bool ok = reader_split_words(line, DIALECT_PLAIN, &words, err) &&
              (!words.count || parse_words(&words, target, err));
    strlist_free(&words);
    return ok;
}

static bool read_line(void *pssh, char *line, struct error *err)
{
    struct target target;
    return pssh_parse_line(line, &target, err) &&
           (!*target.host || note_target(pssh, &target, err));
}

static bool add_node(struct inventory *inventory, const struct pssh *pssh, const char *name,
                     struct error *err)
{
    struct target target;
    MUST(!target_parse(name, &target, err));
    const struct host *host = table_get(pssh->hosts, target.host, strlen(target.host));
    struct nodeset *node = reader_one_node(host->has_variants ? name : target.host, err);
    bool ok = inventory_add(inventory, NULL, node, err) &&
              (!*target.user || inventory_set(inventory, node, "user", target.user, err)) &&
              (!target.port || inventory_set_number(inventory, node, "port", target.port, err));
    nodeset_free(node);
    return ok;
}

bool read_pssh(struct inventory *inventory, const char *path, struct error *err)
{
    struct pssh pssh = {.hosts = table_new()};
    bool ok = reader_each_line(inventory, path, read_line, &pssh, err);
    for (size_t i = 0; ok && i < pssh.names.count; i++)
        ok = add_node(inventory, &pssh, pssh.names.items[i], err);
    table_free(pssh.hosts, free);
    strlist_free(&pssh.names);
    return ok;
}
