#include "clusrun/compat/pdsh_call.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/lines.h"
#include "common/number.h"
#include "common/text.h"
#include "hostlists/target.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMON_LETTERS "+:AF:KLM:NP:QR:VX:abdf:g:hij:l:qt:u:w:x:"
#define DEBIAN_DEFAULT_RCMD "/etc/pdsh/rcmd_default"

enum {
    DEFAULT_PDSH_FANOUT = 32,
    DEFAULT_CONNECT_SECONDS = 10,
    MOST_SECONDS = 300000000,
    RCMD_FILE_LIMIT = 4096
};

/* Each stands for a flag, which wins over it. */
static const struct {
    const char *name;
    char letter;
} variables[] = {{"FANOUT", 'f'},
                 {"PDSH_CONNECT_TIMEOUT", 't'},
                 {"PDSH_COMMAND_TIMEOUT", 'u'},
                 {"PDSH_RCMD_TYPE", 'R'},
                 {"PDSH_MISC_MODULES", 'M'}};

bool pdsh_check_rcmd(const char *name, struct error *err)
{
    return strcmp(name, "ssh") == 0 || strcmp(name, "exec") == 0 ||
           error_set(err, "the rcmd type '%s' is not supported, only ssh and exec", name);
}

void pdsh_split_list(struct strlist *pieces, const char *text)
{
    for (const char *end = text; *text; text = end += *end != '\0') {
        for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
            depth += (*end == '[') - (*end == ']');
        if (end > text)
            strlist_adopt(pieces, alloc_bytes(text, (size_t)(end - text)));
    }
}

static bool take_genders_flag(struct pdsh_genders_flags *flags, int letter, const char *value)
{
    if (letter == 'F')
        flags->file = value;
    else if (letter == 'g' || letter == 'X')
        pdsh_split_list(letter == 'g' ? &flags->wanted : &flags->unwanted, value);
    flags->has_wanted |= letter == 'g';
    flags->wants_all |= letter == 'a' || letter == 'A';
    flags->swaps_names |= letter == 'i';
    flags->skips_marked |= letter == 'a';
    return true;
}

static bool take_modules(struct pdsh_call *call, const char *list, struct error *err)
{
    struct strlist names = {0};
    pdsh_split_list(&names, list);
    call->groups = PDSH_GROUPS_UNSAID;
    call->names_slurm = strlist_has(&names, "slurm");
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        ok = text_is_one_of(name, (const char *const[]){"genders", "dshgroup", "slurm", NULL}) ||
             error_set(err, "the module '%s' is not supported, only " PDSH_MODULES, name);
        if (call->groups == PDSH_GROUPS_UNSAID && strcmp(name, "slurm") != 0)
            call->groups = strcmp(name, "genders") == 0 ? PDSH_GROUPS_GENDERS : PDSH_GROUPS_DSH;
    }
    strlist_free(&names);
    return ok;
}

static bool take_switch(struct pdsh_call *call, int letter)
{
    call->has_labels &= letter != 'N';
    call->keeps_domain |= letter == 'K';
    call->returns_status |= letter == 'S';
    call->fails_fast |= letter == 'k';
    call->is_batch |= letter == 'b';
    call->is_debugging |= letter == 'd';
    call->is_recursive |= letter == 'r';
    call->preserves |= letter == 'p';
    if (strchr("hVLQ", letter) || (letter == 'q' && !call->query))
        call->query = (char)letter;
    return true;
}

static bool take_flag(struct pdsh_call *call, int letter, const char *value, struct error *err)
{
    switch (letter) {
    case 'w':
    case 'x':
        strlist_add(letter == 'w' ? &call->included : &call->excluded, value);
        return true;
    case 'f':
        return number_parse(value, 1, INT32_MAX, &call->fanout, err);
    case 't':
        call->has_connect_seconds = true;
        return number_parse(value, 0, MOST_SECONDS, &call->connect_seconds, err);
    case 'u':
        return number_parse(value, 0, MOST_SECONDS, &call->command_seconds, err);
    case 'l':
        call->user = value;
        return target_check_user(value, err);
    case 'R':
        alloc_replace(&call->rcmd, alloc_text(value));
        return true;
    case 'M':
        return take_modules(call, value, err);
    case 'j':
    case 'P':
        strlist_add(letter == 'j' ? &call->jobs : &call->partitions, value);
        return true;
    case 'e':
        return true; /* where pdcp is on the nodes, which need none */
    default:
        return strchr("AFXagi", letter) ? take_genders_flag(&call->genders, letter, value)
                                        : take_switch(call, letter);
    }
}

static bool read_flags(struct pdsh_call *call, char **words, struct error *err)
{
    const char *letters = call->is_copy ? COMMON_LETTERS "e:pr" : COMMON_LETTERS "Sk";
    char **argv = words - 1; /* with the program's name */
    int count = 1;
    while (argv[count])
        count++;
    for (;;) {
        const char *word = argv[optind];
        int letter = getopt(count, argv, letters);
        if (letter == -1)
            break;
        if (letter == ':')
            return error_set(err, "-%c needs a value", optopt);
        if (letter == '?' && text_starts_with(word, "--"))
            return error_set(err, "%s is not supported; see %s -h", word, call->tool);
        if (letter == '?')
            return error_set(err, "-%c is not supported; see %s -h", optopt, call->tool);
        if (!take_flag(call, letter, optarg, err))
            return error_wrap(err, "-%c", letter);
    }
    for (int i = optind; i < count; i++)
        strlist_add(&call->operands, argv[i]);
    return true;
}

static bool read_default_rcmd(struct pdsh_call *call, struct error *err)
{
    const char *name = NULL;
    struct lines *lines = NULL;
    if (file_may_exist(DEBIAN_DEFAULT_RCMD)) {
        lines = lines_open(DEBIAN_DEFAULT_RCMD, RCMD_FILE_LIMIT, err);
        if (!lines)
            return false;
        char *line = lines_next(lines);
        name = line ? text_trim(line) : NULL;
    }
    call->rcmd = alloc_text(name && *name ? name : "ssh");
    lines_free(lines);
    return true;
}

/* pdsh takes the nodes to have the shell that the user has here. */
static char *make_path_setting(const char *path)
{
    const struct passwd *entry = getpwuid(getuid());
    bool is_csh = entry && text_ends_with(entry->pw_shell, "csh");
    return alloc_format("%s%s;", is_csh ? "setenv PATH " : "PATH=", path);
}

bool pdsh_call_read(struct pdsh_call *call, const char *tool, char **words, struct error *err)
{
    *call = (struct pdsh_call){.tool = tool,
                               .is_copy = strcmp(tool, "pdsh") != 0,
                               .fanout = DEFAULT_PDSH_FANOUT,
                               .connect_seconds = DEFAULT_CONNECT_SECONDS,
                               .has_labels = true};
    account_load(&call->account);
    call->user = call->account.name;
    const char *path = text_from_environment("DSHPATH", NULL);
    call->path_setting = path ? make_path_setting(path) : NULL;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = text_from_environment(variables[i].name, NULL);
        if (value && !take_flag(call, variables[i].letter, value, err))
            return error_wrap(err, "%s", variables[i].name);
    }
    return read_flags(call, words, err) && (call->rcmd || read_default_rcmd(call, err));
}

void pdsh_call_release(struct pdsh_call *call)
{
    account_free(&call->account);
    strlist_free(&call->operands);
    strlist_free(&call->included);
    strlist_free(&call->excluded);
    strlist_free(&call->genders.wanted);
    strlist_free(&call->genders.unwanted);
    strlist_free(&call->jobs);
    strlist_free(&call->partitions);
    free(call->rcmd);
    free(call->path_setting);
}
