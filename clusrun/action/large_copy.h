/*
 * Shell text for a piece of a dialogue. It defines `expect_large_copy`, to call before a `send` or
 * `receive` of many bytes.
 *
 * Those pass their data through tee, to sum it. tee moves 8 KiB at a time, and wakes sshd, tar and
 * cksum for each. So where the node's perl passes a test, it takes tee's place, with larger pieces
 * and pipes. The sums and their checks stay the same.
 */
#ifndef ACTION_LARGE_COPY_H
#define ACTION_LARGE_COPY_H

enum {
    LARGE_COPY_BYTES = 8 << 20 /* fewer do not pay for perl's start */
};

const char *large_copy_functions(void);

#endif
