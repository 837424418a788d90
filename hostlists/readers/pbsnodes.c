/* What `pbsnodes -a` prints, of Torque or PBS Pro: a node's name, then `key = value` lines. */
#include "common/number.h"
#include "common/text.h"
#include "hostlists/readers/reader.h"

#include <string.h>
#include <strings.h>

struct pbsnodes {
    struct inventory *inventory;
    struct nodeset *node;
    char name[NODE_NAME_SIZE];
    bool is_part; /* `cn01[0]`: PBS Pro splits a host into such parts, each with some cores */
    bool has_state;
    uint64_t cores;
    uint64_t gpus;
};

static bool check_finished(const struct pbsnodes *reader, struct error *err)
{
    return !reader->node || reader->has_state ||
           error_set(err, "%s has no 'state =' line; give the whole output of pbsnodes -a",
                     reader->name);
}

static bool start_node(struct pbsnodes *reader, char *name, struct error *err)
{
    if (!check_finished(reader, err))
        return false;
    char *part = text_ends_with(name, "]") ? strchr(name, '[') : NULL;
    if (part)
        *part = '\0';
    if (!part || strcmp(name, reader->name) != 0)
        reader->cores = reader->gpus = 0;
    nodeset_free(reader->node);
    reader->node = reader_one_node(name, err);
    if (!reader->node)
        return false;
    nodeset_name(reader->node, 0, reader->name);
    reader->is_part = part != NULL;
    reader->has_state = false;
    return inventory_add(reader->inventory, NULL, reader->node, err);
}

static bool add_count(struct pbsnodes *reader, const char *attribute, uint64_t *total,
                      const char *value, struct error *err)
{
    uint64_t count = 0;
    if (!number_parse(value, 0, UINT32_MAX, &count, err))
        return error_wrap(err, "the %s of %s", attribute, reader->name);
    *total = count + (reader->is_part ? *total : 0);
    return inventory_set_number(reader->inventory, reader->node, attribute, *total, err);
}

static bool is_other_host(const char *name, const char *host)
{
    size_t length = strcspn(name, ".");
    return strcspn(host, ".") != length || strncasecmp(name, host, length) != 0;
}

/* `status` has a state of its own, the daemon's, and `port` is not SSH's. Both are passed over. */
static bool add_setting(struct pbsnodes *reader, const char *key, char *value, struct error *err)
{
    /* PBS Pro's word for a value that differs among a host's parts, of which some may be down. */
    bool varies = strcasecmp(value, "<various>") == 0;
    if (varies && strcmp(key, "state") != 0)
        return true;
    if (strcmp(key, "state") == 0) {
        reader->has_state = true;
        reader_close_gaps(value, ',');
        return reader->is_part || inventory_set(reader->inventory, reader->node, "state",
                                                varies ? "unknown" : text_lower(value), err);
    }
    if (strcmp(key, "np") == 0 || strcmp(key, "resources_available.ncpus") == 0)
        return add_count(reader, "cores", &reader->cores, value, err);
    if (strcmp(key, "gpus") == 0 || strcmp(key, "resources_available.ngpus") == 0)
        return add_count(reader, "gpus", &reader->gpus, value, err);
    if (strcmp(key, "properties") == 0)
        return reader_add_kinds(reader->inventory, "property", value, reader->node, err);
    if (strcmp(key, "queue") == 0 || strcmp(key, "partition") == 0)
        return reader_add_kinds(reader->inventory, key, value, reader->node, err);
    if (strcmp(key, "mom") == 0 && is_other_host(reader->name, value))
        return inventory_set(reader->inventory, reader->node, "addr", value, err);
    return true;
}

static bool read_line(void *context, char *line, struct error *err)
{
    struct pbsnodes *reader = context;
    line = text_trim(line);
    if (!*line || *line == '#')
        return true;
    char *value = text_cut(line, '=');
    if (!value)
        return start_node(reader, line, err);
    if (!reader->node)
        return error_set(err, "a node's name must come before its 'key = value' lines");
    return add_setting(reader, text_lower(text_trim(line)), text_trim(value), err);
}

bool read_pbsnodes(struct inventory *inventory, const char *path, struct error *err)
{
    struct pbsnodes reader = {.inventory = inventory};
    bool ok = reader_each_line(inventory, path, read_line, &reader, err) &&
              (check_finished(&reader, err) || error_wrap(err, "%s", path));
    nodeset_free(reader.node);
    return ok;
}
