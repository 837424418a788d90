/* The program's own messages. */
#ifndef COMMON_NOTICE_H
#define COMMON_NOTICE_H

/* Writes "clusrun: TEXT\n" to stderr in one piece, with control characters made visible. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For the answer to a key: as notice, and also on the terminal if stderr leads elsewhere. */
void notice_to_user(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
