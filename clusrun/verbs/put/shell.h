/* The shell functions that the pieces of a `put` call. */
#ifndef VERBS_PUT_SHELL_H
#define VERBS_PUT_SHELL_H

#include "common/buffer.h"

void put_shell_add_first(struct buffer *piece);  /* find the target, survey, and make stages */
void put_shell_add_orders(struct buffer *piece); /* receive files, and give them their places */

#endif
