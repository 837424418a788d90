#include "clusrun/verbs/check/finding.h"

#include "common/alloc.h"
#include "common/digest.h"
#include "common/strlist.h"
#include "common/text.h"
#include "common/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_VALUE = 1024, /* that is kept; rules see all of it */
    LONGEST_REMARK = 200,
    LONGEST_EXCERPT = 80,
    STATUS_NOT_FOUND = 127
};

/* At most `most` bytes, not ending inside a character. */
static size_t fitting_size(const char *text, size_t most)
{
    size_t size = strnlen(text, most + 1);
    if (size <= most)
        return size;
    for (size = most; size > most - UTF8_LONGEST + 1 && (text[size] & 0xc0) == 0x80;)
        size--;
    return size;
}

/* Shells differ in what they put before their complaint: `NAME: 1: `, `NAME: line 1: `. */
static const char *skip_shell_name(const char *line)
{
    const char *rest = text_after(line, SCRIPT_SHELL_NAME ":");
    if (!rest)
        return line;
    const char *number = rest + strspn(rest, " ");
    number += text_starts_with(number, "line ") ? strlen("line ") : 0;
    size_t digits = strspn(number, "0123456789");
    rest = digits && number[digits] == ':' ? number + digits + 1 : rest;
    return rest + strspn(rest, " ");
}

/* Unlike text_ends_with, it minds letter case. */
static bool ends_with(const char *line, const char *ending)
{
    size_t size = strlen(line);
    return size >= strlen(ending) && strcmp(line + size - strlen(ending), ending) == 0;
}

/* Whether the check's shell, another shell or a program such as env says that it found no command.
 */
static bool tells_of_missing_command(const char *line)
{
    static const char *const own[] = {"not found", "No such file", "Permission denied",
                                      "cannot execute", "Exec format error"};
    static const char *const from_anyone[] = {
        ": command not found",  ": Command not found.", ": failed to run command ",
        ": failed to execute ", ": can't execute '",    ": error while loading shared libraries: "};
    static const char *const starters[] = {"sh: ",  "/bin/sh: ",      "bash: ", "/bin/bash: ",
                                           "env: ", "/usr/bin/env: ", "nice: ", "xargs: "};
    for (size_t i = 0; skip_shell_name(line) != line && i < COUNT_OF(own); i++)
        if (strstr(line, own[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(from_anyone); i++)
        if (strstr(line, from_anyone[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (text_starts_with(line, starters[i]) && ends_with(line, ": No such file or directory"))
            return true;
    /* dash and BusyBox, which give a line number, under the name of any script. */
    const char *colon = strchr(line, ':');
    if (!colon)
        return false;
    colon += text_starts_with(colon, ": line ") ? strlen(" line") : 0;
    return colon[1] == ' ' && strspn(colon + 2, "0123456789") && ends_with(line, ": not found");
}

/*
 * Returns whether a line tells of a missing command, which the status may not: `missing | wc -l`
 * prints 0 and exits 0. That line becomes the remark, or else the last one does.
 */
static bool read_stderr(struct finding *finding, const char *text)
{
    struct strlist lines = {0};
    strlist_split(&lines, text, "\r\n");
    const char *remark = NULL;
    bool is_missing = false;
    for (size_t i = 0; i < lines.count && !is_missing; i++) {
        remark = skip_shell_name(lines.items[i]);
        is_missing = tells_of_missing_command(lines.items[i]);
    }
    if (remark)
        finding->remark = alloc_bytes(remark, fitting_size(remark, LONGEST_REMARK));
    strlist_free(&lines);
    return is_missing;
}

/*
 * The seconds by which the node's clock is ahead of ours. It read its clock at some time in `span`,
 * and the time that makes the lead smallest counts, so a slow link is not taken for a wrong clock.
 */
static char *clock_lead(const char *text, double seconds, struct time_span span)
{
    const char *point = strchr(text, '.');
    double latest = seconds + (point && point[1] ? 0 : 1);
    double ahead = seconds - (double)span.to / 1000;
    double behind = (double)span.from / 1000 - latest;
    return alloc_format("%.1f", ahead >= 0.05 ? ahead : behind >= 0.05 ? -behind : 0);
}

static void keep_value(struct finding *finding, const struct check *check, const char *text)
{
    size_t size = fitting_size(text, LONGEST_VALUE);
    finding->value = alloc_bytes(text, size);
    finding->is_cut = text[size] != '\0';
    finding->has_number = check_parse_number(text, &finding->number);
    if (check->same && size > LONGEST_EXCERPT) {
        struct digest digest;
        digest_bytes(text, strlen(text), &digest);
        finding->digest = alloc_text(digest.text);
    }
}

/* What a plugin says: its first line, without the performance data. To free(). */
static char *plugin_text(const char *out)
{
    out += strspn(out, " \t\r\n");
    char *line = alloc_bytes(out, strcspn(out, "|\n"));
    char *text = check_trim(line);
    free(line);
    return text;
}

static void judge_plugin(struct finding *finding, const struct check *check)
{
    enum grade grade = (enum grade)finding->exit;
    grade = grade_is_worse(grade, check->severity) ? check->severity : grade;
    const char *said = *finding->value ? finding->value : finding->remark;
    if (said)
        finding_fail(finding, grade, "%.*s", (int)fitting_size(said, LONGEST_REMARK), said);
    else
        finding_fail(finding, grade, "exit %d", finding->exit);
}

static void judge_exit(struct finding *finding, const struct check *check,
                       const struct check_answer *answer, bool is_missing)
{
    const char *remark = finding->remark;
    enum grade grade = check->severity;
    if (answer->is_flood) {
        finding_fail(finding, grade, "printed more than %d KiB", SCRIPT_MOST_OUTPUT >> 10);
    } else if (is_missing && (!finding->exit || finding->exit == STATUS_NOT_FOUND)) {
        finding_fail(finding, grade, "%s", remark);
    } else if (!finding->has_exit) {
        finding_fail(finding, grade, "ended with no exit status%s%s", remark ? ": " : "",
                     remark ? remark : "");
    } else if (finding->exit && check->is_plugin && finding->exit <= GRADE_UNKNOWN) {
        judge_plugin(finding, check);
    } else if (finding->exit) {
        char *said = *finding->value ? finding_excerpt(finding) : NULL;
        finding_fail(finding, grade, "exit %d%s%s%s%s", finding->exit, said ? " after " : "",
                     said ? said : "", remark ? ": " : "", remark ? remark : "");
        free(said);
    }
}

static bool needs_number(const struct check *check)
{
    return check->min.text || check->max.text || check->outlier.text || check->clock;
}

static char *broken_rule(const struct finding *finding, const struct check *check, const char *text)
{
    if (needs_number(check) && !finding->has_number)
        return alloc_text("is not a number");
    if (check->equals && strcmp(text, check->equals) != 0)
        return alloc_format(finding->has_number ? "is not %s" : "is not '%s'", check->equals);
    enum match match = check->pattern ? check_pattern_search(check->pattern, text) : MATCH_FOUND;
    if (match == MATCH_TOO_COSTLY)
        return alloc_format("is too long to be searched for '%s'", check->match);
    return match == MATCH_NONE ? alloc_format("does not match '%s'", check->match) : NULL;
}

static char *broken_threshold(double number, const struct check *check, enum grade grade)
{
    const struct bound *min = &check->min.bounds[grade];
    const struct bound *max = &check->max.bounds[grade];
    if (min->text && number < min->number)
        return alloc_format("is below %s", min->text);
    return max->text && number > max->number ? alloc_format("is above %s", max->text) : NULL;
}

/* Takes `rule` over, and does nothing if it is NULL. */
static void fail_rule(struct finding *finding, enum grade grade, char *rule)
{
    if (!rule)
        return;
    char *seen = finding_excerpt(finding);
    if (finding->remark)
        finding_fail(finding, grade, "%s %s (%s)", seen, rule, finding->remark);
    else
        finding_fail(finding, grade, "%s %s", seen, rule);
    free(seen);
    free(rule);
}

static void judge_value(struct finding *finding, const struct check *check, const char *text)
{
    fail_rule(finding, check->severity, broken_rule(finding, check, text));
    for (enum grade grade = GRADE_WARNING; finding->has_number && grade <= GRADE_CRITICAL; grade++)
        fail_rule(finding, grade, broken_threshold(finding->number, check, grade));
}

void finding_judge(struct finding *finding, const struct check *check,
                   const struct check_answer *answer, struct time_span span)
{
    char *text = check->is_plugin ? plugin_text(answer->out) : check_trim(answer->out);
    double seconds = 0;
    bool is_time = check->clock && check_parse_number(text, &seconds) && isfinite(seconds);
    if (is_time) {
        char *lead = clock_lead(text, seconds, span);
        free(text);
        text = lead;
    }
    keep_value(finding, check, text);
    finding->has_number &= is_time || !check->clock;
    finding->is_done = true;
    finding->has_exit = answer->status >= 0;
    finding->exit = finding->has_exit ? answer->status : 0;
    judge_exit(finding, check, answer, *answer->err && read_stderr(finding, answer->err));
    finding->is_comparable = !finding->problem;
    if (finding->is_comparable)
        judge_value(finding, check, text);
    free(text);
}

void finding_fail(struct finding *finding, enum grade grade, const char *format, ...)
{
    finding->is_done = true;
    if (!grade_is_worse(grade, finding->grade))
        return;
    finding->grade = grade;
    finding->is_tied = false;
    va_list arguments;
    va_start(arguments, format);
    alloc_replace(&finding->problem, alloc_vformat(format, arguments));
    va_end(arguments);
}

enum grade finding_grade(const struct finding *finding)
{
    return finding->is_done ? finding->grade : GRADE_UNKNOWN;
}

char *finding_excerpt(const struct finding *finding)
{
    const char *value = finding->value;
    size_t size = fitting_size(value, LONGEST_EXCERPT);
    if (!value[size])
        return alloc_format(finding->has_number ? "%s" : "'%s'", value);
    if (finding->digest)
        return alloc_format("'%.*s...' (SHA-256 %.8s)", (int)size, value, finding->digest);
    return alloc_format("'%.*s...'", (int)size, value);
}

void finding_clear(struct finding *finding)
{
    free(finding->value);
    free(finding->digest);
    free(finding->remark);
    free(finding->problem);
    *finding = (struct finding){0};
}
