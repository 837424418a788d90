#include "clusrun/run/preview_steps.h"

#include "clusrun/action/steps.h"
#include "clusrun/model/grouping.h"
#include "clusrun/model/json.h"
#include "clusrun/run/state.h"
#include "common/alloc.h"
#include "common/visible.h"

static const char *const lists[] = {"steps", "on_failure", "always"};

static void add_text(struct buffer *out, const char *label, const char *text)
{
    if (!text)
        return;
    buffer_format(out, "       %s: ", label);
    visible_text(out, text);
    buffer_add_byte(out, '\n');
}

static void add_time(struct buffer *out, const char *label, uint64_t milliseconds)
{
    if (milliseconds)
        buffer_format(out, "       %s: %.12gs\n", label, (double)milliseconds / 1000);
}

static void add_step(struct buffer *out, const struct step *step, size_t number)
{
    const struct command *command = &step->action.command;
    buffer_format(out, "%5zu. %s (%s", number, step->name,
                  step->directory ? "here" : "on the node");
    if (command->sudo) {
        buffer_add_text(out, ", through sudo as ");
        visible_text(out, command->sudo_user ? command->sudo_user : "root");
    }
    buffer_add_text(out, "): ");
    visible_text(out, step->title);
    buffer_add_byte(out, '\n');
    for (enum step_condition each = 0; each < STEP_CONDITION_COUNT; each++)
        add_text(out, step_condition_name(each), step->conditions[each]);
    add_text(out, "workdir", command->workdir);
    add_text(out, "stdin", command->input);
    add_time(out, "timeout", command->timeout);
    add_time(out, "retry for", step->retry_for);
    add_text(out, "reboot", step->wait.reboot ? "wait for a new boot id" : NULL);
    add_text(out, "verify", step->wait.verify);
    add_time(out, "verify timeout", step->wait.timeout);
}

static size_t steps_done(const struct run *run, size_t rank)
{
    return run->earlier ? run->earlier[rank].steps_done : 0;
}

static void add_places(struct buffer *out, const struct run *run)
{
    const struct strlist *names = &run->manifest.steps;
    struct grouping places = {0};
    for (size_t rank = 0; rank < run->targets.count; rank++) {
        size_t done = steps_done(run, rank);
        if (run->wanted[rank] && done)
            grouping_add(&places, done < names->count ? names->items[done] : "the always steps",
                         run->targets.nodes[rank].name);
    }
    for (size_t i = 0; i < places.count; i++) {
        buffer_format(out, "going on with %s: ", places.groups[i]->key);
        node_group_show(out, places.groups[i]);
        buffer_add_byte(out, '\n');
    }
    grouping_free(&places);
}

void preview_steps(struct buffer *out, const struct run *run)
{
    const struct steps *steps = steps_of(&run->action);
    const struct step *step = NULL;
    for (size_t i = 0, first = 0; steps && (step = steps_at(steps, i)); i++) {
        if (!i || step->when != steps_at(steps, i - 1)->when) {
            buffer_format(out, "%s:\n", lists[step->when]);
            first = i;
        }
        add_step(out, step, i - first + 1);
    }
    add_places(out, run);
}

void preview_steps_json(json_t *object, const struct run *run, size_t rank)
{
    const struct steps *steps = steps_of(&run->action);
    if (!steps)
        return;
    json_t *left = json_array();
    const struct step *step = NULL;
    for (size_t i = 0, passed = 0; (step = steps_at(steps, i)); i++) {
        if (step->when != WHEN_FAILED && passed++ < steps_done(run, rank))
            continue;
        json_t *item = json_object();
        json_put_text(item, "name", step->name);
        json_put_text(item, "list", lists[step->when]);
        json_put_text(item, "command", step->title);
        json_put(item, "local", json_boolean(step->directory != NULL));
        json_put(item, "sudo", json_boolean(step->action.command.sudo));
        json_put(item, "reboot", json_boolean(step->wait.reboot));
        MUST(json_array_append_new(left, item));
    }
    json_put(object, "steps", left);
}
