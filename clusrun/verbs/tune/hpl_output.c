#include "clusrun/verbs/tune/hpl_output.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/strlist.h"
#include "common/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROW_WORDS = 7,
    COMPLAINT_BYTES = 220
};

struct hpl_scan {
    struct hpl_result row;
    size_t rows;
    size_t checks;
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_ERROR] = "error",
                                        [VERDICT_PASSED] = "passed",
                                        [VERDICT_WRONG] = "failed",
                                        [VERDICT_STOPPED] = "stopped"};
    return names[verdict];
}

struct hpl_result hpl_failure(enum verdict verdict, const char *format, ...)
{
    struct hpl_result result = {.verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result.cause, sizeof result.cause, format, arguments);
    va_end(arguments);
    return result;
}

static bool parse_real(const char *word, double *value)
{
    char *end = NULL;
    *value = strtod(word, &end);
    return end != word && !*end && *value >= 0 && *value < 1e15;
}

static bool is_number(const char *word, unsigned wanted)
{
    uint64_t value = 0;
    struct error ignored;
    return number_parse(word, wanted, wanted, &value, &ignored);
}

/* As in WR11C2R4: wall time, the mapping, the depth. hpcc's PTRANS has rows that begin WALL. */
static bool is_row(const char *line)
{
    return line[0] == 'W' && (line[1] == 'R' || line[1] == 'C') && line[2] >= '0' && line[2] <= '9';
}

static struct hpl_result read_row(const char *line, struct problem asked)
{
    struct hpl_result row = {.verdict = VERDICT_PASSED};
    struct strlist list = {0};
    strlist_split(&list, line, " \t");
    char **words = list.items;
    if (list.count < ROW_WORDS || !parse_real(words[5], &row.seconds) ||
        !parse_real(words[6], &row.gflops) || row.gflops < 1e-9)
        row = hpl_failure(VERDICT_ERROR, "HPL's result has no usable time and rate: %s", line);
    else if (!is_number(words[1], asked.size) || !is_number(words[2], asked.block) ||
             !is_number(words[3], asked.rows) || !is_number(words[4], asked.columns))
        row = hpl_failure(VERDICT_ERROR,
                          "HPL did not follow its input file: it solved N=%s NB=%s on %sx%s",
                          words[1], words[2], words[3], words[4]);
    strlist_free(&list);
    return row;
}

/* A residual check. HPL 1 prints three and HPL 2 one, and some builds call a NaN PASSED. */
static void read_check(struct hpl_scan *scan, char *line)
{
    char *equals = strchr(line, '=');
    bool has_failed = strstr(line, "FAILED") != NULL;
    if (!equals || !(has_failed || strstr(line, "PASSED")) || scan->row.verdict != VERDICT_PASSED)
        return;
    char *value = equals + 1 + strspn(equals + 1, " \t");
    value[strcspn(value, " \t")] = '\0';
    double residual = 0;
    scan->checks++;
    if (has_failed || !parse_real(value, &residual))
        scan->row = hpl_failure(VERDICT_WRONG, "failed the residual check (%s)", value);
    else
        scan->row.residual = fmax(scan->row.residual, residual);
}

struct hpl_result hpl_read_output(const char *output, struct problem asked)
{
    struct hpl_scan scan = {0};
    struct strlist lines = {0};
    strlist_split(&lines, output, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i] + strspn(lines.items[i], " \t");
        if (is_row(line) && !scan.rows++)
            scan.row = read_row(line, asked);
        else if (text_starts_with(line, "||Ax-b||"))
            read_check(&scan, line);
    }
    strlist_free(&lines);
    if (!scan.rows)
        return hpl_failure(VERDICT_ERROR, "HPL's output has no result row (WR...)");
    if (scan.rows > 1)
        return hpl_failure(VERDICT_ERROR,
                           "HPL printed several results for one problem; was it built with "
                           "the launcher's MPI?");
    if (scan.row.verdict == VERDICT_PASSED && !scan.checks)
        return hpl_failure(VERDICT_ERROR, "HPL's output has no residual check");
    return scan.row;
}

char *hpl_complaint(const char *output, const char *errors)
{
    /* Open MPI buries the remedy in a page of warnings. */
    if (strstr(errors, "attempt to run as root"))
        return alloc_text("Open MPI refuses to run as root; log in as another user (-l), or give "
                          "--mpirun 'mpirun --allow-run-as-root'");
    const char *text = strstr(errors, ">>> ");
    text = text ? text : strstr(output, ">>> ");
    const char *end = text ? strstr(text, "<<<") : NULL;
    text = text ? text : errors;
    char *passage = alloc_bytes(text, end ? (size_t)(end - text) : strlen(text));
    struct strlist words = {0};
    strlist_split(&words, passage, " \t\r\n");
    struct buffer line = {0};
    for (size_t i = 0; i < words.count && line.size < COMPLAINT_BYTES; i++) {
        const char *word = words.items[i];
        bool is_rule = strlen(word) > 2 && !word[strspn(word, "-=>*")];
        if (is_rule && line.size)
            break;
        if (!is_rule)
            buffer_format(&line, "%s%.*s", line.size ? " " : "", COMPLAINT_BYTES, word);
    }
    buffer_add_text(&line, line.size < COMPLAINT_BYTES ? "" : " ...");
    strlist_free(&words);
    free(passage);
    return buffer_take(&line);
}
