#include "clusrun/verbs/runbook/runbook.h"

#include "clusrun/config/pair.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/spelling.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

struct runbook {
    struct yaml_file *file;
    char *directory;
    struct digest digest;
    struct options *options;
    struct written_step *steps;
    size_t count;
    size_t capacity;

    /* The top level's values, in the order of `sections`; each may be NULL. */
    const struct yaml_item *values[4];
};

/* The first three are in the order of enum when. */
static const char *const sections[] = {"steps", "on-failure", "always", "options"};

enum {
    OPTIONS_SECTION = 3
};

static bool find_section(void *self, const struct pair *pair, struct error *err)
{
    struct runbook *runbook = self;
    struct spelling spelling = {.typed = pair->name};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (strcmp(pair->name, sections[i]) == 0) {
            runbook->values[i] = pair->value;
            return true;
        }
        spelling_offer(&spelling, sections[i]);
    }
    if (spelling.nearest)
        return error_set(err, "unknown key; did you mean '%s'?", spelling.nearest);
    return error_set(err, "unknown key; a runbook has options, steps, on_failure and always");
}

static bool read_default(void *self, const struct pair *pair, struct error *err)
{
    const struct runbook *runbook = self;
    enum option_id id = option_by_name(pair->name, FOR_RUN);
    const char *nearest = id == OPTION_COUNT ? option_nearest(pair->name, FOR_RUN) : NULL;
    if (nearest)
        return error_set(err, "unknown option; did you mean '%s'?", nearest);
    if (id == OPTION_COUNT)
        return error_set(err, "unknown option; see clusrun(1)");
    if (option_spec(id)->traits & TRAIT_TYPED_ONLY)
        return error_set(err, "this option is for the command line only");
    return pair_read_option(runbook->options, id, pair, err);
}

/* A result names its step, so the name must tell which. A step with none may share its default. */
static bool check_name(const struct runbook *runbook, const struct written_step *step,
                       struct error *err)
{
    for (const struct written_step *other = runbook->steps; other < step; other++)
        if (other->is_named && step->is_named && other->when == step->when &&
            strcasecmp(other->name, step->name) == 0) {
            error_set(err, "the step on line %u is also named '%s'", other->item->line, step->name);
            return yaml_item_blame(step->item, err);
        }
    return true;
}

static bool read_steps(struct runbook *runbook, enum when when, struct error *err)
{
    const struct yaml_item *list = runbook->values[when];
    if (list && !yaml_item_expect(list, YAML_LIST, sections[when], err))
        return false;
    if (list && runbook->count + list->count > RUNBOOK_MOST_STEPS) {
        error_set(err, "more than the limit of %d steps", RUNBOOK_MOST_STEPS);
        return yaml_item_blame(list, err);
    }
    for (size_t i = 0; list && i < list->count; i++) {
        APPEND(runbook->steps, runbook->count, runbook->capacity,
               (struct written_step){.item = list->items[i], .when = when});
        struct written_step *step = &runbook->steps[runbook->count - 1];
        if (!written_step_read(step, runbook->directory, err) || !check_name(runbook, step, err))
            return false;
    }
    return true;
}

/* Names are all that tells `resume` whether steps have moved, so they should differ. */
static void tell_names_apart(struct runbook *runbook)
{
    bool *is_shared = alloc_zeroed(runbook->count, sizeof *is_shared);
    for (size_t i = 0; i < runbook->count; i++)
        for (size_t other = 0; other < runbook->count; other++)
            is_shared[i] |= other != i && runbook->steps[i].when == runbook->steps[other].when &&
                            strcmp(runbook->steps[i].name, runbook->steps[other].name) == 0;
    for (size_t i = 0; i < runbook->count; i++)
        if (is_shared[i] && !runbook->steps[i].is_named)
            alloc_replace(&runbook->steps[i].name, alloc_text(runbook->steps[i].long_name));
    free(is_shared);
}

static bool read_root(struct runbook *runbook, struct error *err)
{
    const struct yaml_item *root = yaml_file_root(runbook->file);
    if (root->kind == YAML_LIST) {
        error_set(err, "a runbook is not a list; put the line 'steps:' above its steps");
        return yaml_item_blame(root, err);
    }
    if (!yaml_item_expect(root, YAML_MAP, "a runbook", err) ||
        !pairs_read(root, NULL, find_section, runbook, err) || !read_steps(runbook, WHEN_OK, err))
        return false;
    if (!runbook->count) {
        error_set(err, "the runbook has no steps; list them under 'steps:'");
        return yaml_item_blame(runbook->values[WHEN_OK] ? runbook->values[WHEN_OK] : root, err);
    }
    const struct yaml_item *options = runbook->values[OPTIONS_SECTION];
    return read_steps(runbook, WHEN_FAILED, err) && read_steps(runbook, WHEN_ALWAYS, err) &&
           (!options || (yaml_item_expect(options, YAML_MAP, "options", err) &&
                         pairs_read(options, runbook->directory, read_default, runbook, err)));
}

struct runbook *runbook_from(const char *name, const char *directory, const void *data, size_t size,
                             struct error *err)
{
    struct runbook *runbook = alloc_zeroed(1, sizeof *runbook);
    runbook->file = yaml_file_from(name, data, size, err);
    runbook->directory = alloc_text(directory);
    runbook->options = options_new();
    digest_bytes(data, size, &runbook->digest);
    if (runbook->file && read_root(runbook, err)) {
        tell_names_apart(runbook);
        return runbook;
    }
    runbook_free(runbook);
    return NULL;
}

struct runbook *runbook_open(const char *path, struct error *err)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        error_set(err, "--runbook %s: give a regular file, as `resume` must read it again", path);
        return NULL;
    }
    struct buffer text = {0};
    char *copy = alloc_text(path);
    char *directory = NULL;
    bool ok = file_read(path, RUNBOOK_MOST_BYTES, &text, err) &&
              ((directory = realpath(dirname(copy), NULL)) ||
               error_system(err, errno, "cannot find the folder of %s", path));
    struct runbook *runbook =
        ok ? runbook_from(path, directory, buffer_text(&text), text.size, err) : NULL;
    free(directory);
    free(copy);
    buffer_free(&text);
    return runbook;
}

void runbook_free(void *self)
{
    struct runbook *runbook = self;
    if (!runbook)
        return;
    for (size_t i = 0; i < runbook->count; i++)
        written_step_release(&runbook->steps[i]);
    free(runbook->steps);
    options_free(runbook->options);
    free(runbook->directory);
    yaml_file_close(runbook->file);
    free(runbook);
}

const char *runbook_directory(const struct runbook *runbook)
{
    return runbook->directory;
}

const struct digest *runbook_digest(const struct runbook *runbook)
{
    return &runbook->digest;
}

const struct options *runbook_options(const struct runbook *runbook)
{
    return runbook->options;
}

struct written_step *runbook_step(const struct runbook *runbook, size_t position)
{
    return position < runbook->count ? &runbook->steps[position] : NULL;
}
