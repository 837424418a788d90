#include "clusrun/record/run_name.h"

#include "clusrun/record/run_id.h"

#include <string.h>
#include <strings.h>

#define FIRST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    LONGEST_NAME = 64
};

bool run_name_check(const char *name, struct error *err)
{
    if (!strspn(name, FIRST_CHARACTERS) || name[strspn(name, FIRST_CHARACTERS "._-")] ||
        strlen(name) > LONGEST_NAME)
        return error_set(err,
                         "'%.80s' cannot be a run's name: use up to %d letters, digits, '.', '_' "
                         "and '-', and begin with a letter or a digit",
                         name, LONGEST_NAME);
    if (strcasecmp(name, LAST_RUN) == 0)
        return error_set(err, "'%s' means the last run: choose another name", name);
    return !run_id_is_valid(name) ||
           error_set(err, "'%s' has the form of a run id: choose another name", name);
}

bool run_name_check_reference(const char *reference, struct error *err)
{
    return !reference || *reference ||
           error_set(err, "the run's name is empty; give an id, a name or an output directory");
}
