/*
 * The agent: the one task that srun starts on each node. srun gives all tasks the same stdin, cuts
 * their output into lines, and tells exit statuses only in prose. So commands are children of the
 * agent, and all that passes between it and us is lines.
 *
 * It is agent.pl where the node has perl, and else the bash in agent.sh, which is slower: a shell
 * can hold no NUL and wait for only one pipe, so it starts two programs for each piece of output.
 *
 * An order is `,TASK,TASK, VERB NUMBER SIZE WORDS;` and then SIZE bytes and a newline. The address
 * `,all,` is every task. A report is `~KIND NUMBER TEXT`, after the task's label from srun.
 * NUMBER is a channel unless said otherwise.
 */
#ifndef TRANSPORT_SLURM_AGENT_H
#define TRANSPORT_SLURM_AGENT_H

#include "common/strlist.h"

enum agent_verb {
    AGENT_PATTERN = 'p', /* keep the bytes, escaped for %b, as pattern NUMBER */
    AGENT_OPEN = 'o',    /* WORDS: whether it takes input, a pattern, and edits as KEEP:DROP:ADD */
    AGENT_WRITE = 'w',   /* base64 for stdin; one at a time */
    AGENT_END_INPUT = 'e',
    AGENT_CREDIT = 'm',
    AGENT_CLOSE = 'c',
};

enum agent_report {
    REPORT_HELLO = 'h', /* NUMBER is the task, and TEXT is Slurm's name for the node */
    REPORT_BEAT = 'b',
    REPORT_GONE = 'q',
    REPORT_OBEYED = 'k', /* for each order but a pattern */
    REPORT_STARTED = 's',
    REPORT_OUT = 'o', /* base64 */
    REPORT_ERR = 'e',
    REPORT_ESCAPED_OUT = 'O', /* the bytes themselves, but for those of enum agent_escape */
    REPORT_ESCAPED_ERR = 'E',
    REPORT_PIECE = '.',        /* TEXT is `o` or `e`, and the characters since the last piece */
    REPORT_WANTS_CREDIT = 'm', /* a window is used up, or soon will be */
    REPORT_STREAM_END = 'z',
    REPORT_DRAINED = 'd',
    REPORT_EXIT = 'x',   /* TEXT is the status */
    REPORT_SIGNAL = 'g', /* TEXT is the name */
    REPORT_FAULT = 'f',  /* TEXT is why the channel cannot go on */
};

/* UTF-8 has none of these bytes. */
enum agent_escape {
    ESCAPE_PREFIX = 0xf5, /* with the digit 0, 1 or 2 after it: one of these three bytes itself */
    ESCAPE_NEWLINE = 0xf6,
    ESCAPE_NUL = 0xf7,
};

enum {
    AGENT_BEAT_MS = 10000,
    AGENT_MARK_SIZE = 19 /* with the NUL */
};

/*
 * When a command exits, the agent writes the mark to both its streams, never split over two pieces.
 * All that the command itself wrote comes before.
 */
void agent_make_mark(char mark[AGENT_MARK_SIZE]);

void agent_add_arguments(struct strlist *arguments, size_t window, const char *mark);

#endif
