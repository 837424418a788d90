#include "clusrun/compat/pdsh_targets.h"

#include "clusrun/compat/handover.h"
#include "clusrun/compat/pdsh_genders.h"
#include "clusrun/compat/pdsh_hostlist.h"
#include "clusrun/compat/pdsh_slurm.h"
#include "common/alloc.h"
#include "common/text.h"

#include <regex.h>
#include <stdlib.h>

struct choice {
    struct pdsh_targets *targets;
    bool has_list; /* hosts were given, if only an empty list, so no other source applies */
    struct nodeset *excluded;
    struct strlist filters; /* regular expressions, each after a + or a - */
    struct pdsh_genders *genders;
    bool uses_dsh; /* -g and -X name dsh's groups */
};

/* The first value that a host gets stays. Returns whether that is `value`. */
static bool remember(struct table *table, const char *host, const char *value)
{
    return strcmp(table_keep_first(table, host, value), value) == 0;
}

/* Cuts `[rcmd:][user@]` off the text, and returns the rest. */
static char *cut_access(char *text, const char **rcmd, const char **user)
{
    size_t length = strcspn(text, ":@[");
    if (text[length] == ':' && text[length + 1] != ':') {
        *rcmd = text;
        text = text_cut(text, ':');
    }
    if (!strchr(text, '@'))
        return text;
    *user = text;
    return text_cut(text, '@');
}

static bool add_hosts(struct choice *choice, char *item, bool excludes, struct error *err)
{
    const char *rcmd = NULL;
    const char *user = NULL;
    struct pdsh_targets *targets = choice->targets;
    struct nodeset *hosts = nodeset_new();
    bool ok = pdsh_hostlist_add(hosts, cut_access(item, &rcmd, &user), err) &&
              (!rcmd || pdsh_check_rcmd(rcmd, err)) && (!user || target_check_user(user, err));
    for (size_t i = 0; ok && !excludes && i < nodeset_count(hosts); i++) {
        char host[NODE_NAME_SIZE];
        nodeset_name(hosts, i, host);
        if ((user && !remember(targets->users, host, user)) ||
            (rcmd && !remember(targets->rcmds, host, rcmd)))
            ok = error_set(err, "%s is named with two users or rcmd types", host);
    }
    nodeset_unite(excludes ? choice->excluded : targets->hosts, hosts);
    nodeset_free(hosts);
    return ok;
}

static bool read_file(struct choice *choice, const char *path, bool excludes, struct error *err)
{
    choice->targets->has_read_stdin |= strcmp(path, "-") == 0;
    return pdsh_hostlist_read(excludes ? choice->excluded : choice->targets->hosts, path, err);
}

static bool take_item(struct choice *choice, char *item, bool excludes, struct error *err)
{
    item = text_trim(item);
    if (!excludes && *item == '-') {
        excludes = true;
        item = text_trim(item + 1);
    }
    if (*item == '/') {
        int length = (int)strlen(item + 1) - (item[1] && text_ends_with(item, "/"));
        strlist_adopt(&choice->filters,
                      alloc_format("%c%.*s", excludes ? '-' : '+', length, item + 1));
        return true;
    }
    choice->has_list |= !excludes;
    return *item == '^' ? read_file(choice, item + 1, excludes, err)
                        : add_hosts(choice, item, excludes, err);
}

static bool take_values(struct choice *choice, const struct strlist *values, bool excludes,
                        struct error *err)
{
    struct strlist items = {0};
    for (size_t i = 0; i < values->count; i++) {
        size_t before = items.count;
        pdsh_split_list(&items, strcmp(values->items[i], "-") == 0 ? "^-" : values->items[i]);
        /* pdsh would take `-w "$UNSET"` to mean every host of WCOLL. */
        choice->has_list |= !excludes && items.count == before;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++)
        ok = take_item(choice, items.items[i], excludes, err);
    strlist_free(&items);
    return ok || error_wrap(err, excludes ? "-x" : "-w");
}

/* A file may list `user@host`, which is also excluded as `host`. */
static bool is_not_excluded(void *excluded, const char *name)
{
    const char *at = strrchr(name, '@');
    return !nodeset_has(excluded, name) && !(at && nodeset_has(excluded, at + 1));
}

static bool matches(void *expression, const char *name)
{
    return regexec(expression, name, 0, NULL, 0) == 0;
}

static bool does_not_match(void *expression, const char *name)
{
    return !matches(expression, name);
}

static bool apply_filter(struct nodeset *hosts, const char *filter, struct error *err)
{
    regex_t expression;
    int code = regcomp(&expression, filter + 1, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char cause[sizeof err->text / 4];
        regerror(code, &expression, cause, sizeof cause);
        return error_set(err, "/%.200s/: %s", filter + 1, cause);
    }
    nodeset_filter(hosts, *filter == '+' ? matches : does_not_match, &expression);
    regfree(&expression);
    return true;
}

static bool add_other_names(const struct pdsh_genders *genders, const struct nodeset *hosts,
                            struct nodeset *out, struct error *err)
{
    bool ok = true;
    char name[NODE_NAME_SIZE];
    for (size_t i = 0, count = nodeset_count(hosts); ok && i < count; i++)
        ok = handover_add_node(out, pdsh_genders_other_name(genders, nodeset_name(hosts, i, name)),
                               err);
    return ok || error_wrap(err, "altname");
}

/* The nodes of the queries, under both of their names. */
static bool add_matches(const struct choice *choice, const struct strlist *queries,
                        struct nodeset *out, struct error *err)
{
    struct nodeset *found = nodeset_new();
    bool ok = pdsh_genders_query(choice->genders, queries, found, err) &&
              add_other_names(choice->genders, found, out, err);
    nodeset_unite(out, found);
    nodeset_free(found);
    return ok;
}

/* -g chooses among the hosts that were given, or else among all. */
static bool keep_wanted(struct choice *choice, const struct pdsh_genders_flags *flags,
                        struct error *err)
{
    struct nodeset **hosts = &choice->targets->hosts;
    if (!choice->has_list)
        nodeset_unite(*hosts, pdsh_genders_nodes(choice->genders));
    if (!choice->has_list || flags->has_wanted)
        pdsh_hostlist_sort(hosts);
    if (!flags->has_wanted)
        return true;
    struct nodeset *wanted = nodeset_new();
    bool ok = add_matches(choice, &flags->wanted, wanted, err) || error_wrap(err, "-g");
    nodeset_intersect(*hosts, wanted);
    nodeset_free(wanted);
    return ok;
}

static bool swap_names(struct choice *choice, struct error *err)
{
    struct nodeset *before = choice->targets->hosts;
    choice->targets->hosts = nodeset_new();
    bool ok = add_other_names(choice->genders, before, choice->targets->hosts, err);
    nodeset_free(before);
    nodeset_filter(choice->targets->hosts, is_not_excluded, choice->excluded);
    return ok;
}

static void remember_other_names(const struct choice *choice)
{
    struct pdsh_targets *targets = choice->targets;
    for (size_t i = 0; i < nodeset_count(targets->hosts); i++) {
        char name[NODE_NAME_SIZE];
        const char *at = strrchr(nodeset_name(targets->hosts, i, name), '@');
        const char *host = at ? at + 1 : name;
        const char *other = pdsh_genders_other_name_in_any_case(choice->genders, host);
        if (other != host && target_parse(other, &(struct target){0}, &(struct error){0}))
            remember(targets->other_names, name, other);
    }
}

/* `pdsh_rcmd_type=[user@]type` counts for a host that was given neither. */
static bool take_rcmd_attributes(const struct choice *choice, struct error *err)
{
    struct pdsh_targets *targets = choice->targets;
    bool ok = true;
    for (size_t i = 0; ok && i < nodeset_count(targets->hosts); i++) {
        char host[NODE_NAME_SIZE];
        size_t length = strlen(nodeset_name(targets->hosts, i, host));
        if (table_get(targets->users, host, length) || table_get(targets->rcmds, host, length))
            continue;
        char *value = alloc_text(pdsh_genders_rcmd(choice->genders, host));
        const char *rcmd = value ? text_cut(value, '@') : NULL;
        if (rcmd) {
            ok = target_check_user(value, err) || error_wrap(err, "pdsh_rcmd_type of %s", host);
            remember(targets->users, host, value);
        }
        rcmd = rcmd ? rcmd : value;
        if (rcmd && *rcmd)
            remember(targets->rcmds, host, rcmd);
        free(value);
    }
    return ok;
}

/* The first name of -g or -X that is a dsh group, or NULL. */
static const char *find_dsh_group(const struct pdsh_genders_flags *flags)
{
    const struct strlist *const lists[] = {&flags->wanted, &flags->unwanted};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (pdsh_hostlist_is_group(lists[list]->items[i]))
                return lists[list]->items[i];
    return NULL;
}

/* Loads genders, and decides whether -g and -X name dsh's groups instead. */
static bool load_groups(struct choice *choice, const struct pdsh_call *call, struct error *err)
{
    const struct pdsh_genders_flags *flags = &call->genders;
    bool names_genders = flags->file || flags->wants_all || flags->swaps_names;
    bool has_queries = flags->has_wanted || flags->unwanted.count;
    const char *group =
        call->groups == PDSH_GROUPS_UNSAID && !flags->file ? find_dsh_group(flags) : NULL;
    choice->uses_dsh = group || call->groups == PDSH_GROUPS_DSH;
    choice->genders =
        pdsh_genders_load(flags, names_genders || (has_queries && !choice->uses_dsh), err);
    return choice->genders &&
           (!group || !nodeset_count(pdsh_genders_nodes(choice->genders)) ||
            error_set(err,
                      "'%s' could be a dsh group or a genders query; give -M dshgroup or -M "
                      "genders, or set PDSH_MISC_MODULES",
                      group));
}

static bool read_dsh_groups(const struct strlist *names, struct nodeset *out, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = pdsh_hostlist_read_group(out, names->items[i], err);
    return ok;
}

static bool take_dsh_groups(struct choice *choice, const struct pdsh_genders_flags *flags,
                            struct error *err)
{
    if (flags->has_wanted && choice->has_list)
        return error_set(err, "-g with a dsh group cannot be used with -w, -j or -P");
    if (!read_dsh_groups(&flags->wanted, choice->targets->hosts, err) ||
        !read_dsh_groups(&flags->unwanted, choice->excluded, err))
        return false;
    if (flags->has_wanted)
        pdsh_hostlist_sort(&choice->targets->hosts);
    choice->has_list |= flags->has_wanted;
    return true;
}

/* A pdsh without its slurm module takes WCOLL inside a job too, so only -M puts the job first. */
static bool take_environment(struct choice *choice, const struct pdsh_call *call, struct error *err)
{
    const char *file = text_from_environment("WCOLL", NULL);
    const char *job = text_from_environment("SLURM_JOBID", NULL);
    if (!job || (file && !call->names_slurm))
        return !file || read_file(choice, file, false, err) || error_wrap(err, "WCOLL");
    struct strlist jobs = {0};
    strlist_add(&jobs, job);
    bool ok = pdsh_slurm_add_jobs(choice->targets->hosts, &jobs, err);
    strlist_free(&jobs);
    return ok || error_wrap(err, "SLURM_JOBID");
}

static bool exclude_marked(struct choice *choice, struct error *err)
{
    struct strlist queries = {0};
    strlist_add(&queries, "pdsh_all_skip");
    bool ok = add_matches(choice, &queries, choice->excluded, err);
    strlist_free(&queries);
    return ok;
}

static bool choose(struct choice *choice, const struct pdsh_call *call, struct error *err)
{
    const struct pdsh_genders_flags *flags = &call->genders;
    if (flags->wants_all && flags->has_wanted)
        return error_set(err, "-a and -A cannot be used with -g");
    if (!take_values(choice, &call->included, false, err) ||
        !take_values(choice, &call->excluded, true, err) ||
        !(pdsh_slurm_add_partitions(choice->targets->hosts, &call->partitions, err) ||
          error_wrap(err, "-P")) ||
        !(pdsh_slurm_add_jobs(choice->targets->hosts, &call->jobs, err) || error_wrap(err, "-j")))
        return false;
    choice->has_list |= call->partitions.count || call->jobs.count;
    if (!load_groups(choice, call, err) ||
        (choice->uses_dsh && !take_dsh_groups(choice, flags, err)))
        return false;
    bool asks_genders = flags->wants_all || (flags->has_wanted && !choice->uses_dsh);
    if (asks_genders ? !keep_wanted(choice, flags, err)
                     : !choice->has_list && !take_environment(choice, call, err))
        return false;
    if (flags->skips_marked && !exclude_marked(choice, err))
        return false;
    if (!choice->uses_dsh && !add_matches(choice, &flags->unwanted, choice->excluded, err))
        return error_wrap(err, "-X");
    nodeset_filter(choice->targets->hosts, is_not_excluded, choice->excluded);
    for (size_t i = 0; i < choice->filters.count; i++)
        if (!apply_filter(choice->targets->hosts, choice->filters.items[i], err))
            return false;
    /* Hosts from genders go by their other names, and -i reverses the rule. */
    bool is_from_genders = asks_genders && !choice->has_list;
    if (is_from_genders != flags->swaps_names && !swap_names(choice, err))
        return false;
    remember_other_names(choice);
    return take_rcmd_attributes(choice, err);
}

bool pdsh_targets_find(struct pdsh_targets *targets, const struct pdsh_call *call,
                       struct error *err)
{
    *targets = (struct pdsh_targets){.hosts = nodeset_new(),
                                     .users = table_new(),
                                     .rcmds = table_new(),
                                     .other_names = table_new()};
    struct choice choice = {.targets = targets, .excluded = nodeset_new()};
    bool ok = choose(&choice, call, err) &&
              (nodeset_count(targets->hosts) || error_set(err, "no remote hosts specified"));
    pdsh_genders_free(choice.genders);
    strlist_free(&choice.filters);
    nodeset_free(choice.excluded);
    return ok;
}

void pdsh_targets_release(struct pdsh_targets *targets)
{
    nodeset_free(targets->hosts);
    table_free(targets->users, free);
    table_free(targets->rcmds, free);
    table_free(targets->other_names, free);
}

const char *pdsh_targets_user(const struct pdsh_targets *targets, const struct pdsh_call *call,
                              const char *host)
{
    const char *user = table_get(targets->users, host, strlen(host));
    return user ? user : call->user;
}

bool pdsh_targets_are_local(const struct pdsh_targets *targets, const struct pdsh_call *call,
                            bool *are_local, struct error *err)
{
    for (size_t i = 0; i < nodeset_count(targets->hosts); i++) {
        char host[NODE_NAME_SIZE];
        nodeset_name(targets->hosts, i, host);
        const char *own = table_get(targets->rcmds, host, strlen(host));
        const char *rcmd = own ? own : call->rcmd;
        if (!pdsh_check_rcmd(rcmd, err))
            return own ? error_wrap(err, "%s", host) : false;
        bool is_local = strcmp(rcmd, "exec") == 0;
        if (i && is_local != *are_local)
            return error_set(err, "the rcmd types ssh and exec cannot be mixed in one call");
        *are_local = is_local;
    }
    return true;
}
