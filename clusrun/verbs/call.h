/* One call of the program, from its words to its exit status. */
#ifndef VERBS_CALL_H
#define VERBS_CALL_H

/* `words` is argv without the program's name. Errors are shown here. */
int call_carry_out(char **words);

#endif
