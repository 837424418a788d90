/* ClusterShell's clush: its flags, its choice of nodes, and the command or the copy. */
#include "clusrun/compat/clush_conf.h"
#include "clusrun/compat/clush_flags.h"
#include "clusrun/compat/clush_fold.h"
#include "clusrun/compat/clush_view.h"
#include "clusrun/compat/clush_work.h"
#include "clusrun/compat/node_files.h"
#include "clusrun/compat/tool.h"
#include "common/alloc.h"
#include "common/lines.h"
#include "common/notice.h"
#include "common/number.h"

#include <stdlib.h>
#include <string.h>

#define USAGE                                                                                      \
    "Usage: clush NODES [OPTION]... COMMAND\n"                                                     \
    "       clush NODES [OPTION]... --copy|--rcopy PATH... [--dest PATH] [-p]\n"                   \
    "Nodes:      -w SET  -x SET  -a  -g GROUP  -X GROUP  --hostfile FILE  --pick N\n"              \
    "            -s SOURCE  --groupsconf FILE\n"                                                   \
    "Output:     -b  -B  -L  -N  -S  -q  -v  -r  -G  --diff  --color WHEN\n"                       \
    "            --outdir DIR  --errdir DIR\n"                                                     \
    "Connecting: -f N  -l USER  -o SSH_ARGUMENTS  -t SECONDS  -u SECONDS  -R ssh|exec  -n\n"       \
    "Settings:   --conf FILE  -O KEY=VALUE  -m MODE\n"

enum {
    HOSTFILE_LIMIT = 1 << 28,
    FLAG_COLOR = FLAG_OF_TOOL,
    FLAG_CONF,
    FLAG_DEST,
    FLAG_DIFF,
    FLAG_ERRDIR,
    FLAG_HOSTFILE,
    FLAG_OUTDIR,
    FLAG_RCOPY,
    FLAG_END
};

static const struct option long_flags[] = {
    {"all", no_argument, NULL, 'a'},
    {"color", required_argument, NULL, FLAG_COLOR},
    {"command_timeout", required_argument, NULL, 'u'},
    {"conf", required_argument, NULL, FLAG_CONF},
    {"connect_timeout", required_argument, NULL, 't'},
    {"copy", no_argument, NULL, 'c'},
    {"dest", required_argument, NULL, FLAG_DEST},
    {"diff", no_argument, NULL, FLAG_DIFF},
    {"dshbak", no_argument, NULL, 'b'},
    {"errdir", required_argument, NULL, FLAG_ERRDIR},
    {"fanout", required_argument, NULL, 'f'},
    {"group", required_argument, NULL, 'g'},
    {"groupbase", no_argument, NULL, 'G'},
    {"groupsconf", required_argument, NULL, FLAG_GROUPS_CONF},
    {"groupsource", required_argument, NULL, 's'},
    {"help", no_argument, NULL, 'h'},
    {"hostfile", required_argument, NULL, FLAG_HOSTFILE},
    {"machinefile", required_argument, NULL, FLAG_HOSTFILE},
    {"maxrc", no_argument, NULL, 'S'},
    {"mode", required_argument, NULL, 'm'},
    {"nostdin", no_argument, NULL, 'n'},
    {"option", required_argument, NULL, 'O'},
    {"options", required_argument, NULL, 'o'},
    {"outdir", required_argument, NULL, FLAG_OUTDIR},
    {"pick", required_argument, NULL, FLAG_PICK},
    {"quiet", no_argument, NULL, 'q'},
    {"rcopy", no_argument, NULL, FLAG_RCOPY},
    {"regroup", no_argument, NULL, 'r'},
    {"user", required_argument, NULL, 'l'},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"worker", required_argument, NULL, 'R'},
    {0},
};

/* The flags that stand for a setting of clush.conf. A later row beats an earlier one. */
static const struct {
    const char *key;
    const char *value; /* NULL for the flag's own, which is ignored if it is "" or 0 */
    int flag;
} setting_flags[] = {
    {"verbosity", "0", 'q'},        {"verbosity", "2", 'v'},        {"maxrc", "yes", 'S'},
    {"fanout", NULL, 'f'},          {"ssh_user", NULL, 'l'},        {"ssh_options", NULL, 'o'},
    {"connect_timeout", NULL, 't'}, {"command_timeout", NULL, 'u'}, {"color", NULL, FLAG_COLOR},
};

struct clush_call {
    struct strlist given[FLAG_END]; /* each flag's values; "" for one that has none */
    struct strlist operands;
    bool copies;

    struct clush_conf *conf;
    struct clush_groups *groups;
    struct nodeset *nodes;
    struct clush_showing showing;
};

/* The flag's last value, or NULL. */
static const char *given(const struct clush_call *call, int flag)
{
    const struct strlist *values = &call->given[flag];
    return values->count ? values->items[values->count - 1] : NULL;
}

static bool refuse_empty(int flag, struct error *err)
{
    error_set(err, "the value is empty; is a shell variable not set?");
    for (const struct option *row = long_flags; flag >= FLAG_VERSION && row->name; row++)
        if (row->val == flag)
            return error_wrap(err, "--%s", row->name);
    return error_wrap(err, "-%c", flag);
}

static bool take_flag(void *context, int flag, const char *value, struct error *err)
{
    struct clush_call *call = context;
    /* To clush, an empty value of these is the same as none. */
    bool may_be_empty = flag == 'o' || flag == FLAG_COLOR || flag == FLAG_DEST;
    if (value && !*value && !may_be_empty)
        return refuse_empty(flag, err);
    strlist_add(&call->given[flag], value ? value : "");
    call->copies |= flag == 'c' || flag == FLAG_RCOPY;
    return true;
}

static bool check_usage(const struct clush_call *call, struct error *err)
{
    if (given(call, FLAG_DIFF) && given(call, 'L'))
        return error_set(err, "--diff does not go with -L");
    if (given(call, 'c') && given(call, FLAG_RCOPY))
        return error_set(err, "--copy does not go with --rcopy");
    if (call->copies && !call->operands.count)
        return error_set(err, "name the files to copy");
    return true;
}

static bool load_settings(struct clush_call *call, struct error *err)
{
    struct strlist overrides = {0};
    for (size_t i = 0; i < COUNT_OF(setting_flags); i++) {
        const char *value = given(call, setting_flags[i].flag);
        if (value && setting_flags[i].value)
            value = setting_flags[i].value;
        else if (value && !value[strspn(value, "0.")])
            value = NULL;
        if (value)
            strlist_adopt(&overrides, alloc_format("%s=%s", setting_flags[i].key, value));
    }
    strlist_add_all(&overrides, &call->given['O']);
    call->conf = clush_conf_load(given(call, FLAG_CONF), &overrides, given(call, 'm'), err);
    strlist_free(&overrides);
    return call->conf != NULL;
}

static bool add_sets(const struct clush_call *call, int flag, struct nodeset *out,
                     struct error *err)
{
    for (char **text = call->given[flag].items; text && *text; text++)
        if (!clush_groups_add(call->groups, *text, out, err))
            return error_wrap(err, "-%c", flag);
    return true;
}

/* `a,b[1,2]` stands for `@a,@b[1,2]`. */
static bool add_groups(const struct clush_call *call, int flag, struct nodeset *out,
                       struct error *err)
{
    bool ok = true;
    for (char **names = call->given[flag].items; ok && names && *names; names++) {
        struct buffer text = {0};
        bool in_brackets = false;
        for (const char *at = *names; *at; at++) {
            if (at == *names || (at[-1] == ',' && !in_brackets)) {
                buffer_add_byte(&text, '@');
                at += strspn(at, " ");
            }
            if (!*at)
                break;
            in_brackets = *at == '[' || (in_brackets && *at != ']');
            buffer_add_byte(&text, *at);
        }
        ok = strpbrk(buffer_text(&text), "!&^ ")
                 ? error_set(err, "'%s': only commas may join groups here; use -w '@a!@b'", *names)
                 : clush_groups_add(call->groups, buffer_text(&text), out, err);
        buffer_free(&text);
    }
    return ok || error_wrap(err, "-%c", flag);
}

static bool add_hostfiles(const struct clush_call *call, struct nodeset *out, struct error *err)
{
    for (char **path = call->given[FLAG_HOSTFILE].items; path && *path; path++)
        if (!clush_groups_add_lines(call->groups, lines_open(*path, HOSTFILE_LIMIT, err), out, err))
            return false;
    return true;
}

static bool select_nodes(struct clush_call *call, struct error *err)
{
    call->groups = clush_groups_new((struct group_flags){
        given(call, FLAG_GROUPS_CONF), given(call, 's'), given(call, 'G') != NULL});
    call->nodes = nodeset_new();
    struct nodeset *excluded = nodeset_new();
    uint64_t pick = 0;
    bool ok = clush_groups_check(call->groups, err) && add_sets(call, 'w', call->nodes, err) &&
              add_sets(call, 'x', excluded, err) && add_hostfiles(call, call->nodes, err) &&
              (!given(call, 'a') || clush_groups_add(call->groups, "@*", call->nodes, err)) &&
              add_groups(call, 'g', call->nodes, err) && add_groups(call, 'X', excluded, err) &&
              (!given(call, FLAG_PICK) ||
               number_parse(given(call, FLAG_PICK), 0, UINT32_MAX, &pick, err) ||
               error_wrap(err, "--pick"));
    nodeset_subtract(call->nodes, excluded);
    nodeset_free(excluded);
    if (pick)
        clush_pick(&call->nodes, pick);
    clush_sort(&call->nodes);
    return ok;
}

static enum clush_layout layout_of(const struct clush_call *call)
{
    bool gathers = given(call, 'b') || given(call, 'B');
    if (call->copies)
        return LAYOUT_LIVE;
    if (given(call, FLAG_DIFF))
        return LAYOUT_DIFF;
    if (given(call, 'L'))
        return gathers ? LAYOUT_BY_LINE : LAYOUT_BY_NODE;
    return gathers ? LAYOUT_GATHERED : LAYOUT_LIVE;
}

static bool choose_showing(struct clush_call *call, struct error *err)
{
    struct clush_showing *showing = &call->showing;
    const char *worker = given(call, 'R') ? given(call, 'R') : "ssh";
    uint64_t verbosity = 0;
    *showing =
        (struct clush_showing){.layout = layout_of(call),
                               .merges_stderr = given(call, 'B') && !call->copies,
                               .is_local = strcmp(worker, "exec") == 0,
                               .directories = {given(call, FLAG_OUTDIR), given(call, FLAG_ERRDIR)}};
    if (!showing->is_local && strcmp(worker, "ssh") != 0)
        return error_set(err, "-R %s is not supported; use ssh or exec", worker);
    if (!number_parse(clush_conf_text(call->conf, "verbosity"), 0, UINT32_MAX, &verbosity, err))
        return error_wrap(err, "verbosity");
    if (!clush_conf_flag(call->conf, "maxrc", &showing->returns_highest, err) ||
        !clush_conf_flag(call->conf, "node_count", &showing->counts_nodes, err))
        return false;
    showing->counts_nodes &= verbosity > 0;
    showing->tells_statuses = verbosity > 0 || !given(call, 'S');
    showing->is_also_live = verbosity == 2 && showing->layout != LAYOUT_BY_LINE;
    if (!given(call, 'r') || showing->layout == LAYOUT_LIVE)
        return true;

    /* A source that fails must do so before anything has run. */
    showing->regroup_by = call->groups;
    char *regrouped = clush_groups_regroup(call->groups, call->nodes, err);
    bool ok = regrouped != NULL;
    free(regrouped);
    return ok;
}

/* Leaves an error's text in `err` unless it has been shown. */
static int carry_out(struct clush_call *call, struct error *err)
{
    if (!check_usage(call, err))
        return CLUSH_STATUS_USAGE;
    if (!load_settings(call, err) || !select_nodes(call, err))
        return CLUSH_STATUS_ERROR;
    if (!nodeset_count(call->nodes)) {
        error_set(err, "no nodes are selected; nothing was run");
        return CLUSH_STATUS_USAGE;
    }
    if (!choose_showing(call, err))
        return CLUSH_STATUS_ERROR;

    struct handover handover = {.tool = "clush",
                                .options = options_new(),
                                .nodes = call->nodes,
                                .open_view = clush_view_open,
                                .judge = clush_judge,
                                .context = &call->showing,
                                .failure_status = CLUSH_STATUS_ERROR};
    struct clush_work work = {.words = &call->operands,
                              .conf = call->conf,
                              .is_local = call->showing.is_local,
                              .merges_stderr = call->showing.merges_stderr,
                              .forwards_stdin = !given(call, 'n'),
                              .destination = given(call, FLAG_DEST)};
    if (given(call, 'N'))
        MUST(!options_set(handover.options, OPTION_NO_PREFIX, NULL, NULL, err));
    char *command = NULL;
    bool ok = clush_conf_apply(call->conf, handover.options, err);
    if (ok && call->copies) {
        ok = clush_work_copy(&work, given(call, FLAG_RCOPY), &handover, err);
    } else if (ok) {
        handover.command = command = clush_work_command(&work, &handover, err);
        ok = command != NULL;
    }
    int status =
        ok && node_files_make_directories(call->showing.directories, err) && error_dismiss(err)
            ? handover_run(&handover)
            : CLUSH_STATUS_ERROR;
    free(command);
    strlist_free(&handover.paths);
    options_free(handover.options);
    return status;
}

int clush_run(char **words)
{
    struct clush_call call = {0};
    struct flag_reader reader = {"-:aBbcf:Gg:hLl:m:NnO:o:pqR:rSs:t:u:vw:X:x:", long_flags,
                                 take_flag, &call, &call.copies};
    struct error err = {0};
    int status = 0;
    if (!flags_read(words, &reader, &call.operands, &err))
        status = CLUSH_STATUS_USAGE;
    else if (given(&call, 'h') || given(&call, FLAG_VERSION))
        flags_describe("clush", given(&call, 'h') ? USAGE : NULL);
    else
        status = carry_out(&call, &err);
    if (*err.text)
        notice("%s", err.text);
    nodeset_free(call.nodes);
    clush_groups_free(call.groups);
    clush_conf_free(call.conf);
    strlist_free(&call.operands);
    for (size_t i = 0; i < COUNT_OF(call.given); i++)
        strlist_free(&call.given[i]);
    return status;
}
