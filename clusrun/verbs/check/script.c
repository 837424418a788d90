#include "clusrun/verbs/check/script.h"

#include "common/embed.h"
#include "common/quote.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_READER_KIB = 128 << 10,
    SIGNAL_BASE = 128,
    LONGEST_UPTIME = 14, /* in characters */
    LONGEST_SIZE_LINE = 7,
    MOST_STDERR = 4000,
    MOST_HELD = 4000, /* bytes of answers held back: they must fit in the smallest pipe */
    LONGEST_FRAME = SCRIPT_MOST_OUTPUT + 2 * MOST_STDERR
};

EMBED_SCRIPT(check_script);

/* One compound command, so that a script that arrives in part runs nothing. */
char *script_text(const struct suite *suite, const char *mark)
{
    struct buffer out = {0};
    buffer_format(&out,
                  "{ set +a; clusrun_mark=%s clusrun_nl='\n' clusrun_name=" SCRIPT_SHELL_NAME
                  " clusrun_framing=%zu clusrun_most_kib=%d clusrun_most_stderr=%d"
                  " clusrun_most_frame=%d clusrun_most_held=%d\n",
                  mark, 2 * strlen(mark) + LONGEST_SIZE_LINE, MOST_READER_KIB, MOST_STDERR,
                  LONGEST_FRAME - MOST_STDERR / 2, MOST_HELD);
    buffer_add_text(&out, "clusrun_select() { case $clusrun_check in\n");
    for (size_t i = 0; i < suite_count(suite); i++) {
        buffer_format(&out, "%zu) clusrun_run=", i);
        quote_word(&out, suite_check(suite, i)->run);
        buffer_add_text(&out, ";;\n");
    }
    buffer_format(&out, "esac; }\n%s}\n", check_script);
    return buffer_take(&out);
}

/* Drops NUL bytes, as most shells on the node have done already. */
void frames_add(struct frames *frames, const char *data, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t length = strnlen(data + at, size - at);
        buffer_add(&frames->held, data + at, length);
        at += length;
    }
}

/* Drops what other processes have printed before a frame. Returns whether one has begun. */
static bool find_frame(struct frames *frames)
{
    struct buffer *held = &frames->held;
    size_t length = strlen(frames->mark);
    if (held->size < length)
        return false;
    const char *found = strstr(held->data, frames->mark);
    buffer_consume(held, found ? (size_t)(found - held->data) : held->size - length + 1);
    return found != NULL;
}

/* Takes a line of seconds off the text. Returns milliseconds, or -1. */
static int64_t take_uptime(const char **text)
{
    const char *line = *text;
    size_t size = strcspn(line, "\n");
    *text += size + (line[size] != '\0');
    if (!size || size > LONGEST_UPTIME || strspn(line, "0123456789.") != size)
        return -1;
    return llround(strtod(line, NULL) * 1000);
}

static void read_beginning(struct frames *frames, const char *text)
{
    int64_t released = take_uptime(&text);
    int64_t origin = take_uptime(&text);
    frames->has_begun = true;
    frames->origin = released >= origin ? origin : -1;
    frames->released = frames->origin >= 0 ? released - origin : 0;
}

static struct check_answer read_answer(struct frames *frames, const char *text, const char *rest)
{
    struct check_answer answer = {.out = text, .err = rest, .status = -1};
    int64_t ended = take_uptime(&answer.out) - frames->origin;
    if (frames->origin >= 0 && ended >= frames->latest) {
        answer.is_timed = true;
        answer.started = frames->latest;
        answer.ended = frames->latest = ended;
        answer.was_held = ended <= frames->released && frames->used < MOST_HELD;
    }
    if (*rest == '-') { /* the shell that read the check's output failed, and its status follows */
        long status = strtol(rest + 1, NULL, 10);
        answer.is_flood = status < SIGNAL_BASE || status == SIGNAL_BASE + SIGSEGV;
        answer.err = "";
    }
    answer.is_flood |= strlen(answer.out) > SCRIPT_MOST_OUTPUT;
    size_t digits = strspn(rest, "0123456789");
    if (digits && digits <= 3 && (!rest[digits] || rest[digits] == '\n')) {
        answer.status = (int)strtol(rest, NULL, 10);
        answer.err += digits + (rest[digits] != '\0');
    }
    return answer;
}

enum frame_kind frames_next(struct frames *frames, struct check_answer *answer)
{
    struct buffer *held = &frames->held;
    size_t length = strlen(frames->mark);
    if (frames->used)
        buffer_consume(held, frames->used);
    frames->used = 0;
    if (!find_frame(frames))
        return FRAME_NONE;
    char *line = held->data + length;
    size_t digits = strspn(line, "0123456789");
    size_t size = strtoul(line, NULL, 10);
    if (digits >= LONGEST_SIZE_LINE || (line[digits] && line[digits] != '\n') ||
        size > LONGEST_FRAME)
        return FRAME_GARBLED;
    size_t whole = length + digits + 1 + size + length;
    if (held->size < whole)
        return FRAME_NONE;
    char *text = line + digits + 1;
    if (memcmp(text + size, frames->mark, length) != 0)
        return FRAME_GARBLED;
    text[size] = '\0';
    frames->used = whole;
    if (!frames->has_begun) {
        read_beginning(frames, text);
        return FRAME_BEGIN;
    }
    char *middle = strstr(text, frames->mark);
    if (!middle)
        return FRAME_GARBLED;
    *middle = '\0';
    *answer = read_answer(frames, text, middle + length);
    return FRAME_ANSWER;
}

void frames_reset(struct frames *frames)
{
    buffer_free(&frames->held);
    *frames = (struct frames){.mark = frames->mark};
}
