#include "clusrun/verbs/check/destinations.h"

#include "clusrun/record/reserved.h"
#include "clusrun/run/from_options.h"
#include "clusrun/sink/changes.h"
#include "clusrun/sink/screen.h"
#include "clusrun/verbs/check/report.h"
#include "clusrun/verbs/check/textfile.h"
#include "common/alloc.h"
#include "common/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first is the default. */
static const struct report_format {
    const char *name;
    void (*add)(struct buffer *out, const struct matrix *matrix); /* NULL for report_nagios */
    bool is_document; /* one cannot follow another in a stream */
} formats[] = {
    {"nagios", NULL, false},
    {"json", report_json, false},
    {"prometheus", report_prometheus, true},
    {"junit", report_junit, true},
};

struct report_file {
    const char *option;
    const struct report_format *format;
    const char *path;
};

struct destinations {
    const struct options *options;
    const struct report_format *shown;
    struct report_file *files;
    size_t count;
    size_t capacity;
};

static const struct report_format *find_format(const char *name, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strlen(formats[i].name) == size && strncmp(name, formats[i].name, size) == 0)
            return &formats[i];
    return NULL;
}

static bool add_written(struct destinations *all, const char *value, struct error *err)
{
    size_t size = strcspn(value, ":");
    const struct report_format *format = find_format(value, size);
    if (!format || !value[size] || !value[size + 1])
        return error_set(err, "--write %s: give FORMAT:FILE, where FORMAT is %s", value,
                         "nagios, json, prometheus or junit");
    if (strcmp(value + size + 1, "-") == 0)
        return error_set(err, "--write %s: for stdout, use --format %s", value, format->name);
    APPEND(all->files, all->count, all->capacity,
           (struct report_file){"--write", format, value + size + 1});
    return true;
}

struct destinations *destinations_new(const struct options *options, struct error *err)
{
    struct destinations *all = alloc_zeroed(1, sizeof *all);
    const char *name = options_text(options, OPTION_CHECK_FORMAT);
    const char *output = options_text(options, OPTION_OUTPUT);
    all->options = options;
    all->shown = name ? find_format(name, strlen(name)) : formats;
    if (output && strcmp(output, "-") != 0) {
        APPEND(all->files, all->count, all->capacity,
               (struct report_file){"--output", all->shown, output});
        all->shown = formats;
    }
    bool ok =
        !all->shown->is_document || !options_has(options, OPTION_EVERY) ||
        error_set(err, "with --every, --format %s needs --output FILE, which each round replaces",
                  name);
    const struct strlist *written = options_list(options, OPTION_WRITE);
    for (size_t i = 0; ok && i < written->count; i++)
        ok = add_written(all, written->items[i], err);
    if (ok)
        return all;
    destinations_free(all);
    return NULL;
}

void destinations_free(struct destinations *destinations)
{
    if (destinations)
        free(destinations->files);
    free(destinations);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* To free(). */
static char *folder_of(const char *path)
{
    return alloc_format("%.*s.", (int)(basename(path) - path), path);
}

/* The path without `.` and needless slashes. To free(). */
static char *join_names(const char *path)
{
    struct strlist names = {0};
    struct buffer text = {0};
    strlist_split(&names, path, "/");
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], ".") != 0)
            buffer_format(&text, "%s/", names.items[i]);
    strlist_free(&names);
    return buffer_take(&text);
}

/* A folder that is yet to be made is known by the names on its path. */
static bool is_in_folder(const char *path, const char *folder)
{
    char *own = folder_of(path);
    bool is_in = is_same_file(own, folder);
    if (!is_in && (*own == '/') == (*folder == '/')) {
        char *first = join_names(own);
        char *second = join_names(folder);
        is_in = strcmp(first, second) == 0;
        free(first);
        free(second);
    }
    free(own);
    return is_in;
}

static bool probe_file(const struct destinations *destinations, const struct report_file *file,
                       const struct run *run, struct error *err)
{
    const char *name = basename(file->path);
    const char *directory = run_directory(run);
    bool is_with_record = directory && is_in_folder(file->path, directory);
    char *folder = folder_of(file->path);
    bool is_twice = false;
    for (const struct report_file *other = destinations->files; other < file; other++)
        is_twice |= strcmp(basename(other->path), name) == 0 && is_in_folder(other->path, folder);
    bool is_reserved = (is_with_record && reserved_by_run(run_manifest(run), name)) ||
                       reserved_in_directory(folder, name);
    free(folder);
    if (is_twice)
        return error_set(err, "%s would be written twice", file->path);
    if (is_reserved)
        return error_set(err, "%s %s would replace a part of a run's record; choose another name",
                         file->option, file->path);
    bool is_yet_to_be_made = is_with_record && *name && !file_may_exist(directory);
    return is_yet_to_be_made || textfile_probe(file->path, err);
}

bool destinations_probe(const struct destinations *destinations, const struct strlist *sources,
                        const struct run *run, struct error *err)
{
    for (size_t i = 0; i < destinations->count; i++) {
        const struct report_file *file = &destinations->files[i];
        for (size_t source = 0; source < sources->count; source++)
            if (is_same_file(file->path, sources->items[source]))
                return error_set(err, "%s %s would replace the checks", file->option, file->path);
        if (!probe_file(destinations, file, run, err))
            return false;
    }
    return true;
}

static void add_report(struct buffer *out, const struct report_format *format,
                       const struct matrix *matrix, struct report_style style)
{
    if (format->add)
        format->add(out, matrix);
    else
        report_nagios(out, matrix, style);
}

bool destinations_store(const struct destinations *destinations, const struct matrix *matrix,
                        struct error *err)
{
    struct report_style style = {.complete = options_has(destinations->options, OPTION_VERBOSE)};
    bool ok = true;
    for (size_t i = 0; i < destinations->count; i++) {
        struct buffer text = {0};
        add_report(&text, destinations->files[i].format, matrix, style);
        ok &= textfile_write(destinations->files[i].path, &text, err);
        buffer_free(&text);
    }
    return ok;
}

void destinations_show(const struct destinations *destinations, const struct matrix *matrix,
                       size_t round)
{
    const struct options *options = destinations->options;
    struct view view = view_from_options(options);
    bool is_brief = !options_has(options, OPTION_SHOW_UNCHANGED);
    struct report_style style = {
        .colored = screen_wants_color(&view, STDOUT_FILENO),
        .changes_only = is_brief && round > 1,
        .since_only = is_brief && round == 1 && matrix_since(matrix),
        .complete = view.verbose,
    };
    bool is_nagios = !destinations->shown->add;
    if (is_nagios && style.changes_only && !matrix_score(matrix).has_changes)
        return;
    if (is_nagios && options_has(options, OPTION_EVERY))
        changes_announce_round(round, time(NULL));
    struct buffer out = {0};
    add_report(&out, destinations->shown, matrix, style);
    (void)fwrite(buffer_text(&out), 1, out.size, stdout);
    buffer_free(&out);
}
