#include "clusrun/action/mark.h"

#include "clusrun/action/remote.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define SUDO_RS_LEAD "[sudo: " /* what sudo-rs puts before the prompt that it is given */

enum {
    MOST_PID_DIGITS = 10,
    LONGEST_MARK = REMOTE_TOKEN_SIZE + 24
};

static bool skip(const char **at, const char *word)
{
    const char *rest = text_after(*at, word);
    *at = rest ? rest : *at;
    return rest != NULL;
}

/* Reads what follows a token. The token alone is no mark: `set -x` and error messages show it. */
static enum mark_kind read_word(const char **at, long *pid)
{
    enum mark_kind kind = MARK_NONE;
    if (skip(at, REMOTE_PASSWORD_WORD))
        return MARK_PASSWORD;
    if (skip(at, REMOTE_WORKDIR_WORD)) {
        kind = MARK_NO_WORKDIR;
    } else if (skip(at, REMOTE_INPUT_WORD)) {
        kind = MARK_NO_INPUT;
    } else if (skip(at, REMOTE_GRANTED_WORD)) {
        kind = MARK_GRANTED;
    } else if (skip(at, REMOTE_AGAIN_WORD)) {
        kind = MARK_AGAIN;
    } else if (skip(at, " ")) {
        size_t digits = strspn(*at, "0123456789");
        kind = digits && digits <= MOST_PID_DIGITS ? MARK_STARTED : MARK_NONE;
        *pid = strtol(*at, NULL, 10);
        *at += digits;
    }
    (void)skip(at, "\r");
    return skip(at, "\n") ? kind : MARK_NONE;
}

/* Where a mark may have begun whose end has not come yet. */
static size_t unfinished_from(const struct buffer *text, const char *token)
{
    size_t length = strlen(token);
    for (size_t at = text->size > LONGEST_MARK ? text->size - LONGEST_MARK : 0; at < text->size;
         at++) {
        const char *rest = text->data + at;
        size_t left = text->size - at;
        size_t lead = left < strlen(SUDO_RS_LEAD) ? left : strlen(SUDO_RS_LEAD);
        lead = memcmp(rest, SUDO_RS_LEAD, lead) == 0 ? lead : 0;
        if (memcmp(rest + lead, token, left - lead < length ? left - lead : length) == 0 &&
            !memchr(rest, '\n', left))
            return at;
    }
    return text->size;
}

struct mark mark_find(const struct buffer *text, const char *token)
{
    const char *start = buffer_text(text);
    const char *end = start + text->size;
    size_t length = strlen(token);
    for (const char *found = memmem(start, text->size, token, length); found;
         found = memmem(found + 1, (size_t)(end - found - 1), token, length)) {
        struct mark mark = {.before = (size_t)(found - start)};
        const char *at = found + length;
        mark.kind = read_word(&at, &mark.pid);
        mark.size = (size_t)(at - found);
        /* A traced or quoted command line shows the prompt too, but inside its quotes. */
        bool is_quoted = mark.kind == MARK_PASSWORD && found > start && found[-1] == '\'';
        size_t lead = strlen(SUDO_RS_LEAD);
        mark.has_tail = mark.kind == MARK_PASSWORD && mark.before >= lead &&
                        memcmp(found - lead, SUDO_RS_LEAD, lead) == 0;
        mark.before -= mark.has_tail ? lead : 0;
        mark.size += mark.has_tail ? lead : 0;
        if (mark.kind != MARK_NONE && !is_quoted)
            return mark;
    }
    return (struct mark){.before = unfinished_from(text, token)};
}
