#include "common/notice.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/terminal.h"
#include "common/visible.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_notice(int fd, const char *text)
{
    struct buffer line = {0};
    struct error nowhere_to_report;
    buffer_add_text(&line, "clusrun: ");
    visible_text(&line, text);
    /* It looks like a blank, so a message that quotes it would seem to make no sense. */
    if (strstr(text, "\xc2\xa0"))
        buffer_add_text(&line, " [this text holds a no-break space, U+00A0]");
    buffer_add_byte(&line, '\n');
    terminal_take();
    (void)file_write(fd, line.data, line.size, "stderr", &nowhere_to_report);
    terminal_give();
    buffer_free(&line);
}

void notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    write_notice(STDERR_FILENO, text);
    free(text);
}

void notice_to_user(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    int terminal = isatty(STDERR_FILENO) ? -1 : open("/dev/tty", O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (terminal >= 0) {
        write_notice(terminal, text);
        close(terminal);
    }
    write_notice(STDERR_FILENO, text);
    free(text);
}
