#include "clusrun/model/style.h"

const char *style_of_state(enum state state)
{
    if (state == STATE_OK)
        return STYLE_GOOD;
    return state == STATE_SKIPPED || state == STATE_RUNNING ? STYLE_ODD : STYLE_BAD;
}

void style_add(struct buffer *out, bool colored, const char *style, const char *text)
{
    if (colored)
        buffer_format(out, "%s%s" STYLE_PLAIN, style, text);
    else
        buffer_add_text(out, text);
}

void style_add_label(struct buffer *out, const char *label, bool is_failure, bool colored)
{
    const char *style = is_failure ? STYLE_BAD : STYLE_ODD;
    buffer_format(out, "  %s%-*s%s ", colored ? style : "", STYLE_LABEL_WIDTH, label,
                  colored ? STYLE_PLAIN : "");
}
