#include "clusrun/run/title.h"

#include "common/quote.h"

char *title_of_command(const struct options *options, const struct strlist *words)
{
    if (options_has(options, OPTION_RUNBOOK)) {
        struct buffer title = {0};
        buffer_add_text(&title, "clusrun --runbook");
        quote_argument(&title, options_text(options, OPTION_RUNBOOK));
        return buffer_take(&title);
    }
    const char *script = options_text(options, OPTION_SCRIPT);
    if (!script && !options_has(options, OPTION_ARGV))
        return strlist_join(words, " ");
    struct buffer text = {0};
    if (script) {
        quote_word(&text, script);
        buffer_add_text(&text, words->count ? " " : "");
    }
    quote_command(&text, (const char *const *)words->items, words->count);
    return buffer_take(&text);
}

char *title_of_verb(const char *verb, const struct strlist *words, size_t most_bytes)
{
    struct buffer text = {0};
    buffer_format(&text, "clusrun %s", verb);
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_byte(&text, ' ');
        quote_word(&text, words->items[i]);
        if (text.size > most_bytes && i + 2 < words->count) {
            buffer_add_text(&text, " ...");
            i = words->count - 2;
        }
    }
    return buffer_take(&text);
}
