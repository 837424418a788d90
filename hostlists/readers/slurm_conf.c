/* The NodeName, PartitionName, NodeSet and DownNodes lines of a slurm.conf. */
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/brackets.h"
#include "hostlists/readers/reader.h"
#include "hostlists/readers/slurm.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum conf_key {
    KEY_ADDRESS,
    KEY_HOSTNAME,
    KEY_CPUS,
    KEY_BOARDS,
    KEY_SOCKETS,
    KEY_SOCKETS_PER_BOARD,
    KEY_CORES,
    KEY_THREADS,
    KEY_MEMORY,
    KEY_GRES,
    KEY_FEATURES,
    KEY_STATE,
    KEY_NODES,
    KEY_COUNT
};

static const char *const key_names[KEY_COUNT][3] = {
    [KEY_ADDRESS] = {"NodeAddr"},
    [KEY_HOSTNAME] = {"NodeHostname"},
    [KEY_CPUS] = {"CPUs", "Procs"},
    [KEY_BOARDS] = {"Boards"},
    [KEY_SOCKETS] = {"Sockets"},
    [KEY_SOCKETS_PER_BOARD] = {"SocketsPerBoard"},
    [KEY_CORES] = {"CoresPerSocket"},
    [KEY_THREADS] = {"ThreadsPerCore"},
    [KEY_MEMORY] = {"RealMemory"},
    [KEY_GRES] = {"Gres"},
    [KEY_FEATURES] = {"Feature", "Features"},
    [KEY_STATE] = {"State"},
    [KEY_NODES] = {"Nodes"},
};

/* In the order in which they are applied, whatever their order in the file. */
enum conf_kind {
    KIND_NODE,
    KIND_DOWN,
    KIND_NODESET,
    KIND_PARTITION,
    KIND_COUNT
};

static const char *const kind_names[KIND_COUNT + 1] = {"NodeName", "DownNodes", "NodeSet",
                                                       "PartitionName", NULL};

struct conf_record {
    enum conf_kind kind;
    char *name;
    char *values[KEY_COUNT];
    char *path;
    unsigned line;
};

struct slurm {
    struct inventory *inventory;
    struct includes includes;
    struct buffer continued; /* lines that ended in a backslash */
    char *cluster;
    struct conf_record defaults[KIND_COUNT];
    struct conf_record *waiting; /* all but nodes, which they may name before those are defined */
    size_t waiting_count;
    size_t waiting_capacity;
    struct nodeset *nodes;
    struct table *nodesets;
};

static void record_release(struct conf_record *record)
{
    free(record->name);
    free(record->path);
    for (size_t key = 0; key < KEY_COUNT; key++)
        free(record->values[key]);
    *record = (struct conf_record){0};
}

/* Cuts the next item off a list whose items may hold commas in brackets. NULL at the end. */
static char *next_item(const char **list)
{
    const char *start = *list + strspn(*list, ", \t");
    const char *end = start;
    for (bool in_brackets = false; *end && (in_brackets || !strchr(", \t", *end)); end++)
        in_brackets = *end == '[' || (in_brackets && *end != ']');
    *list = end;
    return end > start ? alloc_bytes(start, (size_t)(end - start)) : NULL;
}

static bool set_address(struct slurm *slurm, const char *name, const char *address,
                        struct error *err)
{
    struct nodeset *node = reader_one_node(name, err);
    bool ok =
        strcmp(name, address) == 0 || inventory_set(slurm->inventory, node, "addr", address, err);
    nodeset_free(node);
    return ok;
}

/* Addresses pair with names by position, and may repeat. A single one serves every name. */
static bool add_addresses(struct slurm *slurm, const struct nodeset *nodes, const char *list,
                          struct error *err)
{
    size_t count = nodeset_count(nodes);
    struct strlist addresses = {0};
    bool ok = true;
    for (char *item; ok && addresses.count < count && (item = next_item(&list)); free(item)) {
        struct brackets *brackets = brackets_parse(item, strlen(item), err);
        ok = brackets != NULL;
        for (const char *next; ok && addresses.count < count && (next = brackets_next(brackets));)
            strlist_add(&addresses, next);
        brackets_free(brackets);
    }
    if (ok && addresses.count != 1 && addresses.count < count)
        ok = error_set(err, "%zu nodes have only %zu addresses; give each one", count,
                       addresses.count);
    for (size_t i = 0; ok && addresses.items && i < count; i++) {
        char name[NODE_NAME_SIZE];
        ok = set_address(slurm, nodeset_name(nodes, i, name),
                         addresses.items[addresses.count == 1 ? 0 : i], err);
    }
    strlist_free(&addresses);
    return ok;
}

/* Slurm's CPUs may be sockets, cores or hardware threads, and are threads where not given. */
static bool add_cores(struct slurm *slurm, const struct nodeset *nodes, char *const *values,
                      struct error *err)
{
    uint64_t counts[KEY_THREADS + 1] = {0};
    bool is_known = false;
    for (size_t key = KEY_CPUS; key <= KEY_THREADS; key++) {
        counts[key] = 1;
        is_known |= values[key] != NULL;
        if (values[key] && !number_parse(values[key], 0, UINT16_MAX, &counts[key], err))
            return error_wrap(err, "%s", key_names[key][0]);
        counts[key] += key != KEY_CPUS && !counts[key]; /* as Slurm does */
    }
    uint64_t threads_a_socket = counts[KEY_CORES] * counts[KEY_THREADS];
    /* Sockets counts those of all boards, and SocketsPerBoard overrules it. */
    uint64_t sockets = counts[KEY_BOARDS] * counts[KEY_SOCKETS_PER_BOARD];
    if (!values[KEY_SOCKETS_PER_BOARD] && values[KEY_SOCKETS])
        sockets = counts[KEY_SOCKETS];
    else if (!values[KEY_SOCKETS_PER_BOARD] && values[KEY_CPUS] &&
             counts[KEY_CPUS] % threads_a_socket == 0)
        sockets = counts[KEY_CPUS] / threads_a_socket;
    uint64_t cpus = values[KEY_CPUS] ? counts[KEY_CPUS] : sockets * threads_a_socket;
    return !is_known || slurm_add_cpus(slurm->inventory, nodes, cpus, sockets * counts[KEY_CORES],
                                       counts[KEY_THREADS], err);
}

static bool add_state(struct slurm *slurm, const struct nodeset *nodes, char *state,
                      struct error *err)
{
    /* UNKNOWN is how every healthy node is written. */
    return !state || strcasecmp(state, "unknown") == 0 ||
           inventory_set(slurm->inventory, nodes, "state", text_lower(state), err);
}

static bool check_new(const struct slurm *slurm, const struct nodeset *nodes, struct error *err)
{
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(nodes); i++)
        if (nodeset_has(slurm->nodes, nodeset_name(nodes, i, name)))
            return error_set(err, "%s is defined twice; keep one NodeName line for it", name);
    return true;
}

static bool add_nodes(struct slurm *slurm, const struct conf_record *record, struct error *err)
{
    struct inventory *inventory = slurm->inventory;
    char *const *values = record->values;
    const char *addresses = values[values[KEY_ADDRESS] ? KEY_ADDRESS : KEY_HOSTNAME];
    struct nodeset *nodes = nodeset_parse(record->name, NULL, err);
    bool ok = nodes && check_new(slurm, nodes, err) && inventory_add(inventory, NULL, nodes, err) &&
              (!addresses || add_addresses(slurm, nodes, addresses, err)) &&
              add_cores(slurm, nodes, values, err) &&
              add_state(slurm, nodes, values[KEY_STATE], err) &&
              (!values[KEY_MEMORY] ||
               inventory_set(inventory, nodes, "memory", values[KEY_MEMORY], err)) &&
              (!values[KEY_GRES] || slurm_add_gres(inventory, nodes, values[KEY_GRES], err)) &&
              (!values[KEY_FEATURES] ||
               reader_add_kinds(inventory, "feature", values[KEY_FEATURES], nodes, err));
    if (ok)
        nodeset_unite(slurm->nodes, nodes);
    nodeset_free(nodes);
    return ok;
}

static bool add_item(const struct slurm *slurm, const char *item, struct nodeset *out,
                     struct error *err)
{
    const struct nodeset *named = strcasecmp(item, "ALL") == 0
                                      ? slurm->nodes
                                      : table_get(slurm->nodesets, item, strlen(item));
    if (named) {
        nodeset_unite(out, named);
        return true;
    }
    struct nodeset *nodes = nodeset_parse(item, NULL, err);
    if (!nodes)
        return false;
    nodeset_unite(out, nodes);
    nodeset_subtract(nodes, slurm->nodes);
    char *strangers = nodeset_fold(nodes);
    bool ok = !*strangers || error_set(err, "no NodeName line defines %.200s", strangers);
    free(strangers);
    nodeset_free(nodes);
    return ok;
}

static bool add_members(const struct slurm *slurm, const char *list, struct nodeset *out,
                        struct error *err)
{
    bool ok = true;
    for (char *item; ok && list && (item = next_item(&list)); free(item))
        ok = add_item(slurm, item, out, err);
    return ok;
}

static bool add_featured(const struct slurm *slurm, const char *feature, struct nodeset *nodes,
                         struct error *err)
{
    char *group = alloc_format("feature:%s", feature);
    const struct nodeset *having = inventory_group(slurm->inventory, group, err);
    bool ok = having || !inventory_has_group(slurm->inventory, group);
    if (having)
        nodeset_unite(nodes, having);
    nodeset_intersect(nodes, slurm->nodes);
    free(group);
    return ok;
}

static bool define_nodeset(struct slurm *slurm, const struct conf_record *record,
                           struct nodeset *nodes, struct error *err)
{
    const char *feature = record->values[KEY_FEATURES];
    if (feature && !add_featured(slurm, feature, nodes, err))
        return false;
    void **slot = table_slot(slurm->nodesets, record->name, strlen(record->name));
    nodeset_free(*slot);
    *slot = nodeset_copy(nodes);
    return true;
}

static bool apply(struct slurm *slurm, const struct conf_record *record, struct error *err)
{
    char down[] = "down";
    char *state = record->values[KEY_STATE];
    struct nodeset *nodes = nodeset_new();
    inventory_at(slurm->inventory, record->path, record->line);
    bool ok = add_members(
        slurm, record->kind == KIND_DOWN ? record->name : record->values[KEY_NODES], nodes, err);
    if (ok && record->kind == KIND_NODESET)
        ok = define_nodeset(slurm, record, nodes, err);
    if (ok && record->kind == KIND_DOWN)
        ok = add_state(slurm, nodes, state ? state : down, err);
    else if (ok)
        ok = reader_add_kinds(slurm->inventory,
                              record->kind == KIND_NODESET ? "nodeset" : "partition", record->name,
                              nodes, err);
    nodeset_free(nodes);
    return ok || error_wrap(err, "%s:%u", record->path, record->line);
}

static bool take_values(struct conf_record *record, const struct strlist *words, struct error *err)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *value = text_cut(words->items[i], '=');
        if (!value)
            return error_set(err, "'%s' is not KEY=VALUE; write lists without blanks",
                             words->items[i]);
        for (size_t key = 0; key < KEY_COUNT; key++) {
            if (text_is_one_of(words->items[i], key_names[key]))
                alloc_replace(&record->values[key], alloc_text(value));
        }
    }
    return true;
}

static bool read_record(struct slurm *slurm, enum conf_kind kind, const char *name,
                        const struct strlist *words, struct error *err)
{
    if (strcasecmp(name, "DEFAULT") == 0)
        return take_values(&slurm->defaults[kind], words, err);
    struct conf_record record = {kind, alloc_text(name), .path = alloc_text(slurm->includes.path),
                                 .line = inventory_line(slurm->inventory)};
    for (size_t key = 0; key < KEY_COUNT; key++)
        record.values[key] = alloc_text(slurm->defaults[kind].values[key]);
    bool ok = take_values(&record, words, err);
    if (ok && kind != KIND_NODE) {
        APPEND(slurm->waiting, slurm->waiting_count, slurm->waiting_capacity, record);
        return true;
    }
    ok = ok && add_nodes(slurm, &record, err);
    record_release(&record);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err);

static bool include(struct slurm *slurm, const char *name, struct error *err)
{
    const char *mark = strstr(name, "%c");
    if (mark && !slurm->cluster)
        return error_set(err, "%%c needs a ClusterName line before it");
    char *path = mark ? alloc_format("%.*s%s%s", (int)(mark - name), name, slurm->cluster, mark + 2)
                      : alloc_text(name);
    bool ok = reader_include(slurm->inventory, &slurm->includes, path, read_line, slurm, err);
    free(path);
    return ok;
}

/* Only the lines that concern nodes are taken apart: the others may hold any text. */
static bool is_of_interest(const char *line)
{
    char *key = alloc_bytes(line, strcspn(line, "= \t"));
    bool found = strcasecmp(key, "Include") == 0 || strcasecmp(key, "ClusterName") == 0 ||
                 text_is_one_of(key, kind_names);
    free(key);
    return found;
}

static bool read_words(struct slurm *slurm, const struct strlist *words, struct error *err)
{
    const char *key = words->items[0];
    const char *value = text_cut(words->items[0], '=');
    if (strcasecmp(key, "Include") == 0 && !value && words->count == 2)
        return include(slurm, words->items[1], err);
    if (!value || !*value || strcasecmp(key, "Include") == 0)
        return error_set(err, "expected %s%s", key, strcasecmp(key, "Include") ? "=NAME" : " FILE");
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (strcasecmp(key, kind_names[kind]) == 0)
            return read_record(slurm, (enum conf_kind)kind, value, words, err);
    alloc_replace(&slurm->cluster, text_lower(alloc_text(value)));
    return true;
}

static bool read_statement(struct slurm *slurm, char *text, struct error *err)
{
    if (*text && !strchr(text, '=') && !is_of_interest(text))
        return error_set(err, "expected KEY=VALUE; is this a slurm.conf?");
    if (!is_of_interest(text))
        return true;
    struct strlist words = {0};
    reader_close_gaps(text, '=');
    bool ok =
        reader_split_words(text, DIALECT_SLURM, &words, err) && read_words(slurm, &words, err);
    strlist_free(&words);
    return ok;
}

static bool read_line(void *context, char *line, struct error *err)
{
    struct slurm *slurm = context;
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark == line || mark[-1] != '\\') {
            *mark = '\0';
            break;
        }
    }
    buffer_add_text(&slurm->continued, line);
    if (text_ends_with(text_trim(line), "\\")) {
        const char *backslash = memrchr(slurm->continued.data, '\\', slurm->continued.size);
        buffer_truncate(&slurm->continued, (size_t)(backslash - slurm->continued.data));
        return true;
    }
    char *statement = buffer_take(&slurm->continued);
    bool ok = read_statement(slurm, text_trim(statement), err);
    free(statement);
    return ok;
}

bool read_slurm(struct inventory *inventory, const char *path, struct error *err)
{
    if (!*path)
        return read_sinfo(inventory, err);
    struct slurm slurm = {
        inventory, {.path = path}, .nodes = nodeset_new(), .nodesets = table_new()};
    bool ok = reader_each_line(inventory, path, read_line, &slurm, err);
    if (ok && slurm.continued.size)
        ok = error_set(err, "%s ends in a backslash; is it cut short?", path);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t i = 0; ok && i < slurm.waiting_count; i++)
            ok = slurm.waiting[i].kind != kind || apply(&slurm, &slurm.waiting[i], err);
        record_release(&slurm.defaults[kind]);
    }
    for (size_t i = 0; i < slurm.waiting_count; i++)
        record_release(&slurm.waiting[i]);
    free(slurm.waiting);
    free(slurm.cluster);
    buffer_free(&slurm.continued);
    nodeset_free(slurm.nodes);
    table_free(slurm.nodesets, nodeset_free_value);
    return ok;
}
