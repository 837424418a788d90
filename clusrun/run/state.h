/* A run as this folder's own files see it. */
#ifndef RUN_STATE_H
#define RUN_STATE_H

#include "clusrun/action/wait.h"
#include "clusrun/engine/engine.h"
#include "clusrun/run/audit.h"
#include "clusrun/run/run.h"
#include "clusrun/sink/formats.h"

struct run {
    const struct invocation *call;
    const struct options *options;
    struct past_run *past; /* the run that this goes on with, or NULL */

    struct manifest manifest;
    struct targets targets;
    struct round round;
    struct action action;
    struct wait_options wait;
    struct display display;
    struct sink observer; /* borrowed, or `{0}` */
    uint64_t every; /* milliseconds from the start of one round to the start of the next, or 0 */
    bool numbers_rounds;
    bool has_password;
    bool awaits_close;

    /* It owns all of these. */
    char *id;
    char *nodes_from;
    char *directory;
    struct strlist step_names;
    struct strlist always_names;
    struct strlist texts; /* of the action */
    struct setting *settings;
    bool *wanted;
    bool *down;
    struct result *earlier;
    struct uncollected_index *uncollected;
    bool *omitted;
    struct meter *meter;
    struct vault *vault;
    struct engine *engine;
    struct record *record;
    struct audit *audit;
    bool has_begun; /* a round under this id has */
};

/* Reads again the options that may change between commands, and gives the run a new id. */
void run_renew(struct run *run, const char *title);

bool run_find_directory(struct run *run, struct error *err);

/* The text of other actions is only a title, in which the name of a file is no mention. */
bool action_sends_its_text(const struct action *action);

bool run_plan_action(struct run *run, struct error *err);

/* Sets targets.durability, before the action is planned. */
bool run_fit_durability(struct run *run, struct error *err);

/* Whether more is to be done than to start each node's command, so that --detach cannot leave. */
bool run_needs_controller(const struct run *run);

/* Checks the limits against the nodes, and takes up the canaries and places of an earlier try. */
bool run_fit_rollout(struct run *run, struct error *err);
void run_note_down(struct run *run, const struct tally *tally); /* for the rounds that follow */
bool run_is_rolling(const struct run *run); /* it takes its nodes bit by bit, or through steps */

/* As run_round, with one more sink after the progress line. */
struct round_end run_round_with(struct run *run, bool is_recorded, struct sink view,
                                struct sink last, struct tally *tally);

/* The rounds of --every, into the open record. Shows what changes, and returns the exit status. */
int run_watch(struct run *run);

#endif
