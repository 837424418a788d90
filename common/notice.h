/* The program's own messages. */
#ifndef COMMON_NOTICE_H
#define COMMON_NOTICE_H

/* Writes "clusrun: TEXT\n" to stderr in one piece, with control characters made visible. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
