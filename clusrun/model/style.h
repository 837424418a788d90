/* The colours of the terminal views. */
#ifndef MODEL_STYLE_H
#define MODEL_STYLE_H

#include "clusrun/model/result.h"
#include "common/buffer.h"

enum {
    STYLE_LABEL_WIDTH = 11
};

#define STYLE_GOOD "\x1b[32m"
#define STYLE_BAD "\x1b[31m"
#define STYLE_ODD "\x1b[33m"
#define STYLE_NAME "\x1b[36m"
#define STYLE_PLAIN "\x1b[0m"

const char *style_of_state(enum state state);

/* Appends `text`, in `style` if `colored`. */
void style_add(struct buffer *out, bool colored, const char *style, const char *text);

/* The first column of a line of the summary. */
void style_add_label(struct buffer *out, const char *label, bool is_failure, bool colored);

#endif
