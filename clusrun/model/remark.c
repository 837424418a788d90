#include "clusrun/model/remark.h"

#define UNCONFIRMED_STOP "the stop was not confirmed: the command may still be running"
#define OUTPUT_OPEN "may be cut short: it was still open after the command had ended"

const char *remark_label(enum remark remark)
{
    static const char *const labels[REMARK_COUNT] = {"warning", "output", "output", "note"};
    return labels[remark];
}

const char *remark_text(enum remark remark, const struct result *result)
{
    const char *const texts[REMARK_COUNT] = {
        [REMARK_UNCONFIRMED_STOP] = result->still_running ? UNCONFIRMED_STOP : NULL,
        [REMARK_OUTPUT_ERROR] = result->output_error,
        [REMARK_OUTPUT_OPEN] = result->output_open ? OUTPUT_OPEN : NULL,
        [REMARK_NOTE] = result->note,
    };
    return texts[remark];
}
