#include "clusrun/action/login_text.h"

#include "common/alloc.h"
#include "common/strlist.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define ENDED_EARLY "the login shell ended before it started the command"

enum {
    LONGEST_LINE = 200,
    MOST_BYTES = 1000
};

void login_text_add(struct buffer *text, const char *data, size_t size)
{
    const char *newline = strrchr(buffer_text(text), '\n');
    size_t length = newline ? strlen(newline + 1) : text->size;
    for (size_t i = 0; i < size; i++) {
        length = data[i] == '\n' ? 0 : length + 1;
        if (length <= LONGEST_LINE && data[i] && data[i] != '\r')
            buffer_add_byte(text, data[i]);
    }
    if (text->size > MOST_BYTES)
        buffer_consume(text, text->size - MOST_BYTES);
}

/* The last line that is not blank, without its trailing blanks; to free(). */
static char *last_line(const struct buffer *text)
{
    const char *start = buffer_text(text);
    const char *end = start + text->size;
    while (end > start && strchr(" \t\n", end[-1]))
        end--;
    const char *line = end;
    while (line > start && line[-1] != '\n')
        line--;
    return alloc_bytes(line, (size_t)(end - line));
}

static bool has_word(const char *line, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const char *at = line; (at = strcasestr(at, words[i])); at++)
            if ((at == line || strchr(" \t[(<", at[-1])) &&
                strchr(" \t])>:?.,/", at[strlen(words[i])]))
                return true;
    return false;
}

/* A slow login prints too, such as "Loading modules: ", so a colon alone is no proof. */
bool login_text_ends_in_question(const struct buffer *text)
{
    static const char *const phrases[] = {"y/n", "yes/no", "press enter", "press return",
                                          "press any key"};
    static const char *const requests[] = {"enter", "type",     "choose",     "choice",   "select",
                                           "code",  "password", "passphrase", "passcode", "pin"};
    char *line = last_line(text);
    const char *last = *line ? line + strlen(line) - 1 : NULL;
    bool is_prompt = last && strchr(":>", *last) && text->data[text->size - 1] != '\n';
    bool is_question = (last && *last == '?') || has_word(line, phrases, COUNT_OF(phrases)) ||
                       (is_prompt && has_word(line, requests, COUNT_OF(requests)));
    free(line);
    return is_question;
}

void login_text_quote(const struct buffer *text, const char *what, struct error *why)
{
    char *line = last_line(text);
    error_set(why, "%s%s%s", what, *line ? ": " : "", line);
    free(line);
}

/* sudo's refusal quotes all of our script. */
void login_text_explain_sudo(const struct buffer *text, struct error *why)
{
    char *line = last_line(text);
    const char *shell = strstr(line, "/sh -c ");
    if (shell)
        error_set(why,
                  "sudo did not start the command: %.*s/sh'; a program that sudoers allows can be "
                  "run with --argv, and without --env",
                  (int)(shell - line), line);
    else
        login_text_quote(text, "sudo did not start the command", why);
    free(line);
}

/* fish reads all of a command before it runs any, and exits 0 after a syntax error. */
void login_text_explain_exit(const struct buffer *text, int status, struct error *why)
{
    struct strlist lines = {0};
    strlist_split(&lines, buffer_text(text), "\n");
    const char *complaint = NULL;
    for (size_t i = 0; i < lines.count; i++)
        if (text_starts_with(lines.items[i], "fish: "))
            complaint = lines.items[i];
    if (complaint)
        error_set(why, "the login shell refused the command: %s", complaint);
    else if (status)
        login_text_quote(text, ENDED_EARLY, why);
    else
        error_set(why, ENDED_EARLY "; a forced command or a shell that is not Unix needs --raw");
    strlist_free(&lines);
}
