/* What the summary of a run says about a task besides its state, in the order shown. */
#ifndef MODEL_REMARK_H
#define MODEL_REMARK_H

#include "clusrun/model/result.h"

enum remark {
    REMARK_UNCONFIRMED_STOP,
    REMARK_OUTPUT_ERROR,
    REMARK_OUTPUT_OPEN,
    REMARK_NOTE,
    REMARK_COUNT
};

const char *remark_label(enum remark remark);
const char *remark_text(enum remark remark, const struct result *result); /* NULL if it has none */

#endif
