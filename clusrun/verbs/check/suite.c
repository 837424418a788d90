#include "clusrun/verbs/check/suite.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/spelling.h"
#include "common/strlist.h"
#include "common/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    LONGEST_NAME = 100,
    LONGEST_RUN = 100000 /* Linux takes 128 KiB in one argument */
};

struct suite {
    struct buffer name;
    struct check *checks;
    size_t count;
    size_t capacity;
    struct table *names; /* the item that gave each */
    struct yaml_file **files;
    size_t file_count;
    struct strlist texts;
};

/* One key of one check. */
struct check_entry {
    struct suite *suite;
    struct check *check;
    const struct yaml_item *value;
    struct error *err;
};

const char *grade_name(enum grade grade)
{
    static const char *const names[] = {"ok", "warning", "critical", "unknown"};
    return names[grade];
}

bool grade_is_worse(enum grade one, enum grade other)
{
    static const int places[] = {[GRADE_WARNING] = 1, [GRADE_UNKNOWN] = 2, [GRADE_CRITICAL] = 3};
    return places[one] > places[other];
}

bool check_parse_number(const char *text, double *number)
{
    if (strcasecmp(text, "unlimited") == 0) {
        *number = INFINITY;
        return true;
    }
    /* strtod alone would take nan, inf and hexadecimal too. */
    if (!*text || text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end = NULL;
    *number = strtod(text, &end);
    return !*end && isfinite(*number);
}

char *check_trim(const char *text)
{
    text += strspn(text, BLANKS);
    size_t size = strlen(text);
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    return alloc_bytes(text, size);
}

static const char *keep_trimmed(struct suite *suite, const char *text)
{
    char *copy = check_trim(text);
    strlist_adopt(&suite->texts, copy);
    return copy;
}

static bool read_name(const struct check_entry *entry)
{
    const char *name = keep_trimmed(entry->suite, entry->value->text);
    if (!*name || strlen(name) > LONGEST_NAME)
        return error_set(entry->err, "it must have 1 to %d bytes", LONGEST_NAME);
    void **first = table_slot(entry->suite->names, name, strlen(name));
    const struct yaml_item *other = *first;
    if (other)
        return error_set(entry->err, "'%s' is also the name of the check at %s:%u", name,
                         other->path, other->line);
    *first = (void *)entry->value;
    entry->check->name = name;
    return true;
}

static bool read_run(const struct check_entry *entry)
{
    const char *run = entry->check->run = entry->value->text;
    if (!run[strspn(run, BLANKS)])
        return error_set(entry->err, "the command is empty");
    return strlen(run) <= LONGEST_RUN ||
           error_set(entry->err, "the command is past the limit of %d bytes", LONGEST_RUN);
}

static bool read_nodes(const struct check_entry *entry)
{
    const struct yaml_item *nodes = entry->check->nodes = entry->value;
    bool ok = nodes->kind == YAML_TEXT || (nodes->kind == YAML_LIST && nodes->count);
    for (size_t i = 0; ok && i < nodes->count; i++)
        ok = nodes->items[i]->kind == YAML_TEXT;
    return ok || error_set(entry->err, "write a node set, such as \"@GPU\", or a list of them");
}

static bool parse_severity(const char *text, enum grade *grade, struct error *err)
{
    for (*grade = GRADE_WARNING; *grade <= GRADE_CRITICAL; ++*grade)
        if (strcasecmp(text, grade_name(*grade)) == 0)
            return true;
    return error_set(err, "'%s' is neither warning nor critical", text);
}

static bool read_severity(const struct check_entry *entry)
{
    return parse_severity(entry->value->text, &entry->check->severity, entry->err);
}

static bool read_timeout(const struct check_entry *entry)
{
    return duration_parse(entry->value->text, &entry->check->timeout, entry->err) &&
           (entry->check->timeout || error_set(entry->err, "it must be more than 0"));
}

static bool read_clock(const struct check_entry *entry)
{
    return yaml_parse_flag(entry->value->text, &entry->check->clock, entry->err);
}

static bool read_same(const struct check_entry *entry)
{
    return yaml_parse_flag(entry->value->text, &entry->check->same, entry->err);
}

static bool read_equals(const struct check_entry *entry)
{
    entry->check->equals = keep_trimmed(entry->suite, entry->value->text);
    return true;
}

static bool read_match(const struct check_entry *entry)
{
    /* A block scalar ends in a newline, which no value does. */
    const char *text = entry->value->text;
    entry->check->match = strchr(text, '\n') ? keep_trimmed(entry->suite, text) : text;
    entry->check->pattern = check_pattern_new(entry->check->match, entry->err);
    return entry->check->pattern != NULL;
}

static bool read_nagios(const struct check_entry *entry)
{
    return yaml_parse_flag(entry->value->text, &entry->check->is_plugin, entry->err);
}

static bool parse_limit(struct bound *bound, struct error *err)
{
    return check_parse_number(bound->text, &bound->number) ||
           error_set(err, "'%s' is not a number; write it like 85, -0.5 or unlimited", bound->text);
}

static bool parse_distance(struct bound *bound, struct error *err)
{
    size_t size = strcspn(bound->text, " %");
    const char *unit = bound->text + size + strspn(bound->text + size, " ");
    bound->is_percent = strcmp(unit, "%") == 0;
    char *digits = alloc_bytes(bound->text, size);
    bool ok = (bound->is_percent || !*unit) && check_parse_number(digits, &bound->number) &&
              isfinite(bound->number) && bound->number >= 0;
    free(digits);
    return ok || error_set(err, "'%s' is not a distance; write it like 25%% or 5", bound->text);
}

/* A map such as {warning: 80, critical: 90}. */
static bool read_graded(const struct check_entry *entry, struct thresholds *rule,
                        bool (*parse)(struct bound *bound, struct error *err))
{
    const struct yaml_item *map = entry->value;
    struct buffer text = {0};
    bool ok = map->count || error_set(entry->err, "give warning, critical or both");
    for (size_t i = 0; ok && i < map->count; i++) {
        enum grade grade = GRADE_OK;
        ok = parse_severity(map->keys[i]->text, &grade, entry->err) &&
             (!rule->bounds[grade].text ||
              error_set(entry->err, "%s is given twice", grade_name(grade)));
        if (!ok)
            break;
        struct bound *bound = &rule->bounds[grade];
        bound->text = keep_trimmed(entry->suite, map->items[i]->text);
        ok = parse(bound, entry->err) || error_wrap(entry->err, "%s", grade_name(grade));
        buffer_format(&text, "%s%s: %s", i ? ", " : "{", grade_name(grade), bound->text);
    }
    buffer_add_byte(&text, '}');
    rule->text = strlist_keep(&entry->suite->texts, text.data);
    buffer_free(&text);
    return ok;
}

/* `direction` is 1 where a higher threshold lets more pass, and else -1. */
static bool read_thresholds(const struct check_entry *entry, struct thresholds *rule,
                            bool (*parse)(struct bound *bound, struct error *err), int direction)
{
    /* A plain value waits in the unused place for the check's severity, which may come later. */
    if (entry->value->kind == YAML_TEXT) {
        rule->text = rule->bounds[GRADE_OK].text = keep_trimmed(entry->suite, entry->value->text);
        return parse(&rule->bounds[GRADE_OK], entry->err);
    }
    if (!read_graded(entry, rule, parse))
        return false;
    const struct bound *warning = &rule->bounds[GRADE_WARNING];
    const struct bound *critical = &rule->bounds[GRADE_CRITICAL];
    return !warning->text || !critical->text || warning->is_percent != critical->is_percent ||
           warning->number * direction <= critical->number * direction ||
           error_set(entry->err, "the warning at %s would come after critical at %s; swap them",
                     warning->text, critical->text);
}

static bool read_min(const struct check_entry *entry)
{
    return read_thresholds(entry, &entry->check->min, parse_limit, -1);
}

static bool read_max(const struct check_entry *entry)
{
    return read_thresholds(entry, &entry->check->max, parse_limit, 1);
}

static bool read_outlier(const struct check_entry *entry)
{
    return read_thresholds(entry, &entry->check->outlier, parse_distance, 1);
}

static const struct {
    const char *name;
    bool (*read)(const struct check_entry *entry);
    enum yaml_kind kind; /* that its value may be, beside a text */
} keys[] = {
    {"name", read_name, YAML_TEXT},       {"run", read_run, YAML_TEXT},
    {"nodes", read_nodes, YAML_LIST},     {"severity", read_severity, YAML_TEXT},
    {"timeout", read_timeout, YAML_TEXT}, {"clock", read_clock, YAML_TEXT},
    {"equals", read_equals, YAML_TEXT},   {"match", read_match, YAML_TEXT},
    {"min", read_min, YAML_MAP},          {"max", read_max, YAML_MAP},
    {"same", read_same, YAML_TEXT},       {"outlier", read_outlier, YAML_MAP},
    {"nagios", read_nagios, YAML_TEXT},
};

static bool refuse_key(const struct yaml_item *key, struct error *err)
{
    struct spelling spelling = {.typed = key->text};
    struct buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        spelling_offer(&spelling, keys[i].name);
        buffer_format(&all, "%s%s", i ? ", " : "", keys[i].name);
    }
    if (spelling.nearest)
        error_set(err, "unknown key '%s'; did you mean '%s'?", key->text, spelling.nearest);
    else
        error_set(err, "unknown key '%s'; a check has %s", key->text, all.data);
    buffer_free(&all);
    return yaml_item_blame(key, err);
}

static bool read_entry(const struct check_entry *entry, const struct yaml_item *key)
{
    size_t index = 0;
    while (index < COUNT_OF(keys) && strcmp(keys[index].name, key->text) != 0)
        index++;
    if (index == COUNT_OF(keys))
        return refuse_key(key, entry->err);

    bool ok = false;
    /* Unquoted, `run: ! grep error log` would run without its `!`. */
    if (entry->value->has_tag)
        error_set(entry->err, "YAML drops a leading ! as a tag; quote the whole value");
    else if (entry->value->kind == YAML_EMPTY)
        error_set(entry->err, "it has no value; quote one that is empty, null or starts with #");
    else if (entry->value->kind != YAML_TEXT && entry->value->kind != keys[index].kind &&
             keys[index].read != read_nodes)
        error_set(entry->err, "it must be one value; quote one that starts with [ or {");
    else
        ok = keys[index].read(entry);
    if (!ok)
        error_wrap(entry->err, "%s", key->text);
    return ok || yaml_item_blame(key, entry->err);
}

static bool is_complete(const struct check *check, struct error *err)
{
    if (!check->name)
        return error_set(err, "this check has no 'name'");
    if (!check->run)
        return error_set(err, "the check '%s' has no 'run'", check->name);
    for (enum grade low = GRADE_WARNING; low <= GRADE_CRITICAL; low++) {
        for (enum grade high = GRADE_WARNING; high <= GRADE_CRITICAL; high++) {
            const struct bound *min = &check->min.bounds[low];
            const struct bound *max = &check->max.bounds[high];
            if (min->text && max->text && min->number > max->number)
                return error_set(err, "the check '%s' can never pass: min %s is above max %s",
                                 check->name, min->text, max->text);
        }
    }
    return true;
}

static void grade_plain_value(struct thresholds *rule, enum grade severity)
{
    if (rule->bounds[GRADE_OK].text)
        rule->bounds[severity] = rule->bounds[GRADE_OK];
    rule->bounds[GRADE_OK] = (struct bound){0};
}

static bool add_check(struct suite *suite, const struct yaml_item *item, struct error *err)
{
    if (!yaml_item_expect(item, YAML_MAP, "a check", err))
        return false;
    if (suite->count == SUITE_MOST_CHECKS) {
        error_set(err, "past the limit of %d checks", SUITE_MOST_CHECKS);
        return yaml_item_blame(item, err);
    }
    APPEND(suite->checks, suite->count, suite->capacity,
           (struct check){
               .file = item->path, .severity = GRADE_CRITICAL, .timeout = DEFAULT_TIMEOUT_MS});
    struct check *check = &suite->checks[suite->count - 1];
    for (size_t i = 0; i < item->count; i++)
        if (!read_entry(&(struct check_entry){suite, check, item->items[i], err}, item->keys[i]))
            return false;
    grade_plain_value(&check->min, check->severity);
    grade_plain_value(&check->max, check->severity);
    grade_plain_value(&check->outlier, check->severity);
    return is_complete(check, err) || yaml_item_blame(item, err);
}

static const struct yaml_item *find_list(const struct yaml_item *root, struct error *err)
{
    for (size_t i = 0; root->kind == YAML_MAP && i < root->count; i++) {
        if (strcmp(root->keys[i]->text, "checks") != 0) {
            error_set(err, "unknown key '%s'; the file has only 'checks'", root->keys[i]->text);
            yaml_item_blame(root->keys[i], err);
            return NULL;
        }
    }
    const struct yaml_item *list = yaml_item_get(root, "checks");
    if (list && list->kind == YAML_LIST && list->count)
        return list;
    error_set(err, "no checks; write 'checks:' and below it lines like "
                   "'- {name: kernel, run: uname -r, same: true}'");
    yaml_item_blame(list ? list : root, err);
    return NULL;
}

bool suite_add(struct suite *suite, const char *name, struct yaml_file *file, struct error *err)
{
    suite->files = alloc_resize(suite->files, suite->file_count + 1, sizeof(struct yaml_file *));
    suite->files[suite->file_count++] = file;
    buffer_format(&suite->name, "%s%s", suite->name.size ? "," : "", name);

    const struct yaml_item *list = find_list(yaml_file_root(file), err);
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_check(suite, list->items[i], err))
            return false;
    return list != NULL;
}

static bool mark_name(const struct suite *suite, const char *name, bool *marks, struct error *err)
{
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < suite->count; i++) {
        if (strcmp(suite->checks[i].name, name) == 0)
            return marks[i] = true;
        spelling_offer(&spelling, suite->checks[i].name);
    }
    if (spelling.nearest)
        return error_set(err, "no check is called '%s'; did you mean '%s'?", name,
                         spelling.nearest);
    return error_set(err, "no check is called '%s'; --dry-run lists them", name);
}

/* A name may have a comma of its own, so a value is a list only if no check is called so. */
static bool mark_names(const struct suite *suite, const struct strlist *values, bool *marks,
                       struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < values->count; i++) {
        struct strlist names = {0};
        if (!mark_name(suite, values->items[i], marks, &(struct error){0}))
            strlist_split(&names, values->items[i], ",");
        for (size_t each = 0; ok && each < names.count; each++) {
            char *name = check_trim(names.items[each]);
            ok = mark_name(suite, name, marks, err);
            free(name);
        }
        strlist_free(&names);
    }
    return ok;
}

bool suite_narrow(struct suite *suite, const struct strlist *only, const struct strlist *skip,
                  struct error *err)
{
    bool *is_chosen = alloc_zeroed(suite->count, sizeof *is_chosen);
    bool *is_skipped = alloc_zeroed(suite->count, sizeof *is_skipped);
    bool ok = (mark_names(suite, only, is_chosen, err) || error_wrap(err, "--only")) &&
              (mark_names(suite, skip, is_skipped, err) || error_wrap(err, "--skip"));
    size_t kept = 0;
    for (size_t i = 0; i < suite->count; i++) {
        if ((is_chosen[i] || !only->count) && !is_skipped[i])
            suite->checks[kept++] = suite->checks[i];
        else
            check_pattern_free(suite->checks[i].pattern);
    }
    suite->count = kept;
    free(is_chosen);
    free(is_skipped);
    return ok && (kept || error_set(err, "nothing to check: --only and --skip leave no check"));
}

struct suite *suite_new(void)
{
    struct suite *suite = alloc_zeroed(1, sizeof *suite);
    suite->names = table_new();
    return suite;
}

void suite_free(struct suite *suite)
{
    if (!suite)
        return;
    for (size_t i = 0; i < suite->count; i++)
        check_pattern_free(suite->checks[i].pattern);
    for (size_t i = 0; i < suite->file_count; i++)
        yaml_file_close(suite->files[i]);
    free(suite->files);
    free(suite->checks);
    table_free(suite->names, NULL);
    strlist_free(&suite->texts);
    buffer_free(&suite->name);
    free(suite);
}

const char *suite_name(const struct suite *suite)
{
    return buffer_text(&suite->name);
}

size_t suite_count(const struct suite *suite)
{
    return suite->count;
}

const struct check *suite_check(const struct suite *suite, size_t index)
{
    return &suite->checks[index];
}

bool suite_has_plugin(const struct suite *suite)
{
    for (size_t i = 0; i < suite->count; i++)
        if (suite->checks[i].is_plugin)
            return true;
    return false;
}
