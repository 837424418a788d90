/* Torque's server_priv/nodes: `cn01:ts np=16 gpus=2 bigmem`. A bare word is a property. */
#include "common/text.h"
#include "hostlists/readers/reader.h"

#include <string.h>
#include <strings.h>

static bool add_word(struct inventory *inventory, const struct nodeset *nodes, char *word,
                     struct error *err)
{
    const char *value = text_cut(word, '=');
    if (!value)
        return inventory_add(inventory, word, nodes, err);
    if (strcasecmp(word, "np") == 0)
        return inventory_set(inventory, nodes, "cores", value, err);
    /* The rest, such as mom_service_port, is for Torque's own daemons. */
    return strcasecmp(word, "gpus") != 0 || inventory_set(inventory, nodes, "gpus", value, err);
}

static struct nodeset *parse_name(char *name, struct error *err)
{
    if (text_ends_with(name, ":ts"))
        name[strlen(name) - strlen(":ts")] = '\0';
    if (!strchr(name, ':'))
        return nodeset_parse(name, NULL, err);
    error_set(err, "only ':ts' may follow a node's name, as in '%s'", name);
    return NULL;
}

static bool read_line(void *inventory, char *line, struct error *err)
{
    struct strlist words = {0};
    reader_close_gaps(line, '=');
    bool ok = reader_split_words(line, DIALECT_PLAIN, &words, err);
    if (ok && words.count) {
        inventory_next_part(inventory); /* two lines of one node may not disagree */
        struct nodeset *nodes = parse_name(words.items[0], err);
        ok = nodes && inventory_add(inventory, NULL, nodes, err);
        for (size_t i = 1; ok && i < words.count; i++)
            ok = add_word(inventory, nodes, words.items[i], err);
        nodeset_free(nodes);
    }
    strlist_free(&words);
    return ok;
}

bool read_torque(struct inventory *inventory, const char *path, struct error *err)
{
    return reader_each_line(inventory, path, read_line, inventory, err);
}
