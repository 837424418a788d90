#include "clusrun/verbs/tune/report.h"

#include "clusrun/cli/verb.h"
#include "clusrun/verbs/tune/files.h"
#include "clusrun/verbs/tune/page.h"

#include <stdio.h>
#include <string.h>

int tune_report(const struct past_run *run, struct error *err)
{
    struct buffer text = {0};
    json_error_t why;
    bool was_read = tuned_read(run, &text, err);
    json_t *outcome = was_read ? json_loadb(buffer_text(&text), text.size, 0, &why) : NULL;
    buffer_free(&text);
    if (was_read && !outcome)
        error_set(err, TUNED_RESULT ":%d: %s", why.line, why.text);
    if (!outcome)
        return STATUS_NOT_STORED;
    const char *state = json_string_value(json_object_get(outcome, "state"));
    int status = state && strcmp(state, "ok") == 0 ? STATUS_OK : STATUS_NODES_FAILED;
    tuning_page(&text, outcome);
    (void)fputs(text.data, stdout);
    buffer_free(&text);
    json_decref(outcome);
    *err = (struct error){0};
    return status;
}
