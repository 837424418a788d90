/* dshbak: sorts lines of `NODE: TEXT` into a block, or a file, for each node. */
#include "clusrun/cli/verb.h"
#include "clusrun/compat/flags.h"
#include "clusrun/compat/tool.h"
#include "clusrun/model/printer.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/strlist.h"
#include "common/table.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RULE "----------------\n"
#define USAGE                                                                                      \
    "usage: dshbak [-c | -d DIR [-f]] [FILE...]\n"                                                 \
    "  -c      one block for all nodes with the same output\n"                                     \
    "  -d DIR  a file in DIR for each node\n"                                                      \
    "  -f      create DIR if it is missing\n"

struct dshbak {
    bool wants_help;
    bool gathers;
    bool creates_directory;
    const char *directory;
    struct table *outputs; /* a struct buffer for each node's name */
    struct printer *errors;
};

/* A name around its last number: `gpu07-ib` is `gpu`, `07` and `-ib`. */
struct numbered_name {
    const char *name;
    size_t digits; /* where they start */
    size_t suffix;
};

static struct numbered_name split_name(const char *name)
{
    size_t suffix = strlen(name);
    while (suffix && !isdigit((unsigned char)name[suffix - 1]))
        suffix--;
    size_t digits = suffix;
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    return (struct numbered_name){name, digits, suffix};
}

static int compare_sizes(size_t one, size_t other)
{
    return (one > other) - (one < other);
}

/* By their numbers, however long, and then by their bytes. */
static int compare_numbers(struct numbered_name one, struct numbered_name other)
{
    while (one.digits < one.suffix && one.name[one.digits] == '0')
        one.digits++;
    while (other.digits < other.suffix && other.name[other.digits] == '0')
        other.digits++;
    int order = compare_sizes(one.suffix - one.digits, other.suffix - other.digits);
    if (!order)
        order = memcmp(one.name + one.digits, other.name + other.digits, one.suffix - one.digits);
    return order ? order : strcmp(one.name, other.name);
}

/* Blocks are in the order of the number that ends the name, which is 0 if there is none. */
static int compare_blocks(const char *one, const char *other)
{
    struct numbered_name names[] = {split_name(one), split_name(other)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].name[names[i].suffix])
            names[i].digits = names[i].suffix;
    return compare_numbers(names[0], names[1]);
}

/* 0 for names that differ only in their numbers, and so can share brackets. */
static int compare_patterns(struct numbered_name one, struct numbered_name other)
{
    int order = strcmp(one.name + one.suffix, other.name + other.suffix);
    if (!order)
        order = compare_sizes(one.suffix > 0, other.suffix > 0);
    if (!order)
        order = memcmp(one.name, other.name, one.digits < other.digits ? one.digits : other.digits);
    return order ? order : compare_sizes(one.digits, other.digits);
}

static int compare_in_heading(const char *one, const char *other)
{
    struct numbered_name first = split_name(one);
    struct numbered_name second = split_name(other);
    int order = compare_patterns(first, second);
    return order ? order : compare_numbers(first, second);
}

/* The name with the next number, as wide as before unless it was all nines. */
static char *name_after(const char *name)
{
    struct numbered_name parts = split_name(name);
    char *next = alloc_text(name);
    size_t at = parts.suffix;
    while (at > parts.digits && next[at - 1] == '9')
        next[--at] = '0';
    if (at > parts.digits)
        next[at - 1]++;
    else
        alloc_replace(&next, alloc_format("%.*s1%s", (int)at, name, next + at));
    return next;
}

static void add_number(struct buffer *out, const char *name)
{
    struct numbered_name parts = split_name(name);
    buffer_add(out, name + parts.digits, parts.suffix - parts.digits);
}

/* Adds `1-3,7` for sorted names of one pattern. */
static void add_ranges(struct buffer *out, char **names, size_t count)
{
    struct table *unused = table_new();
    for (size_t i = 0; i < count; i++)
        *table_slot(unused, names[i], strlen(names[i])) = names[i];
    for (size_t i = 0; i < count; i++) {
        const char *last = NULL;
        for (const char *name = table_get(unused, names[i], strlen(names[i])); name;) {
            *table_slot(unused, name, strlen(name)) = NULL;
            last = name;
            char *next = name_after(name);
            name = table_get(unused, next, strlen(next));
            free(next);
        }
        if (!last)
            continue;
        buffer_add_text(out, i ? "," : "");
        add_number(out, names[i]);
        if (last != names[i]) {
            buffer_add_byte(out, '-');
            add_number(out, last);
        }
    }
    table_free(unused, NULL);
}

/* Unlike nodeset_fold, this takes any text for a name, and folds only its last number. */
static void print_heading(struct printer *out, struct strlist *names)
{
    strlist_sort(names, compare_in_heading);
    struct buffer heading = {0};
    for (size_t start = 0, end = 0; start < names->count; start = end) {
        struct numbered_name first = split_name(names->items[start]);
        while (end < names->count && !compare_patterns(first, split_name(names->items[end])))
            end++;
        buffer_add_text(&heading, start ? "," : RULE);
        if (end - start == 1) {
            buffer_add_text(&heading, first.name);
            continue;
        }
        buffer_format(&heading, "%.*s[", (int)first.digits, first.name);
        add_ranges(&heading, names->items + start, end - start);
        buffer_format(&heading, "]%s", first.name + first.suffix);
    }
    buffer_add_text(&heading, "\n" RULE);
    printer_add(out, heading.data, heading.size);
    buffer_free(&heading);
}

static const struct buffer *output_of(const struct dshbak *dshbak, const char *name)
{
    return table_get(dshbak->outputs, name, strlen(name));
}

static bool print_blocks(const struct dshbak *dshbak, const struct strlist *names,
                         struct error *err)
{
    struct table *blocks = table_new();
    for (size_t i = 0; i < names->count; i++) {
        const struct buffer *output = output_of(dshbak, names->items[i]);
        struct digest digest;
        if (dshbak->gathers)
            digest_bytes(output->data, output->size, &digest);
        const char *key = dshbak->gathers ? digest.text : names->items[i];
        strlist_add(table_ensure(blocks, key, strlen(key), sizeof(struct strlist)),
                    names->items[i]);
    }
    struct printer *out = printer_new(STDOUT_FILENO, "stdout", true);
    for (size_t i = 0; i < table_count(blocks); i++) {
        struct strlist *nodes = table_value_at(blocks, i);
        const struct buffer *output = output_of(dshbak, nodes->items[0]);
        print_heading(out, nodes);
        printer_add(out, output->data, output->size);
    }
    bool ok = printer_flush(out, err);
    printer_free(out);
    table_free(blocks, strlist_free_value);
    return ok;
}

static bool write_file(const struct dshbak *dshbak, const char *name, struct error *err)
{
    if (strchr(name, '/'))
        return error_set(err, "'%s' is no name for a file in %s", name, dshbak->directory);
    const struct buffer *output = output_of(dshbak, name);
    char *path = alloc_format("%s/%s", dshbak->directory, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = fd >= 0 ? file_write(fd, output->data, output->size, path, err)
                      : error_system(err, errno, "cannot create %s", path);
    if (fd >= 0 && close(fd) != 0)
        ok = error_system(err, errno, "cannot write %s", path);
    free(path);
    return ok;
}

/* Where the text of `NAME: TEXT` starts, or 0 for any other line. Blanks may surround the name. */
static size_t split_line(const char *line, const char **name, size_t *name_size)
{
    *name = line + strspn(line, TEXT_BLANKS "\r");
    if (!**name || **name == '\n')
        return 0;
    *name_size = 1 + strcspn(*name + 1, ":" TEXT_BLANKS "\r\n");
    const char *colon = *name + *name_size + strspn(*name + *name_size, TEXT_BLANKS "\r");
    return *colon == ':' ? (size_t)(colon - line) + 1 + (colon[1] == ' ') : 0;
}

static void take_line(struct dshbak *dshbak, const char *line, size_t size)
{
    const char *name = NULL;
    size_t name_size = 0;
    size_t start = split_line(line, &name, &name_size);
    if (start) {
        struct buffer *output = table_ensure(dshbak->outputs, name, name_size, sizeof *output);
        buffer_add(output, line + start, size - start);
        buffer_add_text(output, line[size - 1] == '\n' ? "" : "\n");
    } else if (name < line + size && *name != '\n') {
        printer_add(dshbak->errors, line, size); /* it belongs in no block, but may matter */
        printer_end_line(dshbak->errors);
    }
}

static bool read_input(struct dshbak *dshbak, const char *path, struct error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return error_system(err, errno, "cannot read %s", path);
    char *line = NULL;
    size_t capacity = 0;
    bool is_first = true;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0; is_first = false) {
        size_t mark =
            is_first && text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        take_line(dshbak, line + mark, (size_t)size - mark);
    }
    bool ok =
        feof(file) || error_system(err, errno, "cannot read %s", file == stdin ? "stdin" : path);
    free(line);
    if (file != stdin)
        (void)fclose(file);
    return ok;
}

static bool take_flag(void *context, int flag, const char *value, struct error *err)
{
    (void)err;
    struct dshbak *dshbak = context;
    dshbak->gathers |= flag == 'c';
    dshbak->creates_directory |= flag == 'f';
    dshbak->wants_help |= flag == 'h';
    if (flag == 'd')
        dshbak->directory = *value ? value : NULL;
    return true;
}

static bool prepare_directory(const struct dshbak *dshbak, struct error *err)
{
    struct stat status;
    if (!dshbak->directory)
        return !dshbak->creates_directory || error_set(err, "dshbak -f needs -d DIR");
    if (dshbak->gathers)
        return error_set(err, "dshbak takes -c or -d, but not both");
    if (dshbak->creates_directory && !file_make_directories(dshbak->directory, 0777, err))
        return false;
    return (stat(dshbak->directory, &status) == 0 && S_ISDIR(status.st_mode)) ||
           error_set(err, "there is no directory %s; -f creates it", dshbak->directory);
}

/* Shows the error, unless the reader has merely left. */
static int status_of_failure(const struct error *err)
{
    if (err->code == EPIPE)
        return STATUS_SIGNAL_BASE + SIGPIPE;
    notice("%s", err->text);
    return 1;
}

/* A pipe cannot be read again, so after a failure it still saves all that it can. */
static int sort_lines(struct dshbak *dshbak, const struct strlist *paths)
{
    struct error err = {0};
    int status = 0;
    for (size_t i = 0; !i || i < paths->count; i++)
        if (!read_input(dshbak, paths->count ? paths->items[i] : "-", &err))
            status = status_of_failure(&err);
    (void)printer_flush(dshbak->errors, &err);

    struct strlist names = {0};
    for (size_t i = 0; i < table_count(dshbak->outputs); i++)
        strlist_add(&names, table_key_at(dshbak->outputs, i));
    strlist_sort(&names, compare_blocks);
    for (size_t i = 0; dshbak->directory && i < names.count; i++)
        if (!write_file(dshbak, names.items[i], &err))
            status = status_of_failure(&err);
    if (!dshbak->directory && !print_blocks(dshbak, &names, &err))
        status = status_of_failure(&err);
    strlist_free(&names);
    return status;
}

static void free_output(void *output)
{
    buffer_free(output);
    free(output);
}

int dshbak_run(char **words)
{
    static const struct option long_flags[] = {{"help", no_argument, NULL, 'h'}, {0}};
    struct strlist paths = {0};
    struct dshbak dshbak = {.outputs = table_new(),
                            .errors = printer_new(STDERR_FILENO, "stderr", true)};
    struct error err = {0};
    int status = 0;
    struct flag_reader reader = {"-:cd:fh", long_flags, take_flag, &dshbak, NULL};
    if (!flags_read(words, &reader, &paths, &err) ||
        (!dshbak.wants_help && !prepare_directory(&dshbak, &err)))
        status = status_of_failure(&err);
    else if (dshbak.wants_help)
        (void)fputs(USAGE, stderr);
    else
        status = sort_lines(&dshbak, &paths);
    printer_free(dshbak.errors);
    table_free(dshbak.outputs, free_output);
    strlist_free(&paths);
    return status;
}
