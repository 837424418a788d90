#include "clusrun/config/config.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/text.h"

#include <libgen.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define SYSTEM_CONFIG "/etc/clusrun/config.yaml"

enum {
    CONFIG_SIZE_LIMIT = 1 << 20
};

struct config {
    char *path; /* NULL when there is no file */
    struct profile *top;
    const struct profile *template;
    const struct profile *cluster;
};

/* A file that exists but cannot be read is chosen, and so is an error: it may hold exclusions. */
static char *find_path(const struct options *options)
{
    const char *given = options_text(options, OPTION_CONFIG);
    if (!given)
        given = text_from_environment("CLUSRUN_CONFIG", NULL);
    if (given)
        return alloc_text(given);

    char *directory = file_user_directory("XDG_CONFIG_HOME", ".config");
    char *path = directory ? alloc_format("%s/config.yaml", directory) : NULL;
    free(directory);
    if (path && file_may_exist(path))
        return path;
    free(path);
    return file_may_exist(SYSTEM_CONFIG) ? alloc_text(SYSTEM_CONFIG) : NULL;
}

static struct profile *read_file(const char *path, struct error *err)
{
    struct yaml_file *file = yaml_file_open(path, CONFIG_SIZE_LIMIT, err);
    if (!file)
        return NULL;
    char *copy = alloc_text(path);
    struct profile *top = profile_read(yaml_file_root(file), dirname(copy), err);
    free(copy);
    yaml_file_close(file);
    return top;
}

static bool choose(struct config *config, const struct options *options, struct error *err)
{
    const char *name = options_text(options, OPTION_TEMPLATE);
    if (name) {
        config->template = profile_find(config->top, PROFILE_TEMPLATE, name, err);
        if (!config->template)
            return false;
    }

    name = options_text(options, OPTION_CLUSTER);
    if (!name && config->template)
        name = options_text(config->template->defaults, OPTION_CLUSTER);
    if (!name)
        name = options_text(config->top->defaults, OPTION_CLUSTER);
    if (name)
        config->cluster = profile_find(config->top, PROFILE_CLUSTER, name, err);
    return !name || config->cluster;
}

struct config *config_load(const struct options *options, struct error *err)
{
    struct config *config = alloc_zeroed(1, sizeof *config);
    config->path = find_path(options);
    config->top = config->path ? read_file(config->path, err) : profile_read(NULL, NULL, err);
    if (config->top && choose(config, options, err))
        return config;
    if (config->top)
        error_wrap(err, "%s", config->path ? config->path : "no config file was found");
    config_free(config);
    return NULL;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    profile_free(config->top);
    free(config->path);
    free(config);
}

static void inherit(struct invocation *call, const struct profile *profile)
{
    if (profile)
        options_inherit(call->options, profile->defaults, call->verb->option_sets);
}

bool config_apply(struct invocation *call, struct error *err)
{
    call->config = config_load(call->options, err);
    if (!call->config)
        return false;

    inherit(call, call->config->template);
    inherit(call, call->config->cluster);
    /* The variable beats the top level, and inventory_load reads it only when no option is set. */
    if (text_from_environment("CLUSRUN_INVENTORY", NULL) &&
        !options_has(call->options, OPTION_INVENTORY))
        options_switch_off(call->options, OPTION_INVENTORY);
    inherit(call, call->config->top);

    if (call->config->path && options_has(call->options, OPTION_VERBOSE))
        notice("config: %s", call->config->path);
    return config_note_path(call->config, call->options, err);
}

bool config_note_path(const struct config *config, struct options *options, struct error *err)
{
    return !config->path || options_has(options, OPTION_CONFIG) ||
           options_set(options, OPTION_CONFIG, config->path, config->path, err);
}

void config_add_exclusions(const struct config *config, struct options *options)
{
    const struct profile *profiles[] = {config->template, config->cluster, config->top};
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        if (!profiles[i])
            continue;
        options_copy(options, profiles[i]->defaults, OPTION_EXCLUDE);
        options_copy(options, profiles[i]->defaults, OPTION_EXCLUDE_GROUP);
        options_copy(options, profiles[i]->defaults, OPTION_WHERE);
    }
}

static bool file_wants_audit(const char *path)
{
    if (!path || access(path, R_OK) != 0)
        return false;
    struct error err;
    bool audits = false;
    struct yaml_file *file = yaml_file_open(path, CONFIG_SIZE_LIMIT, &err);
    if (!file || !profile_read_audit(yaml_file_root(file), &audits, &err)) {
        notice("warning: the run is logged to syslog, as a config may ask for that: %s", err.text);
        audits = true;
    }
    yaml_file_close(file);
    return audits;
}

bool config_wants_audit(const struct config *loaded, const struct options *options)
{
    char *path = loaded ? NULL : find_path(options);
    bool audits =
        (loaded ? loaded->top->audits : file_wants_audit(path)) || file_wants_audit(SYSTEM_CONFIG);
    free(path);
    return audits;
}

bool config_has_template(const struct config *config, const char *name)
{
    return profile_find(config->top, PROFILE_TEMPLATE, name, &(struct error){0}) != NULL;
}

const struct profile *config_template(const struct config *config)
{
    return config ? config->template : NULL;
}

const char *config_default_nodes(const struct config *config)
{
    if (!config)
        return NULL;
    /* The top level's nodes belong to the default cluster, so they do not serve any other. */
    bool is_default_cluster = true;
    if (config->cluster) {
        const char *usual = options_text(config->top->defaults, OPTION_CLUSTER);
        is_default_cluster = usual && strcasecmp(usual, config->cluster->name) == 0;
        if (config->cluster->nodes)
            return config->cluster->nodes;
    }
    return is_default_cluster ? config->top->nodes : NULL;
}
