#include "clusrun/cli/earlier.h"

#include "clusrun/cli/config.h"
#include "clusrun/cli/preview.h"
#include "clusrun/cli/selectors.h"
#include "clusrun/cli/template.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A pipe has been read, and /dev/stdin or /dev/fd/63 is something else in this process. */
bool earlier_is_stream(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
        strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
        strncmp(path, "/proc/self/", strlen("/proc/self/")) == 0)
        return true;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

char *earlier_node_list(const struct job *job)
{
    struct buffer list = {0};
    for (size_t i = 0; i < job->held.count; i++)
        buffer_format(&list, "%s%s", i ? "," : "", job->held.shares[i].node.name);
    for (size_t rank = 0; rank < job->node_count && !job->held.count; rank++)
        if (!job->wanted || job->wanted[rank])
            buffer_format(&list, "%s%s", list.size ? "," : "", job->nodes[rank].name);
    return buffer_take(&list);
}

static bool check_nodes(const struct options *options, struct config *config, const struct job *job,
                        struct error *err)
{
    if (!config_template(config)->nodes)
        return true;
    struct invocation call = {.verb = &nodes_verb, .options = options_new(), .config = config};
    char *list = earlier_node_list(job);
    options_copy(call.options, options, OPTION_INVENTORY);
    struct selection *selection = options_set(call.options, OPTION_NODES, list, NULL, err)
                                      ? select_nodes(&call, UNSELECTED_MEANS_ALL, err)
                                      : NULL;
    bool ok = selection != NULL;
    selection_free(selection);
    options_free(call.options);
    free(list);
    return ok;
}

/* A config that has been removed since excludes nothing, so the usual one takes its place. */
static struct config *load_present_config(const struct options *options, struct error *err)
{
    const char *path = options_text(options, OPTION_CONFIG);
    bool is_gone = path && !options_is_typed(options, OPTION_CONFIG) &&
                   lstat(path, &(struct stat){0}) != 0 && errno == ENOENT;
    if (!is_gone)
        return config_load(options, err);
    struct options *none = options_new();
    struct config *config = config_load(none, err);
    options_free(none);
    return config;
}

static bool keep_selected(const struct invocation *call, const struct job *job, bool *allowed,
                          struct error *err)
{
    char *list = earlier_node_list(job);
    struct selection *selection = options_set(call->options, OPTION_NODES, list, NULL, err)
                                      ? select_nodes(call, UNSELECTED_ASKS, err)
                                      : NULL;
    free(list);
    if (!selection)
        return false;
    const struct nodeset *left = selection_names(selection);
    bool ok = true;
    for (size_t i = 0; ok && i < job->held.count; i++)
        ok = nodeset_has(left, job->held.shares[i].node.name) ||
             error_set(err, "the job holds %s, which is left out; start it anew with 'clusrun job'",
                       job->held.shares[i].node.name);
    for (size_t rank = 0; rank < job->node_count; rank++)
        allowed[rank] &= nodeset_has(left, job->nodes[rank].name);
    selection_free(selection);
    return ok;
}

/* Whether the recorded nodes have been through this one, and it cannot mean others by now. */
static bool is_spent(const struct options *recorded, const char *exclusion)
{
    return strlist_has(options_list(recorded, OPTION_EXCLUDE), exclusion) &&
           !strchr(exclusion, '@');
}

bool earlier_apply_exclusions(const struct options *options, const struct job *job, bool *allowed,
                              struct error *err)
{
    struct config *config = load_present_config(options, err);
    if (!config)
        return false;
    /* With no config, so that the template's nodes are judged only by earlier_enforce_template. */
    struct invocation call = {.verb = &resume_verb, .options = options_new()};
    config_add_exclusions(config, call.options);
    /* The inventory may be gone, so it is read only if that can make a difference. */
    bool excludes =
        options_has(call.options, OPTION_EXCLUDE_GROUP) || options_has(call.options, OPTION_WHERE);
    const struct strlist *names = options_list(call.options, OPTION_EXCLUDE);
    for (size_t i = 0; i < names->count; i++)
        excludes |= !is_spent(options, names->items[i]);
    options_copy(call.options, options, OPTION_INVENTORY);
    bool ok = !excludes || keep_selected(&call, job, allowed, err) ||
              error_wrap(err, "with the config's exclusions");
    options_free(call.options);
    config_free(config);
    return ok;
}

bool earlier_enforce_template(struct options *options, const struct job *job, struct error *err)
{
    if (!options_has(options, OPTION_TEMPLATE))
        return true;
    struct config *config = config_load(options, err);
    size_t count = job->held.count ? job->held.count : preview_node_count(job);
    bool ok = config && check_nodes(options, config, job, err) &&
              template_enforce(config_template(config), options, count, err);
    config_free(config);
    return ok;
}
