/*
 * Sorts what a node prints in a dialogue into our marked lines (see dialogue_shell.h), raw data,
 * and remarks: whatever else tools and start-up files print. A plain value; set the first five.
 */
#ifndef ACTION_DIALOGUE_READER_H
#define ACTION_DIALOGUE_READER_H

#include "clusrun/model/task.h"
#include "common/buffer.h"

struct dialogue_reader {
    const char *mark;                            /* the stage's name and a colon */
    bool (*line)(void *owner, const char *line); /* without the mark; false ends the reading */
    void (*data)(void *owner, const char *data, size_t size);
    void (*remark)(void *owner, struct buffer *line); /* it may change the line */
    void *owner;

    bool is_in_data;                     /* set by the owner while unmarked stdout is raw data */
    struct buffer unread[STREAM_COUNT];  /* what may be the start of a marked line */
    struct buffer remarks[STREAM_COUNT]; /* the unfinished line of each stream */
};

void dialogue_reader_add(struct dialogue_reader *reader, enum stream stream, const char *data,
                         size_t size);
void dialogue_reader_finish(struct dialogue_reader *reader); /* passes unfinished remarks on */
void dialogue_reader_clear(struct dialogue_reader *reader);

#endif
