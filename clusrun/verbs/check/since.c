#include "clusrun/verbs/check/since.h"

#include "clusrun/model/json.h"
#include "clusrun/record/series.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

struct since {
    char *run_id;
    struct table *grades; /* of the failures, by key_of */
};

const char *change_name(enum change change)
{
    static const char *const names[] = {NULL, "new", "eased", "mended"};
    return names[change];
}

/* No node's name has a blank, and no check's is empty. To free(). */
static char *key_of(const char *node, const char *check)
{
    return alloc_format("%s %s", node, check ? check : "");
}

static void add_failure(struct table *grades, const char *node, const char *check, enum grade grade)
{
    char *key = key_of(node, check);
    *(enum grade *)table_ensure(grades, key, strlen(key), sizeof grade) = grade;
    free(key);
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool add_node(struct table *grades, const json_t *line)
{
    const char *node = text_at(line, "node");
    const char *state = text_at(line, "state");
    const json_t *checks = json_object_get(line, "checks");
    if (!node || !state || !json_is_array(checks))
        return false;
    if (strcmp(state, state_name(STATE_OK)) != 0)
        add_failure(grades, node, NULL, GRADE_CRITICAL);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const char *name = text_at(check, "name");
        const char *status = text_at(check, "status");
        if (!name || !status)
            return false;
        /* With no error, `unknown` says that the node gave no answer. */
        for (enum grade grade = GRADE_WARNING; grade <= GRADE_UNKNOWN; grade++)
            if (text_at(check, "error") && strcmp(status, grade_name(grade)) == 0)
                add_failure(grades, node, name, grade);
    }
    return true;
}

static struct table *parse_findings(const char *text)
{
    struct table *grades = table_new();
    bool ok = *text != '\0';
    while (ok && *text) {
        size_t size = strcspn(text, "\n");
        json_t *line = json_loadb(text, size, 0, NULL);
        ok = add_node(grades, line);
        json_decref(line);
        text += size + (text[size] != '\0');
    }
    if (ok)
        return grades;
    table_free(grades, free);
    return NULL;
}

static bool read_findings(struct since *since, const struct past_run *run, struct error *err)
{
    const struct manifest *manifest = past_run_manifest(run);
    if (!manifest->verb || strcmp(manifest->verb, "check") != 0)
        return error_set(err, "run %s is not a check", manifest->run_id);
    struct buffer text = {0};
    if (!past_run_read_file(run, FINDINGS_FILE, &text, err))
        error_wrap(err, "check %s has not ended, or has lost its findings", manifest->run_id);
    else if ((since->grades = parse_findings(buffer_text(&text))))
        since->run_id = alloc_text(manifest->run_id);
    else
        error_set(err, "the " FINDINGS_FILE " of check %s is damaged", manifest->run_id);
    buffer_free(&text);
    return since->run_id != NULL;
}

static bool read_run(struct since *since, const char *reference, struct error *err)
{
    struct past_run *run = past_run_open(reference, err);
    bool ok = run && read_findings(since, run, err);
    past_run_free(run);
    return ok;
}

/* The newest of a name may have been killed, or still be running. */
static bool read_earlier_namesake(struct since *since, const char *name)
{
    struct strlist ids = series_list(name);
    for (size_t i = 1; i < ids.count && !since->run_id; i++)
        (void)read_run(since, ids.items[i], &(struct error){0});
    strlist_free(&ids);
    return since->run_id != NULL;
}

struct since *since_open(const char *reference, bool may_be_first, struct error *err)
{
    struct since *since = alloc_zeroed(1, sizeof *since);
    struct past_run *run = past_run_open(reference, err);
    bool is_found = run != NULL;
    bool ok = run && (read_findings(since, run, err) || read_earlier_namesake(since, reference));
    past_run_free(run);
    if (!ok && may_be_first) {
        notice("--since: every failure counts as new, since %s",
               is_found ? err->text : "no earlier check was found");
        since->grades = table_new();
    }
    if (since->grades)
        return since;
    error_wrap(err, "--since");
    since_free(since);
    return NULL;
}

void since_free(struct since *since)
{
    if (!since)
        return;
    table_free(since->grades, free);
    free(since->run_id);
    free(since);
}

const char *since_run_id(const struct since *since)
{
    return since->run_id;
}

enum change since_change(const struct since *since, const char *node, const char *check,
                         enum grade now)
{
    char *key = key_of(node, check);
    const enum grade *failure = table_get(since->grades, key, strlen(key));
    free(key);
    enum grade then = failure ? *failure : GRADE_OK;
    if (now == then)
        return CHANGE_NONE;
    if (grade_is_worse(now, then))
        return CHANGE_NEW;
    return now == GRADE_OK ? CHANGE_MENDED : CHANGE_EASED;
}
