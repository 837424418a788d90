/* Options turned into the parts of a run. The parts borrow from the options: do not free them. */
#ifndef RUN_FROM_OPTIONS_H
#define RUN_FROM_OPTIONS_H

#include "clusrun/action/wait.h"
#include "clusrun/cli/options.h"
#include "clusrun/model/command.h"
#include "clusrun/model/round.h"
#include "clusrun/model/view.h"

struct access access_from_options(const struct options *options);
struct command command_from_options(const struct options *options, const char *text);
struct wait_options wait_from_options(const struct options *options);
struct rollout rollout_from_options(const struct options *options);
struct view view_from_options(const struct options *options);

/* The exit status of a finished run, which -S changes. */
struct tally;
int status_from_options(const struct options *options, const struct tally *tally);

#endif
