/* Signals by the names that SSH gives them, such as "TERM". */
#ifndef COMMON_SIGNAL_NAME_H
#define COMMON_SIGNAL_NAME_H

enum {
    SIGNAL_DIGITS_SIZE = 12
};

/* For a signal that has no name here, it writes the number into `digits` and returns that. */
const char *signal_name(int number, char digits[SIGNAL_DIGITS_SIZE]);

int signal_from_name(const char *name); /* the reverse; 0 for an unknown name */

#endif
