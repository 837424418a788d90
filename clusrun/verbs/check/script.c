#include "clusrun/verbs/check/script.h"

#include "common/quote.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* In place of the status when the reading shell failed, and before that shell's own. */
#define NOT_READ "-"

enum {
    MOST_READER_KIB = 128 << 10,
    SIGNAL_BASE = 128,
    LONGEST_UPTIME = 14, /* in characters */
    LONGEST_SIZE_LINE = 7,
    MOST_STDERR = 4000,
    MOST_HELD = 4000, /* fits the smallest pipe */
    LONGEST_FRAME = SCRIPT_MOST_OUTPUT + 2 * MOST_STDERR
};

/*
 * Answers wait in a pipe until a `sleep` ends, whose own pipe is descriptor 5. That pipe also
 * proves that the process to be woken is still ours.
 */
#define PREPARE                                                                                    \
    "set +a; clusrun_hold=$1 clusrun_size=0 clusrun_time= clusrun_memory=$(ulimit -S -v) "         \
    "clusrun_core=$(ulimit -S -c); shift\n"                                                        \
    "clusrun_clock() { read -r clusrun_time clusrun_rest </proc/uptime; } 2>/dev/null\n"           \
    "clusrun_ours() { [ /proc/$clusrun_sleep/fd/1 -ef /proc/self/fd/5 ]; } 2>/dev/null\n"          \
    "clusrun_release() { clusrun_ours && kill -s KILL $clusrun_sleep; }\n"                         \
    "clusrun_clock && [ /proc/self/fd/1 -ef /proc/$$/fd/1 ] || clusrun_hold=0\n"                   \
    "{ sleep $clusrun_hold & echo $!; } | { read -r clusrun_sleep; exec 5<&0\n"

/*
 * No file is used, since a full disk is one of the things to find. Each check has pipes of its own,
 * so what it leaves running cannot write into the next one's value. The shells that read them have
 * a limit on memory, which the check does not: that ends a flood, and costs far less than `head`.
 * At that limit dash crashes, where other shells exit.
 */
static void add_run(struct buffer *out, const char *mark)
{
    buffer_format(
        out,
        "clusrun_frame=$(exec 2>/dev/null 5<&-; ulimit -S -v %d; ulimit -S -c 0\n"
        "clusrun_frame=$(exec 3>&1\n"
        "clusrun_rest=$(ulimit -S -v $clusrun_memory; ulimit -S -c $clusrun_core\n"
        "exec /bin/sh -c \"$clusrun_run\" " SCRIPT_SHELL_NAME " </dev/null 2>&1 >&3 3>&-)\n"
        "printf '%s%%s\\n' $?\n"
        "if [ ${#clusrun_rest} -le %d ]; then printf %%s \"$clusrun_rest\"\n"
        "else ulimit -S -v $clusrun_memory; printf %%s \"$clusrun_rest\" | tail -c %d; :; fi\n"
        ") && [ ${#clusrun_frame} -le %d ] && printf %%s \"$clusrun_frame\"\n"
        ") || clusrun_frame=%s" NOT_READ "$?\n",
        MOST_READER_KIB, mark, MOST_STDERR, MOST_STDERR, LONGEST_FRAME - MOST_STDERR / 2, mark);
    buffer_format(out,
                  "clusrun_clock; clusrun_frame=\"$clusrun_time\n$clusrun_frame\"\n"
                  "[ $((clusrun_size += ${#clusrun_frame} + %zu)) -lt %d ] || clusrun_release\n"
                  "clusrun_send \"$clusrun_frame\" || break\n",
                  2 * strlen(mark) + LONGEST_SIZE_LINE, MOST_HELD);
}

/*
 * It outlives a check's `kill 0`, so that the right check is blamed. It is born ignoring these
 * signals, since the first check may run before it has had a turn.
 */
#define PASS_ON                                                                                    \
    "read -r clusrun_started; read -r clusrun_rest <&5; clusrun_clock; "                           \
    "clusrun_send \"$clusrun_time\n$clusrun_started\"; exec cat"
#define OUTLIVED "TERM INT HUP"

/* One compound command, so that a script that arrives in part runs nothing. */
char *script_text(const struct suite *suite, const char *mark)
{
    struct buffer out = {0};
    buffer_format(&out, "{ clusrun_send() { printf '%s%%s\\n%%s%s' ${#1} \"$1\"; }\n", mark, mark);
    buffer_add_text(&out, PREPARE "trap '' " OUTLIVED "; { trap - " OUTLIVED "\n");
    buffer_add_text(&out, "echo $clusrun_time\n");
    buffer_add_text(&out, "for clusrun_check do case $clusrun_check in\n");
    for (size_t i = 0; i < suite_count(suite); i++) {
        buffer_format(&out, "%zu) clusrun_run=", i);
        quote_word(&out, suite_check(suite, i)->run);
        buffer_add_text(&out, ";;\n");
    }
    buffer_add_text(&out, "esac\n");
    add_run(&out, mark);
    buffer_add_text(&out, "done; clusrun_release; } | { " PASS_ON "; }; }; exit; }\n");
    return buffer_take(&out);
}

/* Most shells have dropped NUL bytes already. */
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

static struct answer read_answer(struct frames *frames, const char *text, const char *rest)
{
    struct answer answer = {.out = text, .err = rest, .status = -1};
    int64_t ended = take_uptime(&answer.out) - frames->origin;
    if (frames->origin >= 0 && ended >= frames->latest) {
        answer.is_timed = true;
        answer.started = frames->latest;
        answer.ended = frames->latest = ended;
        answer.was_held = ended <= frames->released && frames->used < MOST_HELD;
    }
    if (*rest == *NOT_READ) {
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

enum frame_kind frames_next(struct frames *frames, struct answer *answer)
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
