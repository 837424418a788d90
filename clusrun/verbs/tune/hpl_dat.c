#include "clusrun/verbs/tune/hpl_dat.h"

#include "common/alloc.h"
#include "common/lines.h"
#include "common/number.h"
#include "common/strlist.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\f\v"

enum {
    TITLE_LINES = 3,
    MOST_LINES = 40 /* HPL reads 31 */
};

struct dat_field {
    const char *name;
    const char *legend;
    bool is_list; /* a line with the count comes first */
    unsigned least;
    unsigned most;
    unsigned usual;
};

static const struct dat_field fields[METHOD_FIELDS] = {
    {"PMAP", "0 by rows, 1 by columns", false, 0, 1, 0},
    {"PFACTs", "0 left, 1 Crout, 2 right", true, 0, 2, 2},
    {"NBMINs", "where recursion stops", true, 1, MOST_BLOCK, 4},
    {"NDIVs", "panels in recursion", true, 2, MOST_BLOCK, 2},
    {"RFACTs", "0 left, 1 Crout, 2 right", true, 0, 2, 1},
    {"BCASTs", "broadcast", true, 0, 99, 1}, /* vendors add to HPL's six */
    {"DEPTHs", "look-ahead", true, 0, 99, 1},
    {"SWAP", "0 binary exchange, 1 long, 2 mix", false, 0, 99, 2},
    {"swapping threshold", "columns", false, 0, MOST_SIZE, 64},
    {"L1", "0 transposed, 1 not", false, 0, 1, 0},
    {"U", "0 transposed, 1 not", false, 0, 1, 0},
    {"equilibration", "0 no, 1 yes", false, 0, 1, 1},
    {"alignment", "in doubles", false, 1, MOST_BLOCK, 8},
};

struct start start_default(void)
{
    struct start start = {0};
    for (size_t i = 0; i < METHOD_FIELDS; i++)
        start.method.values[i] = fields[i].usual;
    return start;
}

/* The lines of an HPL.dat that are not blank, split into words. */
struct dat_reader {
    const char *name;
    struct strlist words[MOST_LINES];
    unsigned numbers[MOST_LINES]; /* of those lines in the file */
    size_t count;
    size_t next;
};

static void fill(struct dat_reader *reader, struct lines *lines)
{
    for (char *line; reader->count < MOST_LINES && (line = lines_next(lines));) {
        line = text_unpaste(line);
        line[strcspn(line, "#")] = '\0';
        strlist_split(&reader->words[reader->count], line, BLANKS);
        reader->numbers[reader->count] = lines_number(lines);
        reader->count += reader->words[reader->count].count > 0;
    }
}

static bool has_number(const struct dat_reader *reader, size_t index)
{
    return index < reader->count && text_is_digits(reader->words[index].items[0]);
}

/* The titles are free text and may be blank, so they end where the numbers begin. */
static bool skip_titles(struct dat_reader *reader, struct error *err)
{
    size_t device = TITLE_LINES;
    if (!has_number(reader, device) || has_number(reader, device - 1))
        for (device = 0; device <= TITLE_LINES; device++)
            if (has_number(reader, device) && has_number(reader, device + 1))
                break;
    reader->next = device + 1;
    return device <= TITLE_LINES ||
           error_set(err,
                     "%s is no HPL.dat: two titles and a file name should lead to the number of "
                     "the output device",
                     reader->name);
}

static const struct strlist *take_line(struct dat_reader *reader, const char *what,
                                       struct error *err)
{
    if (reader->next < reader->count)
        return &reader->words[reader->next++];
    error_set(err, "%s ends before its line for %s", reader->name, what);
    return NULL;
}

static bool blame(const struct dat_reader *reader, const char *what, struct error *err)
{
    return error_wrap(err, "%s:%u: %s", reader->name, reader->numbers[reader->next - 1], what);
}

static bool take_values(struct dat_reader *reader, const struct dat_field *field, size_t count,
                        struct choices *out, struct error *err)
{
    const struct strlist *words = take_line(reader, field->name, err);
    if (!words)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        if (i > 0 && (i == words->count || !strchr("0123456789-", words->items[i][0]))) {
            error_set(err, "the count before it is %zu, but the line has %zu", count, i);
            return blame(reader, field->name, err);
        }
        if (!number_parse(words->items[i], field->least, field->most, &value, err))
            return blame(reader, field->name, err);
        out->values[i] = (unsigned)value;
    }
    out->count = count;
    return true;
}

static bool take_field(struct dat_reader *reader, const struct dat_field *field,
                       struct choices *out, struct error *err)
{
    struct choices count = {.values = {1}};
    char *name = alloc_format("the number of %s", field->name);
    struct dat_field counter = {.name = name, .least = 1, .most = MOST_CHOICES};
    bool ok = !field->is_list || take_values(reader, &counter, 1, &count, err);
    free(name);
    return ok && take_values(reader, field, count.values[0], out, err);
}

static bool take_method(struct dat_reader *reader, size_t first, size_t end, struct start *start,
                        struct error *err)
{
    for (size_t i = first; i < end; i++) {
        struct choices listed = {0};
        if (!take_field(reader, &fields[i], &listed, err))
            return false;
        start->method.values[i] = listed.values[0];
        if (listed.count > 1 && !start->cut_short)
            start->cut_short = fields[i].name;
    }
    return true;
}

/* The file's threshold is not used: a large or negative one would let a wrong answer pass. */
static bool skip_threshold(struct dat_reader *reader, struct error *err)
{
    const struct strlist *words = take_line(reader, "the threshold", err);
    if (!words)
        return false;
    char *end = NULL;
    (void)strtod(words->items[0], &end);
    if (!*end)
        return true;
    error_set(err, "'%s' is not a number", words->items[0]);
    return blame(reader, "threshold", err);
}

bool hpl_dat_read(const char *name, const char *data, size_t size, struct start *start,
                  struct error *err)
{
    static const struct dat_field sizes = {"Ns", NULL, true, 1, MOST_SIZE, 0};
    static const struct dat_field blocks = {"NBs", NULL, true, 1, MOST_BLOCK, 0};
    static const struct dat_field rows = {"Ps", NULL, true, 1, MOST_RANKS, 0};
    static const struct dat_field columns = {"Qs", NULL, false, 1, MOST_RANKS, 0};
    struct dat_reader reader = {.name = name};
    struct lines *lines = lines_from(name, data, size, err);
    if (!lines)
        return false;
    fill(&reader, lines);
    lines_free(lines);
    *start = start_default();
    bool ok = skip_titles(&reader, err) && take_field(&reader, &sizes, &start->sizes, err) &&
              take_field(&reader, &blocks, &start->blocks, err) &&
              take_method(&reader, 0, 1, start, err) &&
              take_field(&reader, &rows, &start->rows, err) &&
              take_values(&reader, &columns, start->rows.count, &start->columns, err) &&
              skip_threshold(&reader, err) && take_method(&reader, 1, METHOD_FIELDS, start, err);
    for (size_t i = 0; i < reader.count; i++)
        strlist_free(&reader.words[i]);
    return ok;
}

static void add_method(struct buffer *out, const struct hpl_method *method, size_t first,
                       size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (fields[i].is_list)
            buffer_format(out, "1            number of %s\n", fields[i].name);
        buffer_format(out, "%-12u %s (%s)\n", method->values[i], fields[i].name, fields[i].legend);
    }
}

void hpl_dat_write(struct buffer *out, struct problem problem, const struct hpl_method *method)
{
    buffer_format(out,
                  "HPLinpack benchmark input file\n"
                  "Written by clusrun tune\n"
                  "HPL.out      output file\n"
                  "6            output device (6 stdout, 7 stderr, else the file)\n"
                  "1            number of Ns\n"
                  "%-12u Ns\n"
                  "1            number of NBs\n"
                  "%-12u NBs\n",
                  problem.size, problem.block);
    add_method(out, method, 0, 1);
    buffer_format(out,
                  "1            number of grids\n"
                  "%-12u Ps\n"
                  "%-12u Qs\n"
                  "16.0         threshold\n",
                  problem.rows, problem.columns);
    add_method(out, method, 1, METHOD_FIELDS);
    buffer_add_text(out, "##### Only hpcc reads on. #####\n"
                         "0            number of further sizes for PTRANS\n"
                         "0            those sizes\n"
                         "0            number of further block sizes for PTRANS\n"
                         "0            those block sizes\n");
}
