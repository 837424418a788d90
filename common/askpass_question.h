/* What a prompt of ssh or ssh-add is asking for. */
#ifndef COMMON_ASKPASS_QUESTION_H
#define COMMON_ASKPASS_QUESTION_H

#include <stdbool.h>
#include <stddef.h>

struct question {
    char *secret;        /* its name in the vault, to free(); NULL when it must not be answered */
    bool from_server;    /* whatever is answered, even nothing, is an attempt to log in */
    const char *text;    /* the part of the prompt that does not name the host */
    const char *account; /* USER@HOST within the prompt, of which ssh before 8.4 may say nothing */
    size_t account_size;
};

struct question question_of(const char *prompt);

#endif
