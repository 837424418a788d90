/* ClusterShell's nodeset: computes a node set, and prints it. */
#include "clusrun/compat/clush_flags.h"
#include "clusrun/compat/clush_fold.h"
#include "clusrun/compat/clush_groups.h"
#include "clusrun/compat/nodeset_show.h"
#include "clusrun/compat/tool.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/lines.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "Usage: nodeset COMMAND [OPTION]... [SET | - | -x SET | -i SET | -X SET]...\n"                 \
    "Commands: -f  -e  -c  -r  -l[l[l]]  -L[L[L]]  --list-sources\n"                               \
    "Options:  -a  -s SOURCE  -G  --groupsconf FILE  -q  -S SEPARATOR  -O FORMAT\n"                \
    "          -I RANGES  --pick N  --split N\n"

enum {
    STDIN_LIMIT = 1 << 30,
    FLAG_SOURCES = FLAG_OF_TOOL,
    FLAG_SPLIT
};

static const struct option long_flags[] = {
    {"all", no_argument, NULL, 'a'},
    {"count", no_argument, NULL, 'c'},
    {"exclude", required_argument, NULL, 'x'},
    {"expand", no_argument, NULL, 'e'},
    {"fold", no_argument, NULL, 'f'},
    {"groupbase", no_argument, NULL, 'G'},
    {"groupsconf", required_argument, NULL, FLAG_GROUPS_CONF},
    {"groupsource", required_argument, NULL, 's'},
    {"groupsources", no_argument, NULL, FLAG_SOURCES},
    {"help", no_argument, NULL, 'h'},
    {"intersection", required_argument, NULL, 'i'},
    {"list", no_argument, NULL, 'l'},
    {"list-all", no_argument, NULL, 'L'},
    {"list-sources", no_argument, NULL, FLAG_SOURCES},
    {"output-format", required_argument, NULL, 'O'},
    {"pick", required_argument, NULL, FLAG_PICK},
    {"quiet", no_argument, NULL, 'q'},
    {"regroup", no_argument, NULL, 'r'},
    {"separator", required_argument, NULL, 'S'},
    {"slice", required_argument, NULL, 'I'},
    {"split", required_argument, NULL, FLAG_SPLIT},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"xor", required_argument, NULL, 'X'},
    {0},
};

static void keep_unshared(struct nodeset *left, const struct nodeset *other)
{
    struct nodeset *added = nodeset_copy(other);
    nodeset_subtract(added, left);
    nodeset_subtract(left, other);
    nodeset_unite(left, added);
    nodeset_free(added);
}

typedef void operation_fn(struct nodeset *set, const struct nodeset *other);

/* Those that precede the first set are applied in this order, however they were typed. */
static const struct operation {
    const char *flag;
    const char *long_flag;
    operation_fn *apply;
} operations[] = {
    {"-i", "--intersection", nodeset_intersect},
    {"-x", "--exclude", nodeset_subtract},
    {"-X", "--xor", keep_unshared},
};

struct nodeset_call {
    struct nodeset_view view;
    struct group_flags group_flags;
    struct clush_groups *groups;
    int question; /* 'h' or FLAG_VERSION */
    bool takes_all;
    bool is_quiet;
    uint64_t pick;
    const char *slice;
    struct strlist early[COUNT_OF(operations)];
    size_t early_count;
    struct strlist operands;
};

static bool set_command(struct nodeset_view *view, int command, struct error *err)
{
    if (view->command && view->command != command)
        return error_set(err, "give only one of -f, -e, -c, -r, -l, -L and --list-sources");
    view->command = command;
    view->detail++;
    return true;
}

static bool take_flag(void *context, int flag, const char *value, struct error *err)
{
    struct nodeset_call *call = context;
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (flag == operations[i].flag[1]) {
            strlist_add(&call->early[i], value);
            call->early_count++;
            return true;
        }
    switch (flag) {
    case 'a':
        return call->takes_all = true;
    case 'G':
        return call->group_flags.hides_source = true;
    case 'q':
        return call->is_quiet = true;
    case 'h':
    case FLAG_VERSION:
        call->question = flag;
        return true;
    case 'I':
        call->slice = value;
        return true;
    case 'O':
        call->view.format = value;
        return true;
    case 'S':
        call->view.separator = value;
        return true;
    case 's':
        call->group_flags.source = value;
        return true;
    case FLAG_GROUPS_CONF:
        call->group_flags.config = value;
        return true;
    case FLAG_PICK:
        return number_parse(value, 0, UINT32_MAX, &call->pick, err) || error_wrap(err, "--pick");
    case FLAG_SPLIT:
        return number_parse(value, 0, UINT32_MAX, &call->view.parts, err) ||
               error_wrap(err, "--split");
    default:
        return set_command(&call->view, flag, err);
    }
}

static bool add_stdin(const struct nodeset_call *call, struct nodeset *out, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read_descriptor(STDIN_FILENO, "stdin", STDIN_LIMIT, &text, err) &&
              clush_groups_add_lines(
                  call->groups, lines_from("stdin", buffer_text(&text), text.size, err), out, err);
    buffer_free(&text);
    return ok;
}

static bool apply(const struct nodeset_call *call, operation_fn *operation, const char *text,
                  struct nodeset *set, struct error *err)
{
    struct nodeset *operand = nodeset_new();
    struct strlist lines = {0};
    bool ok = true;
    if (strcmp(text, "-") == 0)
        ok = add_stdin(call, operand, err);
    else
        strlist_split(&lines, text, "\n");
    for (size_t i = 0; ok && i < lines.count; i++)
        ok = clush_groups_add(call->groups, lines.items[i], operand, err);
    operation(set, operand);
    strlist_free(&lines);
    nodeset_free(operand);
    return ok;
}

static bool apply_operands(const struct nodeset_call *call, struct nodeset *set, struct error *err)
{
    for (char **word = call->operands.items; word && *word; word++) {
        operation_fn *operation = nodeset_unite;
        for (size_t i = 0; i < COUNT_OF(operations); i++)
            if (strcmp(*word, operations[i].flag) == 0 ||
                strcmp(*word, operations[i].long_flag) == 0)
                operation = operations[i].apply;
        if (operation == nodeset_unite && **word == '-' && (*word)[1])
            return error_set(err, "%s: only -x SET, -i SET and -X SET may follow a node set",
                             *word);
        if (operation != nodeset_unite && !*++word)
            return error_set(err, "%s needs a node set", word[-1]);
        if (!apply(call, operation, *word, set, err))
            return false;
    }
    return true;
}

static bool lists_groups(const struct nodeset_call *call)
{
    return call->view.command == 'l' || call->view.command == 'L';
}

static bool compute(const struct nodeset_call *call, struct nodeset *set, struct error *err)
{
    bool ok = true;
    if (call->takes_all)
        ok = clush_groups_add(call->groups, "@*", set, err);
    else if (!call->operands.count && !lists_groups(call))
        ok = add_stdin(call, set, err);
    if (ok && call->early_count && !nodeset_count(set) && !call->is_quiet)
        notice("warning: no nodes come before the first -x, -i or -X");
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        for (size_t k = 0; ok && k < call->early[i].count; k++)
            ok = apply(call, operations[i].apply, call->early[i].items[k], set, err);
    return ok && apply_operands(call, set, err);
}

static bool keep_slice(const char *ranges, struct nodeset **set, struct error *err)
{
    char *text = alloc_format("at[%s]", ranges);
    struct nodeset *places = nodeset_parse(text, NULL, err);
    free(text);
    if (!places)
        return error_wrap(err, "-I");
    clush_sort(set);
    struct nodeset *slice = nodeset_new();
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(places); i++) {
        size_t place = strtoul(nodeset_name(places, i, name) + strlen("at"), NULL, 10);
        if (place < nodeset_count(*set))
            nodeset_add(slice, nodeset_name(*set, place, name));
    }
    nodeset_free(places);
    nodeset_free(*set);
    *set = slice;
    return true;
}

static bool answer(const struct nodeset_call *call, struct error *err)
{
    if (!clush_groups_check(call->groups, err))
        return false;
    if (call->view.command == FLAG_SOURCES)
        return nodeset_show_sources(call->groups, !call->is_quiet, err);
    struct nodeset *set = nodeset_new();
    bool ok = compute(call, set, err);
    if (ok && lists_groups(call)) {
        bool is_filtered = call->takes_all || call->early_count || nodeset_count(set);
        ok = nodeset_show_groups(&call->view, call->groups, is_filtered ? set : NULL, err);
    } else if (ok) {
        ok = !call->slice || keep_slice(call->slice, &set, err);
        if (call->pick)
            clush_pick(&set, call->pick);
        ok = ok && nodeset_show(&call->view, call->groups, &set, err);
    }
    nodeset_free(set);
    return ok;
}

int nodeset_run(char **words)
{
    struct nodeset_call call = {.view = {.separator = " ", .format = "%s"}};
    struct flag_reader reader = {"-:acefGhI:i:LlO:qrS:s:X:x:", long_flags, take_flag, &call, NULL};
    struct error err;
    int status = 0;
    if (!flags_read(words, &reader, &call.operands, &err) ||
        !(call.question || call.view.command ||
          error_set(&err, "give a command, such as -f, -e or -c; see --help"))) {
        status = CLUSH_STATUS_USAGE;
    } else if (call.question) {
        flags_describe("nodeset", call.question == 'h' ? USAGE : NULL);
    } else {
        call.groups = clush_groups_new(call.group_flags);
        status = answer(&call, &err) ? 0 : CLUSH_STATUS_ERROR;
    }
    if (status)
        notice("%s", err.text);
    clush_groups_free(call.groups);
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        strlist_free(&call.early[i]);
    strlist_free(&call.operands);
    return status;
}
