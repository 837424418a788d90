#include "clusrun/verbs/runbook/written_step.h"

#include "clusrun/cli/values.h"
#include "clusrun/config/pair.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/spelling.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

#define KINDS "run, script, local, put, get or check"

static const struct {
    const char *name;
    unsigned option_sets;
} kinds[STEP_KIND_COUNT] = {
    [STEP_RUN] = {"run", FOR_RUN},
    [STEP_SCRIPT] = {"script", FOR_RUN},
    [STEP_LOCAL] = {"local", FOR_RUN},
    [STEP_PUT] = {"put", FOR_USUAL | FOR_COPY | FOR_PUT},
    [STEP_GET] = {"get", FOR_USUAL | FOR_COPY | FOR_GET},
    [STEP_CHECK] = {"check", FOR_CHECK | FOR_SUITE},
};

static const char *const own_keys[] = {"name", "if", "unless", "retry_for", "to", "args"};

/* What the keys of a step come to. */
struct step_reader {
    struct written_step *step;
    bool has_kind;
    bool is_list; /* the value of the key that gives the kind */
    char *target;
    struct strlist arguments;
};

const char *step_kind_name(enum step_kind kind)
{
    return kinds[kind].name;
}

unsigned step_kind_options(enum step_kind kind)
{
    return kinds[kind].option_sets;
}

static enum step_kind kind_named(const char *name)
{
    enum step_kind kind = 0;
    while (kind < STEP_KIND_COUNT && strcmp(name, kinds[kind].name) != 0)
        kind++;
    return kind;
}

static bool read_kind(void *self, const struct pair *pair, struct error *err)
{
    struct step_reader *reader = self;
    enum step_kind kind = kind_named(pair->name);
    if (kind == STEP_KIND_COUNT)
        return true;
    if (reader->has_kind)
        return error_set(err, "this step has '%s' already; begin the next one with a dash",
                         step_kind_name(reader->step->kind));
    reader->has_kind = true;
    reader->is_list = pair->value->kind == YAML_LIST;
    reader->step->kind = kind;
    return pair_read_texts(pair, &reader->step->words, err);
}

static bool read_text(const struct pair *pair, char **text, struct error *err)
{
    if (pair->value->count)
        return error_set(err, "expected text; quote it if it begins with a bracket or a brace");
    struct strlist texts = {0};
    bool ok = pair_read_texts(pair, &texts, err);
    *text = ok ? alloc_text(texts.items[0]) : NULL;
    strlist_free(&texts);
    return ok;
}

/* It is shown before each line of the step's output. */
static bool check_name(const char *name, struct error *err)
{
    struct buffer shown = {0};
    visible_text(&shown, name);
    bool is_plain = strcmp(buffer_text(&shown), name) == 0 && !strchr(name, ':');
    buffer_free(&shown);
    return (is_plain && strlen(name) <= STEP_LONGEST_NAME) ||
           error_set(err, "a name is one line of at most %d bytes, with no colon",
                     STEP_LONGEST_NAME);
}

static bool read_retry(struct written_step *step, const struct pair *pair, struct error *err)
{
    char *text = NULL;
    bool ok = read_text(pair, &text, err) && duration_parse(text, &step->retry_for, err);
    free(text);
    return ok;
}

/* Whether an option says how one piece of work is done, and not how the run as a whole goes. */
static bool is_of_step(enum option_id id)
{
    static const enum option_id ids[] = {OPTION_TIMEOUT,      OPTION_ENV,
                                         OPTION_WORKDIR,      OPTION_STDIN,
                                         OPTION_REMOTE_STDIN, OPTION_ARGV,
                                         OPTION_SUDO,         OPTION_SUDO_USER,
                                         OPTION_PTY,          OPTION_RAW,
                                         OPTION_OK_CODES,     OPTION_KILL_ON_DISCONNECT,
                                         OPTION_VERIFY,       OPTION_VERIFY_TIMEOUT,
                                         OPTION_REBOOT,       OPTION_ONLY,
                                         OPTION_SKIP};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (ids[i] == id)
            return true;
    unsigned sets = option_spec(id)->verbs & FOR_RECORDED;
    return sets && !(sets & ~(unsigned)(FOR_COPY | FOR_PUT | FOR_GET));
}

static bool refuse_unknown(const char *name, struct error *err)
{
    struct spelling spelling = {.typed = name};
    for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        spelling_offer(&spelling, kinds[kind].name);
    for (size_t i = 0; i < COUNT_OF(own_keys); i++)
        spelling_offer(&spelling, own_keys[i]);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (is_of_step(id))
            spelling_offer(&spelling, option_spec(id)->name);
    if (spelling.nearest)
        return error_set(err, "unknown key; did you mean '%s'?", spelling.nearest);
    return error_set(err, "unknown key; if it is a part of a command that has a comma, quote the "
                          "command. See clusrun-runbook(7)");
}

static bool read_option(const struct step_reader *reader, const struct pair *pair,
                        struct error *err)
{
    const struct written_step *step = reader->step;
    enum option_id id = option_by_name(pair->name, FOR_RECORDED);
    if (id == OPTION_COUNT)
        return refuse_unknown(pair->name, err);
    if (!is_of_step(id))
        return error_set(err, "this is for the whole run; put it under 'options:', or type it");
    if (reader->has_kind && !(option_spec(id)->verbs & step_kind_options(step->kind)))
        return error_set(err, "a '%s' step has no such option", step_kind_name(step->kind));
    return pair_read_option(step->options, id, pair, err);
}

static bool read_key(void *self, const struct pair *pair, struct error *err)
{
    struct step_reader *reader = self;
    struct written_step *step = reader->step;
    for (enum step_condition each = 0; each < STEP_CONDITION_COUNT; each++)
        if (strcmp(pair->name, step_condition_name(each)) == 0)
            return read_text(pair, &step->conditions[each], err);
    if (strcmp(pair->name, "name") == 0)
        return read_text(pair, &step->name, err) && check_name(step->name, err);
    if (strcmp(pair->name, "retry-for") == 0)
        return read_retry(step, pair, err);
    if (strcmp(pair->name, "to") == 0)
        return read_text(pair, &reader->target, err);
    if (strcmp(pair->name, "args") == 0)
        return pair_read_texts(pair, &reader->arguments, err);
    return kind_named(pair->name) != STEP_KIND_COUNT || read_option(reader, pair, err);
}

static bool check_shape(const struct step_reader *reader, struct error *err)
{
    const struct written_step *step = reader->step;
    const char *kind = step_kind_name(step->kind);
    bool copies = step->kind == STEP_PUT || step->kind == STEP_GET;
    bool is_command = step->kind == STEP_RUN || step->kind == STEP_LOCAL;
    if (!reader->has_kind)
        return error_set(err, "a step needs one of " KINDS);
    if (copies != (reader->target != NULL))
        return error_set(err, copies ? "a '%s' step needs 'to'" : "a '%s' step has no 'to'", kind);
    if (reader->arguments.count && step->kind != STEP_SCRIPT)
        return error_set(err, "only a 'script' step has 'args'");
    if (step->kind == STEP_SCRIPT && step->words.count > 1)
        return error_set(err, "a step has one script; give its arguments as 'args'");
    return !is_command || !reader->is_list || options_has(step->options, OPTION_ARGV) ||
           error_set(err,
                     "'%s' is a list: quote a command that begins with a bracket, give each "
                     "command a step, or add 'argv: true' for one command's words",
                     kind);
}

/* The first word of what it does, without its folder. */
static char *default_name(const struct written_step *step)
{
    const char *text = step->words.items[0] + strspn(step->words.items[0], " \t\r\n");
    char *word = alloc_bytes(text, strcspn(text, " \t\r\n"));
    const char *base = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
    char *name = alloc_text(
        *base && check_name(base, &(struct error){0}) ? base : step_kind_name(step->kind));
    free(word);
    return name;
}

/* As much of its first line as may be a name. */
static char *long_name(const struct written_step *step)
{
    char *words = strlist_join(&step->words, " ");
    char *text = words + strspn(words, " \t\r\n");
    text[least(strcspn(text, ":\n"), STEP_LONGEST_NAME)] = '\0';
    char *name = alloc_text(*text && check_name(text, &(struct error){0}) ? text : step->name);
    free(words);
    return name;
}

static bool anchor(char **path, const char *directory, struct error *err)
{
    char *whole = value_anchor(OPTION_RUNBOOK, *path, directory, err);
    if (whole)
        alloc_replace(path, whole);
    return whole != NULL;
}

/* Makes the words what they would be on the verb's command line. */
static bool arrange_words(struct step_reader *reader, const char *directory, struct error *err)
{
    struct written_step *step = reader->step;
    struct strlist *words = &step->words;
    bool sends_files = step->kind == STEP_PUT || step->kind == STEP_SCRIPT;
    for (size_t i = 0; sends_files && i < words->count; i++)
        if (!anchor(&words->items[i], directory, err))
            return false;
    if (step->kind == STEP_GET && !anchor(&reader->target, directory, err))
        return false;
    if (reader->target)
        strlist_add(words, reader->target);
    if (step->kind != STEP_SCRIPT)
        return true;
    bool ok = options_set(step->options, OPTION_SCRIPT, words->items[0], step->item->path, err);
    strlist_free(words);
    strlist_add_all(words, &reader->arguments);
    return ok;
}

bool written_step_read(struct written_step *step, const char *directory, struct error *err)
{
    struct step_reader reader = {.step = step};
    step->options = options_new();
    if (step->item->kind == YAML_TEXT) {
        error_set(err, "a step is not a bare command; write it as '- run: COMMAND'");
        return yaml_item_blame(step->item, err);
    }
    bool ok = yaml_item_expect(step->item, YAML_MAP, "a step", err) &&
              pairs_read(step->item, directory, read_kind, &reader, err) &&
              pairs_read(step->item, directory, read_key, &reader, err) &&
              (check_shape(&reader, err) || yaml_item_blame(step->item, err));
    step->is_named = step->name != NULL;
    if (ok && !step->is_named) {
        step->name = default_name(step);
        step->long_name = long_name(step);
    }
    ok = ok && (arrange_words(&reader, directory, err) || yaml_item_blame(step->item, err));
    free(reader.target);
    strlist_free(&reader.arguments);
    return ok;
}

void written_step_release(struct written_step *step)
{
    free(step->name);
    free(step->long_name);
    strlist_free(&step->words);
    options_free(step->options);
    for (enum step_condition each = 0; each < STEP_CONDITION_COUNT; each++)
        free(step->conditions[each]);
}
