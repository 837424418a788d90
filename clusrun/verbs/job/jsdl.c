#include "clusrun/verbs/job/jsdl.h"

#include "clusrun/verbs/job/reader.h"
#include "common/alloc.h"

#include <string.h>
#include <strings.h>

/* Spaces are part of a value, unless an editor has put it on a line of its own. */
static const char *value_of(struct element *element)
{
    const char *text = xml_text(element);
    return text[strspn(text, " \t")] == '\n' ? xml_word(element) : text;
}

static void read_environment(struct jobfile *file, const struct element *program)
{
    for (struct element *at = NULL; (at = xml_next(program, at, "Environment"));) {
        const char *name = xml_attribute(at, "name");
        struct error why;
        if (!name)
            xml_refuse(at, "it needs the attribute name=\"NAME\"");
        else if (!jobfile_set_variable(file, name, value_of(at), &why))
            xml_refuse(at, "%s", why.text);
    }
}

static void read_program(struct jobfile *file, const struct element *program)
{
    char *executable = xml_copy_word(xml_only(program, "Executable"));
    if (!executable)
        xml_refuse(program, "it has no Executable");
    strlist_adopt(&file->command, executable ? executable : alloc_text(""));
    for (struct element *at = NULL; (at = xml_next(program, at, "Argument"));)
        strlist_add(&file->command, value_of(at));
    file->input = xml_copy_word(xml_only(program, "Input"));
    file->output = xml_copy_word(xml_only(program, "Output"));
    file->error = xml_copy_word(xml_only(program, "Error"));
    file->workdir = xml_copy_word(xml_only(program, "WorkingDirectory"));
    read_environment(file, program);
    struct element *limit = xml_only(program, "WallTimeLimit");
    file->wall_seconds = limit ? xml_count(limit, LONGEST_WALL_TIME) : 0;
    if (limit && !file->wall_seconds)
        xml_refuse(limit, "it must be a second at least; leave it out for no limit");
}

static const struct element *find_program(const struct element *description)
{
    static const char *const kinds[] = {"HPCProfileApplication", "POSIXApplication",
                                        "SPMDApplication"};
    const struct element *application = xml_only(description, "Application");
    const struct element *program = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct element *found = xml_only(application, kinds[i]);
        if (found && program)
            xml_refuse(found, "line %u has a program already; keep one of the two", program->line);
        program = found ? found : program;
    }
    if (!program)
        xml_refuse(description,
                   "there is nothing to run: it needs an Application that holds %s, %s or %s",
                   kinds[0], kinds[1], kinds[2]);
    return program;
}

static void read_description(struct jobfile *file, const struct element *description)
{
    const struct element *program = find_program(description);
    if (!program)
        return;
    const struct element *identification = xml_only(description, "JobIdentification");
    const struct element *resources = xml_only(description, "Resources");
    file->project = xml_copy_word(xml_next(identification, NULL, "JobProject"));
    file->name = xml_copy_word(xml_only(identification, "JobName"));
    read_program(file, program);
    jsdl_read_resources(file, resources, program);
    jsdl_read_stagings(file, description);
}

/* Adds a notice for each element, attribute and text that the reader has not asked for. */
static void report_unused(struct jobfile *file, struct element *element)
{
    if (!element->is_used) {
        jobfile_ignore(file, element->line, "%s", element->name);
        return;
    }
    (void)xml_attribute(element, "schemaLocation");
    for (size_t i = 0; i < element->attributes.count; i += 2)
        if (*element->attributes.items[i])
            jobfile_ignore(file, element->line, "the attribute %s of %s",
                           element->attributes.items[i], element->name);
    if ((element->first_child || !element->is_text_used) && *xml_word(element))
        jobfile_ignore(file, element->line, "the loose text in %s", element->name);
    for (struct element *child = element->first_child; child; child = child->next)
        report_unused(file, child);
}

bool jsdl_read(struct jobfile *file, const char *data, size_t size, struct error *err)
{
    struct xml_document document = {.path = file->path, .err = err};
    struct element *root = xml_parse(&document, data, size);
    if (!root)
        return false;
    const struct element *description = xml_only(root, "JobDescription");
    if (description && strcasecmp(root->name, "JobDefinition") == 0)
        read_description(file, description);
    else
        xml_refuse(root, "this is not JSDL, which is a JobDefinition that holds a JobDescription");
    root->is_used = true;
    report_unused(file, root);
    xml_free(root);
    return !document.has_failed;
}
