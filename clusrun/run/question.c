#include "clusrun/run/question.h"

#include "common/alloc.h"
#include "common/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

enum answer question_ask(const char *text)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (terminal < 0)
        return ANSWER_NO_TERMINAL;

    /* What was typed or pasted before the question was shown is no answer to it. */
    (void)tcflush(terminal, TCIFLUSH);
    char *prompt = alloc_format("%s [y/N] ", text);
    char reply[256] = "";
    struct error unseen;
    if (file_write(terminal, prompt, strlen(prompt), "the terminal", &unseen) &&
        read(terminal, reply, sizeof reply - 1) <= 0)
        (void)file_write(terminal, "\n", 1, "the terminal", &unseen);
    free(prompt);
    close(terminal);

    reply[strcspn(reply, "\r\n")] = '\0';
    return strcasecmp(reply, "y") == 0 || strcasecmp(reply, "yes") == 0 ? ANSWER_YES : ANSWER_NO;
}
