#include "common/askpass_question.h"

#include "common/alloc.h"
#include "common/askpass.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* PAM puts its messages on the lines before a prompt. */
static const char *last_line(const char *text)
{
    const char *newline = strrchr(text, '\n');
    return newline ? newline + 1 : text;
}

/* A list of what is known, since "One-time password" and "New password" have the word too. */
bool askpass_wants_password(const char *prompt)
{
    static const char *const patterns[] = {
        "password",
        "password for *",
        "*'s password",
        "enter password",
        "your password",
        "enter your password",
        "login password",
        "unix password",
        "ldap password",
        "ldap password for *",
        "kerberos password",
        "kerberos password for *",
        "domain password",
        "ad password",
        "radius password",
        "first factor",
        NULL,
    };
    static const char *const codes[] = {"*one?time*\n*", "*otp*\n*", "*token*\n*", "*code*\n*",
                                        NULL};
    if (text_matches_any(prompt, codes))
        return false;
    prompt = last_line(prompt);
    prompt += strspn(prompt, " \r");
    size_t length = strlen(prompt);
    while (length && strchr(": ", prompt[length - 1]))
        length--;
    char *words = alloc_bytes(prompt, length);
    bool wanted = !strchr(words, '?') && text_matches_any(words, patterns);
    free(words);
    return wanted;
}

static char *passphrase_name(const char *prompt)
{
    static const struct {
        const char *before;
        const char *after;
    } forms[] = {
        {"Enter passphrase for key '", "': "},
        {"Enter passphrase for ", ": "},
        {"Bad passphrase, try again for ", ": "},
    };
    size_t length = strlen(prompt);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t before = strlen(forms[i].before);
        size_t after = strlen(forms[i].after);
        if (length > before + after && strncmp(prompt, forms[i].before, before) == 0 &&
            strcmp(prompt + length - after, forms[i].after) == 0) {
            char *path = alloc_bytes(prompt + before, length - before - after);
            char *name = alloc_format(VAULT_PASSPHRASE_FORMAT, path);
            free(path);
            return name;
        }
    }
    return NULL;
}

struct question question_of(const char *prompt)
{
    static const char *const local_questions[] = {"*(yes/no*", "Allow *", "Enter PIN for *",
                                                  "Confirm user presence*", NULL};
    /* ssh puts "(USER@HOST) " before a server's words, so they cannot pass for its own. */
    const char *label_end = prompt[0] == '(' ? strstr(prompt, ") ") : NULL;
    struct question question = {.text = label_end ? label_end + 2 : prompt, .account = prompt};
    if (!label_end) {
        question.secret = passphrase_name(prompt);
        if (question.secret || text_matches_any(prompt, local_questions))
            return question;
    }
    const char *account_end = label_end ? label_end : strstr(prompt, "'s password: ");
    question.account = label_end ? prompt + 1 : prompt;
    question.account_size = account_end ? (size_t)(account_end - question.account) : 0;
    question.from_server = true;
    if (askpass_wants_password(question.text))
        question.secret = alloc_text(VAULT_LOGIN);
    question.text = last_line(question.text);
    return question;
}
