#include "clusrun/compat/clush_conf.h"

#include "clusrun/compat/clush_groups.h"
#include "clusrun/compat/handover.h"
#include "clusrun/compat/ssh_arguments.h"
#include "common/alloc.h"
#include "common/ini.h"
#include "common/number.h"
#include "common/text.h"

#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define MAIN "Main"

static const struct {
    const char *key;
    const char *fallback;
} settings[] = {
    {"color", ""},
    {"command_prefix", ""},
    {"command_timeout", "0"},
    {"connect_timeout", "10"},
    {"fanout", "64"},
    {"maxrc", "no"},
    {"node_count", "yes"},
    {"password_prompt", "no"},
    {"scp_options", ""},
    {"scp_path", ""},
    {"ssh_options", ""},
    {"ssh_path", ""},
    {"ssh_user", ""},
    {"verbosity", "1"},
    /* -O may name these too, to no effect. */
    {"confdir", ""},
    {"fd_max", ""},
    {"history_size", ""},
    {"rcp_path", ""},
    {"rsh_options", ""},
    {"rsh_path", ""},
};

struct clush_conf {
    char *values[COUNT_OF(settings)];
};

/* COUNT_OF(settings) for an unknown key. */
static size_t index_of(const char *key)
{
    size_t i = 0;
    while (i < COUNT_OF(settings) && strcmp(settings[i].key, key) != 0)
        i++;
    return i;
}

/* `text` with `replacement` for each `sought`, to free. */
static char *replace_all(const char *text, const char *sought, const char *replacement)
{
    struct buffer out = {0};
    for (const char *found; (found = strstr(text, sought)); text = found + strlen(sought)) {
        buffer_add(&out, text, (size_t)(found - text));
        buffer_add_text(&out, replacement);
    }
    buffer_add_text(&out, text);
    return buffer_take(&out);
}

/* clush wants a percent sign written twice, even in a flag's value. */
static void set_value(struct clush_conf *conf, size_t index, const char *value)
{
    alloc_replace(&conf->values[index], replace_all(value, "%%", "%"));
}

static void take_section(struct clush_conf *conf, const struct ini *ini, const char *section)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (ini_get(ini, section, settings[i].key))
            set_value(conf, i, ini_get(ini, section, settings[i].key));
}

static bool read_confdirs(struct ini *ini, const char *main_directory, struct error *err)
{
    const char *setting = ini_get(ini, MAIN, "confdir");
    struct strlist directories = {0};
    bool ok = ssh_arguments_split(setting ? setting : "", &directories, err) ||
              error_set(err, "confdir: a quote or a backslash is left open");
    for (size_t i = 0; ok && i < directories.count; i++) {
        char *pattern = alloc_format("%s/*.conf", directories.items[i]);
        alloc_replace(&pattern, replace_all(pattern, "${CFGDIR}", "$CFGDIR"));
        alloc_replace(&pattern, replace_all(pattern, "$CFGDIR", main_directory));
        glob_t found;
        if (glob(pattern, 0, NULL, &found) == 0) {
            for (size_t k = 0; ok && k < found.gl_pathc; k++)
                ok = access(found.gl_pathv[k], R_OK) != 0 || ini_read(ini, found.gl_pathv[k], err);
            globfree(&found);
        }
        free(pattern);
    }
    strlist_free(&directories);
    return ok;
}

static bool read_files(struct ini *ini, const char *path, struct error *err)
{
    struct strlist paths = {0};
    if (path)
        strlist_add(&paths, path);
    else
        clush_config_paths("clush.conf", &paths);
    char *last = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++)
        if (path || access(paths.items[i], R_OK) == 0) {
            last = paths.items[i];
            ok = ini_read(ini, last, err);
        }
    ok = ok && (!last || read_confdirs(ini, dirname(last), err));
    strlist_free(&paths);
    return ok;
}

static bool take_override(struct clush_conf *conf, const char *text, struct error *err)
{
    char *key = alloc_text(text);
    char *value = text_cut(key, '=');
    size_t index = index_of(text_lower(text_trim(key)));
    bool ok = false;
    if (!value) {
        error_set(err, "-O %s: write KEY=VALUE", text);
    } else if (index == COUNT_OF(settings)) {
        error_set(err, "-O %s: clush.conf has no such setting", text);
    } else {
        set_value(conf, index, text_trim(value));
        ok = true;
    }
    free(key);
    return ok;
}

static bool take_mode(struct clush_conf *conf, const struct ini *ini, const char *mode,
                      struct error *err)
{
    char *section = alloc_format("mode:%s", mode);
    bool ok = strlist_has(ini_sections(ini), section) ||
              error_set(err, "-m %s: no file of clush.conf has a section [%s]", mode, section);
    if (ok)
        take_section(conf, ini, section);
    free(section);
    return ok;
}

struct clush_conf *clush_conf_load(const char *path, const struct strlist *overrides,
                                   const char *mode, struct error *err)
{
    struct clush_conf *conf = alloc_zeroed(1, sizeof *conf);
    struct ini *ini = ini_new();
    bool ok = read_files(ini, path, err);
    take_section(conf, ini, MAIN);
    for (size_t i = 0; ok && i < overrides->count; i++)
        ok = take_override(conf, overrides->items[i], err);
    ok = ok && (!mode || take_mode(conf, ini, mode, err));
    ini_free(ini);
    if (ok)
        return conf;
    clush_conf_free(conf);
    return NULL;
}

void clush_conf_free(struct clush_conf *conf)
{
    for (size_t i = 0; conf && i < COUNT_OF(settings); i++)
        free(conf->values[i]);
    free(conf);
}

const char *clush_conf_text(const struct clush_conf *conf, const char *key)
{
    size_t index = index_of(key);
    MUST(index == COUNT_OF(settings));
    return conf->values[index] ? conf->values[index] : settings[index].fallback;
}

bool clush_conf_flag(const struct clush_conf *conf, const char *key, bool *flag, struct error *err)
{
    const char *text = clush_conf_text(conf, key);
    *flag = text_is_one_of(text, (const char *const[]){"yes", "true", "on", "1", NULL});
    return *flag || text_is_one_of(text, (const char *const[]){"no", "false", "off", "0", NULL}) ||
           error_set(err, "%s: '%s' is neither yes nor no", key, text);
}

/* A negative time means no limit, as 0 does. */
static bool read_seconds(const struct clush_conf *conf, const char *key, uint64_t *milliseconds,
                         struct error *err)
{
    const char *text = clush_conf_text(conf, key);
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds < INT32_MAX))
        return error_set(err, "%s: '%s' is not a number of seconds", key, text);
    *milliseconds = seconds > 0 ? (uint64_t)(seconds * 1000 + 0.999) : 0;
    return true;
}

bool clush_conf_apply(const struct clush_conf *conf, struct options *options, struct error *err)
{
    const char *color = clush_conf_text(conf, "color");
    bool prompts = false;
    uint64_t limit = 0;
    if (!clush_conf_flag(conf, "password_prompt", &prompts, err) ||
        !read_seconds(conf, "command_timeout", &limit, err))
        return false;
    if (prompts)
        return error_set(err, "password_prompt is not supported; use clusrun --sudo or --ask-pass");
    char *timeout = alloc_format("%" PRIu64 "ms", limit);
    bool ok =
        handover_set(options, OPTION_FANOUT, clush_conf_text(conf, "fanout"), "fanout", err) &&
        (!limit || handover_set(options, OPTION_TIMEOUT, timeout, "command_timeout", err)) &&
        (!*color || handover_set(options, OPTION_COLOR, color, "color", err));
    free(timeout);
    return ok;
}

/* Adds the words that follow the program in `ssh_path` or `scp_path`. */
static bool add_program_words(const struct clush_conf *conf, const char *program,
                              struct strlist *words, struct error *err)
{
    char *key = alloc_format("%s_path", program);
    char *usual = alloc_format("/usr/bin/%s", program);
    struct strlist all = {0};
    bool ok = ssh_arguments_split(clush_conf_text(conf, key), &all, err);
    const char *const names[] = {program, usual, usual + strlen("/usr"), NULL};
    if (ok && all.count && !text_is_one_of(all.items[0], names))
        ok = error_set(err, "%s %s is not supported; only %s is", key, all.items[0], usual);
    for (size_t i = 1; i < all.count; i++)
        strlist_add(words, all.items[i]);
    strlist_free(&all);
    free(usual);
    free(key);
    return ok;
}

/* Most flags of scp are those of ssh. This rewrites, drops or refuses the others. */
static bool respell_for_ssh(struct strlist *words, struct error *err)
{
    struct strlist kept = {0};
    bool ok = true;
    for (char **word = words->items; ok && word && *word; word++) {
        if (text_starts_with(*word, "-l") || text_starts_with(*word, "-S"))
            ok = error_set(err, "scp argument %.2s: it is not supported", *word);
        else if (text_starts_with(*word, "-P"))
            strlist_adopt(&kept, alloc_format("-p%s", *word + 2));
        else if (**word != '-' || (*word)[1 + strspn(*word + 1, "BOprT")])
            strlist_add(&kept, *word);
    }
    strlist_free(words);
    *words = kept;
    return ok;
}

bool clush_conf_apply_ssh(const struct clush_conf *conf, bool is_copy, struct options *options,
                          struct error *err)
{
    const char *key =
        is_copy && *clush_conf_text(conf, "scp_options") ? "scp_options" : "ssh_options";
    const char *user = clush_conf_text(conf, "ssh_user");
    const char *home = text_from_environment("HOME", NULL);
    struct strlist words = {0};
    uint64_t limit = 0;
    bool ok = read_seconds(conf, "connect_timeout", &limit, err) &&
              add_program_words(conf, is_copy ? "scp" : "ssh", &words, err) &&
              ssh_arguments_split(clush_conf_text(conf, key), &words, err) &&
              (!is_copy || respell_for_ssh(&words, err));
    for (size_t i = 0; home && i < words.count; i++)
        if (text_starts_with(words.items[i], "~/"))
            alloc_replace(&words.items[i], alloc_format("%s%s", home, words.items[i] + 1));

    /* These come last, so the user's own arguments beat them. */
    strlist_split(&words, "-oForwardAgent=no -oForwardX11=no", " ");
    strlist_add(&words, is_copy ? "-oClearAllForwardings=yes" : "-oBatchMode=yes");
    if (*user)
        strlist_adopt(&words, alloc_format("-l%s", user));
    if (limit)
        strlist_adopt(&words, alloc_format("-oConnectTimeout=%" PRIu64, (limit + 999) / 1000));
    ok = ok && ssh_arguments_apply(&words, options, err);
    strlist_free(&words);
    return ok;
}
