#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/spelling.h"
#include "common/text.h"
#include "hostlists/inventory_private.h"
#include "hostlists/readers/reader.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct format {
    const char *name;
    reader_fn *read;
    const char *file_name; /* that needs no FORMAT: before it */
};

static const struct format formats[] = {
    {"plain", read_plain, NULL},
    {"genders", read_genders, "genders"},
    {"clustershell", read_clustershell, NULL},
    {"ansible", read_ansible, NULL},
    {"slurm", read_slurm, "slurm.conf"},
    {"torque", read_torque, NULL},
    {"pbsnodes", read_pbsnodes, NULL},
    {"pssh", read_pssh, NULL},
    {"mpi", read_mpi, NULL},
    {"exec", read_exec, NULL},
};

/* The path is `$VARIABLE` followed by `rest`, or `rest` alone. */
struct search_place {
    const char *format;
    const char *variable;
    const char *rest;
};

struct loading {
    struct command_outputs *outputs;
    bool may_run;
    bool is_search; /* no inventory was named */
};

#define SYSTEM_HOSTLISTS "/etc/clusrun/hostlists"

/* Those of other tools. */
static const struct search_place places[] = {
    {"genders", "PDSH_GENDERS_FILE", ""},
    {"ansible", "ANSIBLE_INVENTORY", ""},
    {"slurm", "SLURM_CONF", ""},
    {"clustershell", "CLUSTERSHELL_CFGDIR", ""},
    {"clustershell", "XDG_CONFIG_HOME", "/clustershell"},
    {"clustershell", "HOME", "/.config/clustershell"},
    {"plain", "HOME", "/.dsh/group"},
    {"genders", NULL, "/etc/genders"},
    {"clustershell", NULL, "/etc/clustershell"},
    {"plain", NULL, "/etc/dsh/group"},
    {"slurm", NULL, "/etc/slurm/slurm.conf"},
    {"slurm", NULL, "/etc/slurm-llnl/slurm.conf"},
    {"torque", NULL, "/var/spool/torque/server_priv/nodes"},
    {"ansible", NULL, "/etc/ansible/hosts"},
};

static const struct format *format_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strlen(formats[i].name) == length && strncasecmp(formats[i].name, name, length) == 0)
            return &formats[i];
    return NULL;
}

static void refuse_format(const char *source, size_t length, struct error *err)
{
    char *typed = alloc_bytes(source, length);
    struct spelling spelling = {.typed = typed};
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        spelling_offer(&spelling, formats[i].name);
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (spelling.nearest)
        error_set(err, "unknown format '%s'; did you mean '%s'?", typed, spelling.nearest);
    else
        error_set(err, "unknown format '%s'; the formats are %s", typed, buffer_text(&names));
    buffer_free(&names);
    free(typed);
}

/* Finds the format of `[FORMAT:]PATH` without looking inside the file. */
static const struct format *split_source(const char *source, const char **path, struct error *err)
{
    size_t length = strcspn(source, ":/.");
    const struct format *format = format_named(source, length);
    bool exists = access(source, F_OK) == 0;
    if (format && (source[length] == ':' || (!source[length] && !exists))) {
        *path = source + length + (source[length] == ':');
        if (**path || format->read == read_slurm)
            return format;
        if (format->read == read_exec)
            error_set(err, "the format exec needs a command: " INVENTORY_EXEC "COMMAND");
        else
            error_set(err, "the format %s needs a path: %s:PATH", format->name, format->name);
        return NULL;
    }
    if (source[length] == ':' && !exists) {
        refuse_format(source, length, err);
        return NULL;
    }
    *path = source;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].file_name && strcmp(formats[i].file_name, basename(source)) == 0)
            return &formats[i];
    if (text_ends_with(source, ".yaml") || text_ends_with(source, ".yml") ||
        text_ends_with(source, ".ini")) {
        error_set(err, "name the format of %s: ansible:%s or clustershell:%s", source, source,
                  source);
        return NULL;
    }
    return &formats[0];
}

const char *inventory_source_command(const char *source)
{
    size_t length = strlen(INVENTORY_EXEC);
    return strncasecmp(source, INVENTORY_EXEC, length) == 0 && source[length] ? source + length
                                                                              : NULL;
}

static bool read_source(struct inventory *inventory, const char *source, struct error *err)
{
    const char *path = NULL;
    const struct format *format = split_source(source, &path, err);
    if (!format)
        return false;
    strlist_adopt(&inventory->sources, alloc_format("%s:%s", format->name, path));
    bool is_folder = format->read != read_exec && reader_is_folder(path);
    bool is_hostfile = inventory->parent && format->read == read_plain && !is_folder;
    inventory->has_folder |= is_folder;
    bool ok = (is_hostfile ? read_hostfile : format->read)(inventory, path, err);
    inventory_end_source(inventory);
    return ok;
}

static struct inventory *load_each(struct loading how, char *const *sources, size_t count,
                                   struct error *err)
{
    struct inventory *inventory = inventory_new(how.outputs);
    inventory->may_run = how.may_run;
    if (how.is_search)
        inventory_allow_usual_commands(inventory);
    inventory->source_total = count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_source(inventory, sources[i], err);
    if (ok && inventory_resolve(inventory, err))
        return inventory;
    inventory_free(inventory);
    return NULL;
}

/* What was only found is never run. */
static struct inventory *load_found(struct command_outputs *outputs, const char *format,
                                    const char *path, struct error *err)
{
    char *source = alloc_format("%s:%s", format, path);
    struct inventory *inventory =
        load_each((struct loading){outputs, .is_search = true}, &source, 1, err);
    free(source);
    return inventory;
}

/* Packages install these files empty, or with nodes called example0 and so on. */
static bool is_placeholder(const struct inventory *inventory)
{
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(inventory->nodes); i++)
        if (fnmatch("example[0-9]*", nodeset_name(inventory->nodes, i, name), 0) != 0)
            return false;
    return inventory_is_whole(inventory);
}

/* Begins at places[first]. One that has only commands serves if no later one has nodes. */
static struct inventory *search(struct command_outputs *outputs, size_t first, struct error *err)
{
    struct inventory *last_resort = NULL;
    for (size_t i = first; i < COUNT_OF(places); i++) {
        const struct search_place *place = &places[i];
        const char *base = place->variable ? text_from_environment(place->variable, NULL) : "";
        if (!base)
            continue;
        char *path = alloc_format("%s%s", base, place->rest);
        /* A variable that names the file itself is deliberate, so a missing file is an error. */
        bool is_there = !*place->rest || access(path, R_OK) == 0;
        struct inventory *inventory =
            is_there ? load_found(outputs, place->format, path, err) : NULL;
        if (is_there && !inventory)
            error_wrap(err, "reading %s:%s for want of -I (-I /dev/null reads none)", place->format,
                       path);
        free(path);
        if (inventory) {
            inventory->may_shadow = strcmp(place->format, "plain") == 0;
            inventory->next_place = i + 1;
        }
        if (is_there && (!inventory || !is_placeholder(inventory))) {
            inventory_free(last_resort);
            return inventory;
        }
        if (inventory && !last_resort && inventory_has_default_command(inventory))
            last_resort = inventory;
        else
            inventory_free(inventory);
    }
    return last_resort ? last_resort
                       : load_each((struct loading){outputs, .is_search = true}, NULL, 0, err);
}

static bool is_present(const char *path)
{
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
}

static struct inventory *load(struct loading how, const struct strlist *sources, struct error *err)
{
    if (sources && sources->count)
        return load_each(how, sources->items, sources->count, err);
    char *named = getenv("CLUSRUN_INVENTORY");
    if (named && *named)
        return load_each(how, &named, 1, err);

    char *directory = file_user_directory("XDG_CONFIG_HOME", ".config");
    char *own = directory ? alloc_format("%s/hostlists", directory) : NULL;
    const char *path = own && is_present(own) ? own : SYSTEM_HOSTLISTS;
    bool has_lists = is_present(path);
    struct inventory *inventory =
        has_lists ? load_found(how.outputs, "plain", path, err) : search(how.outputs, 0, err);
    if (inventory && has_lists) {
        inventory->may_shadow = true;
        inventory->may_shadow_system_lists = path == own;
    }
    free(own);
    free(directory);
    return inventory;
}

struct inventory *inventory_load(const struct strlist *sources, struct error *err)
{
    return inventory_load_sharing(sources, NULL, err);
}

struct inventory *inventory_load_sharing(const struct strlist *sources,
                                         struct command_outputs *outputs, struct error *err)
{
    return load((struct loading){outputs, .may_run = true}, sources, err);
}

struct inventory *inventory_load_files(const struct strlist *sources, struct error *err)
{
    return load((struct loading){0}, sources, err);
}

void inventory_announce_shadowed(const struct inventory *inventory)
{
    if (!inventory->may_shadow)
        return;
    struct error unusable; /* then nobody was using it */
    struct inventory *next = inventory->may_shadow_system_lists && is_present(SYSTEM_HOSTLISTS)
                                 ? load_found(NULL, "plain", SYSTEM_HOSTLISTS, &unusable)
                                 : search(NULL, inventory->next_place, &unusable);
    const struct nodeset *all = next ? inventory_written_group(next, "all", &unusable) : NULL;
    struct nodeset *missing = all ? nodeset_copy(all) : nodeset_new();
    nodeset_subtract(missing, inventory->nodes);
    char *folded = nodeset_fold(missing);
    if (all && *folded)
        notice("the inventory is %s, which shadows %s and lacks its %.300s; to choose one or "
               "both, use -I or the config's 'inventory'",
               inventory->sources.items[0], next->sources.items[0], folded);
    free(folded);
    nodeset_free(missing);
    inventory_free(next);
}

static struct inventory *new_overlay(struct inventory *inventory)
{
    struct inventory *overlay = inventory_new(inventory->outputs);
    overlay->may_run = true;
    overlay->parent = inventory;
    overlay->origin.sequence = inventory->origin.sequence + 1;
    overlay->next_overlay = inventory->overlays;
    inventory->overlays = overlay;
    return overlay;
}

static void respell(void *inventory, char name[NODE_NAME_SIZE])
{
    inventory_respell(inventory, name);
}

static struct nodeset *lay_over(struct inventory *inventory, struct inventory *overlay,
                                struct error *err)
{
    if (!inventory_resolve(overlay, err))
        return NULL;
    facts_overlay(inventory->facts, overlay->facts, respell, inventory);
    inventory->origin.sequence = overlay->origin.sequence;
    /* Only a group keeps the order of the lines where some of them refer to other groups. */
    const struct nodeset *all = inventory_group(overlay, "all", err);
    if (!all)
        return NULL;
    const struct group *listed = inventory_find_group(overlay, READER_HOSTFILE_GROUP);
    struct nodeset *nodes = nodeset_copy(listed ? listed->members : all);
    nodeset_intersect(nodes, all);
    return nodes;
}

struct nodeset *inventory_read_hostfile(struct inventory *inventory, const char *source,
                                        struct error *err)
{
    struct inventory *overlay = new_overlay(inventory);
    return read_source(overlay, source, err) ? lay_over(inventory, overlay, err) : NULL;
}

struct nodeset *inventory_read_job(struct inventory *inventory, struct error *err)
{
    struct inventory *overlay = new_overlay(inventory);
    return read_job(overlay, err) ? lay_over(inventory, overlay, err) : NULL;
}
