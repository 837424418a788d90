#include "clusrun/cli/help.h"

#include "clusrun/cli/switches.h"
#include "common/buffer.h"

enum {
    TERM_WIDTH = 24
};

static const char *const headings[SECTION_COUNT] = {
    [SECTION_SELECT] = "Select nodes", [SECTION_CONNECT] = "Connect", [SECTION_RUN] = "Run",
    [SECTION_ROLL] = "Roll out",       [SECTION_SHOW] = "Show",       [SECTION_OTHER] = "Other",
};

/* Empties `term`. */
static void add_row(struct buffer *out, struct buffer *term, const char *meaning)
{
    if (term->size >= TERM_WIDTH) {
        buffer_format(out, "  %s\n", buffer_text(term));
        buffer_truncate(term, 0);
    }
    buffer_format(out, "  %-*s%s\n", TERM_WIDTH, buffer_text(term), meaning);
    buffer_free(term);
}

static void add_section(struct buffer *out, const struct verb *verb, enum option_section section)
{
    bool has_heading = false;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        if (spec->section != section || !(spec->verbs & verb->option_sets))
            continue;
        if (!has_heading)
            buffer_format(out, "\n%s:\n", headings[section]);
        has_heading = true;

        struct buffer term = {0};
        if (spec->letter)
            buffer_format(&term, "-%c, ", spec->letter);
        buffer_format(&term, "--%s", spec->name);
        if (spec->value)
            buffer_format(&term, " %s", spec->value);
        add_row(out, &term, spec->help);
    }
}

static void add_switches(struct buffer *out)
{
    buffer_add_text(out, "\nHPC Pack switches (with these, selectors intersect and the format is "
                         "blocks):\n");
    for (size_t i = 0; switch_at(i); i++) {
        const struct switch_spec *spec = switch_at(i);
        struct buffer term = {0};
        buffer_format(&term, "/%s", spec->name);
        if (spec->value)
            buffer_format(&term, ":%s", spec->value);
        add_row(out, &term, spec->help);
    }
}

static void add_verbs(struct buffer *out, const struct verb *const *verbs)
{
    buffer_add_text(out, "\nVerbs (each has its own --help):\n");
    for (size_t i = 0; verbs[i]; i++)
        buffer_format(out, "  %-10s%s\n", verbs[i]->name, verbs[i]->summary);
}

char *help_text(const struct invocation *call)
{
    const struct verb *verb = call->verb;
    struct buffer out = {0};
    if (verb == call->verbs[0])
        buffer_format(&out, "Usage: clusrun [run] %s\n       clusrun VERB [options] ...\n",
                      verb->usage);
    else
        buffer_format(&out, "Usage: clusrun %s %s\n", verb->name, verb->usage);
    buffer_format(&out, "\n%s\nExamples:\n%s", verb->description, verb->examples);
    if (verb == call->verbs[0])
        add_verbs(&out, call->verbs);
    for (enum option_section section = 0; section < SECTION_COUNT; section++)
        add_section(&out, verb, section);
    if (verb->takes_command)
        add_switches(&out);
    buffer_add_text(&out, "\nThe manual is 'man clusrun'.\n");
    return buffer_take(&out);
}
