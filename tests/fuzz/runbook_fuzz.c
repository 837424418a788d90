/* A runbook. Whatever is accepted has steps, each with something to do and a name fit to show. */
#include "clusrun/verbs/runbook/runbook.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(const struct written_step *step)
{
    bool has_work = step->kind == STEP_SCRIPT ? options_has(step->options, OPTION_SCRIPT)
                                              : step->words.count > 0;
    return has_work && *step->name && strlen(step->name) <= STEP_LONGEST_NAME &&
           !strpbrk(step->name, ":\n\r\033");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    struct runbook *runbook = runbook_from("book.yaml", "/books", data, size, &err);
    if (!runbook) {
        if (!strstr(err.text, "book.yaml"))
            abort();
        return 0;
    }
    if (runbook_step(runbook, 0)->when != WHEN_OK || runbook_step(runbook, RUNBOOK_MOST_STEPS))
        abort();
    for (size_t i = 0; runbook_step(runbook, i); i++)
        if (!is_sound(runbook_step(runbook, i)))
            abort();
    runbook_free(runbook);
    return 0;
}
