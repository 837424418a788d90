#include "clusrun/action/dialogue_shell.h"

#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"

EMBED_SCRIPT(dialogue_script);

char *dialogue_shell_command(const char *stage)
{
    const char *words[] = {
        "exec", "/bin/sh", "-c", dialogue_script, "clusrun", stage, DIALOGUE_INPUT_DAMAGED};
    struct buffer text = {0};
    quote_command(&text, words, COUNT_OF(words));
    return buffer_take(&text);
}
