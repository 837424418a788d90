#include "clusrun/verbs/job/jsdl.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_WALL_TIME = 10 * 365 * 24 * 3600
};

bool jsdl_text(const struct element *parent, const char *name, char **text, struct error *err)
{
    struct element *child = NULL;
    if (!xml_only(parent, name, &child, err))
        return false;
    if (child && *xml_word(child))
        *text = alloc_text(xml_word(child));
    return true;
}

bool jsdl_count(struct element *element, uint64_t most, uint64_t *count, struct error *err)
{
    const char *text = xml_word(element);
    char *end = NULL;
    double number = strtod(text, &end);
    if (end > text && !*end && number >= 0 && number <= (double)most) {
        *count = (uint64_t)number;
        if ((double)*count >= number)
            return true;
    }
    error_set(err, "'%.100s' is not a whole number from 0 to %ju", text, (uintmax_t)most);
    return xml_blame(element, err);
}

bool jsdl_is_true(const char *text)
{
    return text && (strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0);
}

/* Spaces are part of a value, unless an editor has put it on a line of its own. */
static const char *value_of(struct element *element)
{
    const char *text = xml_text(element);
    return text[strspn(text, " \t")] == '\n' ? xml_word(element) : text;
}

static bool read_environment(struct jobfile *file, const struct element *program, struct error *err)
{
    for (struct element *at = NULL; (at = xml_next(program, at, "Environment"));) {
        const char *name = xml_attribute(at, "name");
        if (!(name ? jobfile_set_variable(file, name, value_of(at), err)
                   : error_set(err, "it needs the attribute name=\"NAME\"")))
            return xml_blame(at, err);
    }
    return true;
}

static bool read_wall_time(struct jobfile *file, const struct element *program, struct error *err)
{
    struct element *limit = NULL;
    if (!xml_only(program, "WallTimeLimit", &limit, err) ||
        (limit && !jsdl_count(limit, LONGEST_WALL_TIME, &file->wall_seconds, err)))
        return false;
    if (!limit || file->wall_seconds)
        return true;
    error_set(err, "it must be a second at least; leave it out for no limit");
    return xml_blame(limit, err);
}

static bool read_program(struct jobfile *file, const struct element *program, struct error *err)
{
    char *executable = NULL;
    if (!jsdl_text(program, "Executable", &executable, err))
        return false;
    if (!executable) {
        error_set(err, "it has no Executable");
        return xml_blame(program, err);
    }
    strlist_adopt(&file->command, executable);
    for (struct element *at = NULL; (at = xml_next(program, at, "Argument"));)
        strlist_add(&file->command, value_of(at));
    return jsdl_text(program, "Input", &file->input, err) &&
           jsdl_text(program, "Output", &file->output, err) &&
           jsdl_text(program, "Error", &file->error, err) &&
           jsdl_text(program, "WorkingDirectory", &file->workdir, err) &&
           read_environment(file, program, err) && read_wall_time(file, program, err);
}

static struct element *find_program(const struct element *description, struct error *err)
{
    static const char *const kinds[] = {"HPCProfileApplication", "POSIXApplication",
                                        "SPMDApplication"};
    struct element *application = NULL;
    struct element *program = NULL;
    if (!xml_only(description, "Application", &application, err))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct element *found = NULL;
        if (!xml_only(application, kinds[i], &found, err))
            return NULL;
        if (found && program) {
            error_set(err, "line %u has a program already; keep one of the two", program->line);
            xml_blame(found, err);
            return NULL;
        }
        program = found ? found : program;
    }
    if (!program) {
        error_set(err, "there is nothing to run: it needs an Application that holds %s, %s or %s",
                  kinds[0], kinds[1], kinds[2]);
        xml_blame(description, err);
    }
    return program;
}

static bool read_description(struct jobfile *file, const struct element *description,
                             struct error *err)
{
    struct element *identification = NULL;
    struct element *resources = NULL;
    const struct element *program = find_program(description, err);
    if (!program || !xml_only(description, "JobIdentification", &identification, err) ||
        !xml_only(description, "Resources", &resources, err))
        return false;
    struct element *project = xml_next(identification, NULL, "JobProject");
    if (project && *xml_word(project))
        file->project = alloc_text(xml_word(project));
    return jsdl_text(identification, "JobName", &file->name, err) &&
           read_program(file, program, err) && jsdl_read_resources(file, resources, program, err) &&
           jsdl_read_stagings(file, description, err);
}

static void name_the_rest(struct jobfile *file, struct element *element)
{
    if (!element->is_used) {
        jobfile_pass_over(file, element->path, element->line, "%s", element->name);
        return;
    }
    (void)xml_attribute(element, "schemaLocation");
    for (size_t i = 0; i < element->attributes.count; i += 2)
        if (*element->attributes.items[i])
            jobfile_pass_over(file, element->path, element->line, "the attribute %s of %s",
                              element->attributes.items[i], element->name);
    if ((element->first_child || !element->is_text_used) && *xml_word(element))
        jobfile_pass_over(file, element->path, element->line, "the loose text in %s",
                          element->name);
    for (struct element *child = element->first_child; child; child = child->next)
        name_the_rest(file, child);
}

bool jsdl_read(struct jobfile *file, const char *path, const char *data, size_t size,
               struct error *err)
{
    struct element *root = xml_parse(path, data, size, err);
    struct element *description = NULL;
    bool ok = root && xml_only(root, "JobDescription", &description, err);
    if (ok && (!description || strcasecmp(root->name, "JobDefinition") != 0)) {
        error_set(err, "this is not JSDL, which is a JobDefinition that holds a JobDescription");
        ok = xml_blame(root, err);
    }
    if (ok && description && read_description(file, description, err)) {
        root->is_used = true;
        name_the_rest(file, root);
    } else {
        ok = false;
    }
    xml_free(root);
    return ok;
}
