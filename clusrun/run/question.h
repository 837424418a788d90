/* A question for the user. It goes through /dev/tty, since stdin may be meant for the nodes. */
#ifndef RUN_QUESTION_H
#define RUN_QUESTION_H

enum answer {
    ANSWER_YES,
    ANSWER_NO,
    ANSWER_NO_TERMINAL
};

/* Shows `text`, which must be safe for a terminal, and " [y/N] ". Only y or yes is a yes. */
enum answer question_ask(const char *text);

#endif
