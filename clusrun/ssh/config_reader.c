#include "clusrun/ssh/config_reader.h"

#include "clusrun/ssh/program.h"
#include "clusrun/ssh/tokens.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"
#include "common/trust.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    MOST_QUESTIONS = 32
};

struct probe_answer {
    bool ok;
    char text[];
};

void config_reader_finish(struct config_reader *reader)
{
    strlist_free(&reader->ignorable);
    table_free(reader->answers, free);
    buffer_free(&reader->all_text);
}

/* The stdout of a program that succeeds, else NULL. `question` tells the runs apart; each is made
 * once. */
static const char *ask(struct config_reader *reader, const char *question,
                       const char *const *arguments)
{
    if (reader->is_sealed)
        return NULL;
    if (!reader->answers)
        reader->answers = table_new();
    struct probe_answer *answer = table_get(reader->answers, question, strlen(question));
    if (!answer && table_count(reader->answers) < MOST_QUESTIONS) {
        struct buffer output = {0};
        bool ok = program_ask(reader->account->surroundings, arguments, &output);
        answer = alloc_zeroed(1, sizeof *answer + output.size + 1);
        answer->ok = ok;
        memcpy(answer->text, buffer_text(&output), output.size);
        *table_slot(reader->answers, question, strlen(question)) = answer;
        buffer_free(&output);
    }
    return answer && answer->ok ? answer->text : NULL;
}

/* The settings that the installed ssh has with only this line. With -G, ssh connects nowhere. */
static const char *ask_ssh(struct config_reader *reader, const char *line)
{
    return ask(reader, line,
               (const char *[]){"ssh", "-G", "-F", "/dev/null", "-o", line, "localhost", NULL});
}

/* This tells a typing error from something that a newer or patched OpenSSH added. */
static bool ssh_accepts(struct config_reader *reader, const struct config_line *line)
{
    char *text = alloc_format("%s %s", line->keyword, line->rest);
    bool accepts = ask_ssh(reader, text);
    free(text);
    return accepts;
}

/* OpenSSH expands User and SetEnv from 10.0 on, and leaves a User from the command line alone. */
static bool ssh_expands(struct config_reader *reader, const struct ssh_setting *setting,
                        const struct config_line *line)
{
    enum slot slot = setting->keyword->slot;
    if (slot != SLOT_SET_ENV && (slot != SLOT_USER || !setting->origin.line))
        return false;
    const char *settings = tokens_are_in(line->rest) ? ask_ssh(reader, "SetEnv A=%%") : NULL;
    return settings && strstr(settings, "\nsetenv A=%\n");
}

/* FreeIPA writes `Match exec true` to leave out accounts whose shell runs no commands. */
static bool shell_runs_commands(void *reader)
{
    const struct account *account = ((const struct config_reader *)reader)->account;
    const char *shell = surroundings_variable(account->surroundings, "SHELL");
    if (!shell)
        shell = "/bin/sh";
    return *shell == '/' && ask(reader, "true", (const char *[]){shell, "-c", "true", NULL});
}

static void add_foreign(struct rules *rules, const char *what, struct ssh_origin origin)
{
    struct ssh_setting *setting = setting_foreign(what);
    setting->origin = origin;
    rules_add(rules, setting);
}

static bool read_unknown(struct config_reader *reader, struct rules *rules,
                         const struct config_line *line, struct ssh_origin origin,
                         struct error *err)
{
    if (ssh_accepts(reader, line)) {
        add_foreign(rules, line->keyword, origin);
        return true;
    }
    char *name = text_lower(alloc_text(line->keyword));
    bool ignored = false;
    for (size_t i = 0; !ignored && i < reader->ignorable.count; i++)
        ignored = pattern_list_matches(reader->ignorable.items[i], name);
    free(name);
    return ignored || error_set(err, "unknown keyword \"%s\" (see ssh_config(5))", line->keyword);
}

/* ssh decodes %40 and the like in a URI, and takes a # inside the word for a comment. */
static bool is_unusual_jump(const struct ssh_setting *setting)
{
    const char *hops = setting->words.items[0];
    return setting->keyword->slot == SLOT_PROXY_JUMP &&
           (strchr(hops, '#') || (strstr(hops, "://") && strchr(hops, '%')));
}

static bool read_setting(struct config_reader *reader, struct rules *rules,
                         const struct config_line *line, struct ssh_origin origin,
                         struct error *err)
{
    const struct keyword *keyword = keyword_find(line->keyword);
    if (!keyword)
        return read_unknown(reader, rules, line, origin, err);
    struct ssh_setting *setting = setting_parse(keyword, line, reader->account, err);
    if (!setting) {
        bool is_newer = origin.line && ssh_accepts(reader, line);
        if (is_newer && keyword->slot != SLOT_NONE)
            add_foreign(rules, keyword->name, origin);
        return is_newer;
    }
    if (is_unusual_jump(setting)) {
        setting_free(setting);
        add_foreign(rules, keyword->name, origin);
        return true;
    }
    setting->origin = origin;
    setting->has_tokens = ssh_expands(reader, setting, line);
    if (keyword->syntax == SYNTAX_ALGORITHMS &&
        !algorithms_check(keyword->algorithms, line->words.items[0], err) &&
        !ssh_accepts(reader, line)) {
        setting_free(setting);
        return error_wrap(err, "%s", keyword->name);
    }
    if (keyword->slot == SLOT_IGNORE_UNKNOWN)
        strlist_adopt(&reader->ignorable, text_lower(alloc_text(setting->words.items[0])));
    /* To ssh, a time of `none` is no value, so a later line may still give one. */
    if (keyword->slot == SLOT_NONE || setting->number < 0)
        setting_free(setting);
    else
        rules_add(rules, setting);
    return true;
}

static bool include_file(struct config_reader *reader, struct rules *rules, const char *path,
                         struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : errno == ENOENT)
        return true;
    if (reader->depth == CONFIG_DEPTH_LIMIT)
        return error_set(err, "Include nests more than %d deep; does %s include itself?",
                         CONFIG_DEPTH_LIMIT, path);
    reader->depth++;
    bool ok = trust_check_file(path, err) && config_read_file(reader, rules, path, err);
    reader->depth--;
    return ok;
}

static bool include_pattern(struct config_reader *reader, struct rules *rules, const char *word,
                            struct error *err)
{
    if (!*word || (*word == '~' && reader->system_directory))
        return error_set(err, "Include: \"%s\" is not a usable path here", word);
    const char *directory = reader->system_directory ? reader->system_directory : "~/.ssh";
    char *pattern = strchr("/~", *word) ? alloc_text(word) : alloc_format("%s/%s", directory, word);
    /* glob would take our own $HOME. */
    const char *home = surroundings_variable(reader->account->surroundings, "HOME");
    if (reader->account->surroundings && text_starts_with(pattern, "~/"))
        alloc_replace(&pattern, alloc_format("%s%s", home && *home ? home : reader->account->home,
                                             pattern + 1));
    glob_t paths = {0};
    int outcome = glob(pattern, GLOB_TILDE, NULL, &paths);
    bool ok = outcome == 0 || outcome == GLOB_NOMATCH || error_set(err, "cannot list %s", pattern);
    for (size_t i = 0; ok && i < paths.gl_pathc; i++)
        ok = include_file(reader, rules, paths.gl_pathv[i], err);
    globfree(&paths);
    free(pattern);
    return ok;
}

static bool read_include(struct config_reader *reader, struct rules *rules,
                         const struct strlist *words, struct ssh_origin origin, struct error *err)
{
    struct rules *included = rules_begin_include(rules);
    bool ok = true;
    for (size_t i = 0; ok && i < words->count; i++) {
        rules_begin_block(included, NULL, origin);
        if (reader->is_sealed || tokens_are_in(words->items[i]))
            add_foreign(included, "Include with tokens", origin);
        else
            ok = include_pattern(reader, included, words->items[i], err);
    }
    rules_end_include(rules, included);
    return ok;
}

static bool read_line(struct config_reader *reader, struct rules *rules,
                      const struct config_line *line, struct ssh_origin origin, struct error *err)
{
    bool is_host = strcasecmp(line->keyword, "Host") == 0;
    bool is_include = strcasecmp(line->keyword, "Include") == 0;
    if (!is_host && !is_include && strcasecmp(line->keyword, "Match") != 0)
        return read_setting(reader, rules, line, origin, err);
    if (!origin.line)
        return error_set(err, "%s only works in a file; name one with -F", line->keyword);
    if (is_include)
        return read_include(reader, rules, &line->words, origin, err);

    struct match_condition *condition =
        is_host ? condition_of_host(&line->words, err) : condition_of_match(&line->words, err);
    if (!condition)
        return false;
    condition_settle_exec_true(condition, shell_runs_commands, reader);
    reader->wants_final_pass |= condition_wants_final_pass(condition);
    rules_begin_block(rules, condition, origin);
    return true;
}

static bool read_text(struct config_reader *reader, struct rules *rules, char *text,
                      struct ssh_origin origin, struct error *err)
{
    struct config_line line;
    buffer_format(&reader->all_text, "%u ", origin.line);
    buffer_add(&reader->all_text, text, strlen(text) + 1);
    bool ok = config_line_split(text, &line, err) &&
              (!line.keyword || read_line(reader, rules, &line, origin, err));
    strlist_free(&line.words);
    return ok;
}

bool config_read_lines(struct config_reader *reader, struct rules *rules, struct lines *lines,
                       struct error *err)
{
    struct ssh_origin origin = {.name = strlist_keep(reader->names, lines_name(lines))};
    rules_begin_block(rules, NULL, origin);
    for (char *text = lines_next(lines); text; text = lines_next(lines)) {
        origin.line = lines_number(lines);
        if (read_text(reader, rules, text, origin, err))
            continue;
        /* The line at fault is enough: a long chain of includers would push the cause out. */
        if (reader->is_blamed)
            return false;
        reader->is_blamed = true;
        return lines_blame(lines, err);
    }
    return true;
}

bool config_read_file(struct config_reader *reader, struct rules *rules, const char *path,
                      struct error *err)
{
    if (reader->names->count >= CONFIG_FILE_LIMIT)
        return error_set(err, "more than %d files are included", CONFIG_FILE_LIMIT);
    struct buffer content = {0};
    file_add_stamp(&reader->all_text,
                   path); /* ssh reads it later, and may then find another text */
    bool ok = file_read(path, CONFIG_SIZE_LIMIT, &content, err);
    reader->bytes += content.size;
    if (ok && reader->bytes > CONFIG_SIZE_LIMIT)
        ok = error_set(err, "with %s, ssh_config is larger than the limit of %d bytes", path,
                       CONFIG_SIZE_LIMIT);
    struct lines *lines = ok ? lines_from(path, buffer_text(&content), content.size, err) : NULL;
    buffer_free(&content);
    ok = lines && config_read_lines(reader, rules, lines, err);
    lines_free(lines);
    return ok;
}

bool config_read_option(struct config_reader *reader, struct rules *rules, const char *option,
                        const char *text, struct error *err)
{
    char *copy = alloc_text(text);
    bool ok = read_text(reader, rules, copy, (struct ssh_origin){.name = option}, err);
    free(copy);
    return ok || error_wrap(err, "%s", option);
}
