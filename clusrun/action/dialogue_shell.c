#include "clusrun/action/dialogue_shell.h"

#include "common/embed.h"
#include "common/quote.h"

EMBED_SCRIPT(dialogue_script);

char *dialogue_shell_command(const char *stage)
{
    struct buffer text = {0};
    buffer_add_text(&text, "exec /bin/sh -c");
    quote_argument(&text, dialogue_script);
    buffer_format(&text, " clusrun %s", stage);
    quote_argument(&text, DIALOGUE_INPUT_DAMAGED);
    return buffer_take(&text);
}
