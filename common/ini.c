#include "common/ini.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/lines.h"
#include "common/table.h"
#include "common/text.h"

#include <stdlib.h>

#define DEFAULTS "DEFAULT"

enum {
    SIZE_LIMIT = 1 << 20
};

struct ini {
    struct table *values; /* buffers, by `SECTION]KEY` */
    struct table *known;  /* the sections, as a set */
    struct strlist sections;
};

struct ini_reader {
    struct ini *ini;
    struct table *seen; /* the keys of `values` that this file has set */
    const char *section;
    struct buffer *value; /* the last, if the next line may go on with it */
    size_t indent;        /* of that value's key */
};

struct ini *ini_new(void)
{
    struct ini *ini = alloc_zeroed(1, sizeof *ini);
    ini->values = table_new();
    ini->known = table_new();
    return ini;
}

static void value_free(void *value)
{
    buffer_free(value);
    free(value);
}

void ini_free(struct ini *ini)
{
    if (!ini)
        return;
    table_free(ini->values, value_free);
    table_free(ini->known, NULL);
    strlist_free(&ini->sections);
    free(ini);
}

static bool read_section(struct ini_reader *reader, char *name, struct error *err)
{
    if (!text_cut(name, ']') || !*name)
        return error_set(err, "expected a section's name between [ and ]");
    if (table_add(reader->ini->known, name, strlen(name)) && strcmp(name, DEFAULTS) != 0)
        strlist_add(&reader->ini->sections, name);
    reader->section = name;
    reader->value = NULL;
    return true;
}

static bool read_value(struct ini_reader *reader, char *line, struct error *err)
{
    const char *key = text_lower(text_trim(strsep(&line, ":=")));
    if (!reader->section || !line || !*key)
        return error_set(err, "expected %s", reader->section ? "'key: value'" : "a [section]");
    char *full = alloc_format("%s]%s", reader->section, key);
    bool is_new = table_add(reader->seen, full, strlen(full));
    reader->value = table_ensure(reader->ini->values, full, strlen(full), sizeof *reader->value);
    buffer_free(reader->value);
    buffer_add_text(reader->value, text_trim(line));
    free(full);
    return is_new || error_set(err, "[%s] has '%s' twice; keep one", reader->section, key);
}

static bool read_line(struct ini_reader *reader, char *line, struct error *err)
{
    size_t indent = strspn(line, TEXT_BLANKS);
    line = text_trim(line);
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (reader->value && indent > reader->indent) {
        buffer_format(reader->value, "%s%s", reader->value->size ? "\n" : "", line);
        return true;
    }
    reader->indent = indent;
    return *line == '[' ? read_section(reader, line + 1, err) : read_value(reader, line, err);
}

bool ini_read(struct ini *ini, const char *path, struct error *err)
{
    struct lines *lines = lines_open(path, SIZE_LIMIT, err);
    struct ini_reader reader = {.ini = ini, .seen = table_new()};
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));)
        ok = read_line(&reader, text_unpaste(line), err) || lines_blame(lines, err);
    table_free(reader.seen, NULL);
    lines_free(lines);
    return ok;
}

const struct strlist *ini_sections(const struct ini *ini)
{
    return &ini->sections;
}

const char *ini_get(const struct ini *ini, const char *section, const char *key)
{
    char *full = alloc_format("%s]%s", section, key);
    const struct buffer *value = table_get(ini->values, full, strlen(full));
    free(full);
    if (value)
        return buffer_text(value);
    return strcmp(section, DEFAULTS) == 0 ? NULL : ini_get(ini, DEFAULTS, key);
}
