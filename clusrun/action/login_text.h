/* What a node prints before the start mark, kept to tell why its command did not start. */
#ifndef ACTION_LOGIN_TEXT_H
#define ACTION_LOGIN_TEXT_H

#include "common/buffer.h"
#include "common/error.h"

/* Appends to `text`, and keeps only the beginnings of its last few lines. */
void login_text_add(struct buffer *text, const char *data, size_t size);

bool login_text_ends_in_question(const struct buffer *text);

/* Sets `why` to `what`, followed by the last line if there is one. */
void login_text_quote(const struct buffer *text, const char *what, struct error *why);

/* Why sudo, or else the login shell, exited with no start mark. */
void login_text_explain_sudo(const struct buffer *text, struct error *why);
void login_text_explain_exit(const struct buffer *text, int status, struct error *why);

#endif
