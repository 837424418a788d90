#include "clusrun/ssh/known_file.h"

#include "clusrun/ssh/hashed_name.h"
#include "clusrun/ssh/pattern.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/file.h"
#include "common/lines.h"
#include "common/table.h"
#include "common/text.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_HASHED = 128
};

struct entry {
    struct known_line line;
    char *patterns; /* one of these two is set */
    struct hashed_name *hashed;
    bool is_literal; /* its patterns are plain names */
    /*
     * A hashed line stands for one name. Once a search has found which, this is that name's mark,
     * and searches for other names need not hash it.
     */
    _Atomic uint64_t owner;
};

struct hashed_lines {
    struct numbers entries;
    _Atomic size_t last_hit;
};

/* One key, and the hashed lines that have it under one marker. */
struct key_group {
    struct hashed_lines hashed;
    unsigned char blob[];
};

struct known_file {
    struct digest digest;
    char *path;
    char *problem;
    unsigned line_count;
    struct entry *entries;
    size_t count;
    size_t capacity;
    struct pattern_index *names;
    struct table *keys[LINE_MARKERS]; /* of struct key_group */
    struct hashed_lines hashed[LINE_MARKERS];
    size_t hashed_by_family[KEY_FAMILIES];
};

struct sought {
    const char *name;
    size_t size;
    uint64_t mark; /* never 0 */
};

static void free_group(void *value)
{
    struct key_group *group = value;
    free(group->hashed.entries.items);
    free(group);
}

void known_file_free(struct known_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->count; i++) {
        free(file->entries[i].patterns);
        free(file->entries[i].hashed);
    }
    for (size_t marker = 0; marker < LINE_MARKERS; marker++) {
        table_free(file->keys[marker], free_group);
        free(file->hashed[marker].entries.items);
    }
    pattern_index_free(file->names);
    free(file->entries);
    free(file->problem);
    free(file->path);
    free(file);
}

static char *cut_word(char **next)
{
    char *word = *next + strspn(*next, " \t");
    char *end = word + strcspn(word, " \t");
    *next = end + (*end != '\0');
    *end = '\0';
    return word;
}

static void index_entry(struct known_file *file, struct entry entry, const struct buffer *blob)
{
    struct table *keys = file->keys[entry.line.marker];
    void **slot = table_slot(keys, blob->data, blob->size);
    if (!*slot) {
        struct key_group *group = alloc_zeroed(1, sizeof *group + blob->size);
        memcpy(group->blob, blob->data, blob->size);
        *slot = group;
    }
    struct key_group *group = *slot;
    entry.line.key = wire_of(group->blob, blob->size);
    if (entry.hashed) {
        numbers_add(&group->hashed.entries, file->count);
        numbers_add(&file->hashed[entry.line.marker].entries, file->count);
        file->hashed_by_family[entry.line.family] += entry.line.marker == LINE_PLAIN;
    } else {
        pattern_index_add_list(file->names, entry.patterns, file->count);
    }
    APPEND(file->entries, file->count, file->capacity, entry);
}

static bool take_line(struct known_file *file, char *text, struct buffer *blob)
{
    struct entry entry = {.line = {.path = file->path, .number = file->line_count}};
    char *names = cut_word(&text);
    if (!*names || *names == '#')
        return true;
    if (*names == '@') {
        if (strcmp(names, "@revoked") != 0 && strcmp(names, "@cert-authority") != 0)
            return false;
        entry.line.marker = strcmp(names, "@revoked") == 0 ? LINE_REVOKED : LINE_AUTHORITY;
        names = cut_word(&text);
    }
    struct public_key key;
    if (!public_key_read(text, blob) || !public_key_parse(wire_of(blob->data, blob->size), &key))
        return false;
    entry.line.family = key.family;
    if (*names == '|')
        entry.hashed = hashed_name_parse(names);
    else
        entry.patterns = text_lower(alloc_text(names));
    if (!entry.hashed && !entry.patterns)
        return false;
    entry.is_literal = !strpbrk(names, "*?!");

    /* Revoking a certificate revokes the key in it. */
    struct buffer plain = {0};
    if (key.is_certificate && entry.line.marker == LINE_REVOKED)
        public_key_add_plain(&plain, &key);
    index_entry(file, entry, plain.size ? &plain : blob);
    buffer_free(&plain);
    return true;
}

void known_file_add_line(struct known_file *file, char *text)
{
    struct buffer blob = {0};
    file->line_count++;
    if (!take_line(file, text, &blob) && !file->problem)
        file->problem = alloc_format("%s:%u is not a valid line", file->path, file->line_count);
    buffer_free(&blob);
}

struct known_file *known_file_parse(const char *path, const void *data, size_t size,
                                    struct error *err)
{
    /* Appends from several NFS clients leave runs of NULs, and ssh reads the other lines. */
    char *text = alloc_bytes(data, size);
    bool is_utf16 = text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff");
    for (size_t at = strlen(text); at < size && !is_utf16; at += strlen(text + at))
        text[at] = ' ';
    struct lines *lines = lines_from(path, text, size, err);
    free(text);
    if (!lines)
        return NULL;

    struct known_file *file = alloc_zeroed(1, sizeof *file);
    digest_bytes(data, size, &file->digest);
    file->path = alloc_text(path);
    file->names = pattern_index_new();
    for (size_t marker = 0; marker < LINE_MARKERS; marker++)
        file->keys[marker] = table_new();
    for (char *line = lines_next(lines); line; line = lines_next(lines))
        known_file_add_line(file, line);
    lines_free(lines);
    return file;
}

struct known_file *known_file_read(const char *path, struct error *err)
{
    struct buffer content = {0};
    struct buffer stamp = {0};
    struct known_file *file = NULL;
    file_add_stamp(&stamp, path); /* ssh reads it later, and may then find another text */
    if (file_read(path, KNOWN_FILE_LIMIT, &content, err)) {
        file = known_file_parse(path, buffer_text(&content), content.size, err);
    } else if (err->code == ENOENT || err->code == ENOTDIR) {
        file = known_file_parse(path, "", 0, err);
    } else if (err->code == EACCES || err->code == EISDIR) {
        file = known_file_parse(path, "", 0, err);
        if (file)
            file->problem = alloc_text(err->text);
    }
    buffer_free(&content);
    if (file) {
        buffer_add_text(&stamp, file->digest.text);
        digest_bytes(stamp.data, stamp.size, &file->digest);
        error_dismiss(err);
    }
    buffer_free(&stamp);
    return file;
}

const char *known_file_problem(const struct known_file *file)
{
    return file->problem;
}

const char *known_file_digest(const struct known_file *file)
{
    return file->digest.text;
}

size_t known_file_hashed_count(const struct known_file *file, enum key_family family)
{
    return file->hashed_by_family[family];
}

static struct sought seek(const char *name)
{
    /* FNV-1a. Two names with one mark only cost a hash that could have been spared. */
    uint64_t mark = UINT64_C(14695981039346656037);
    for (const char *next = name; *next; next++)
        mark = (mark ^ (unsigned char)*next) * UINT64_C(1099511628211);
    return (struct sought){name, strlen(name), mark | 1};
}

static bool hides(struct entry *entry, const struct sought *sought)
{
    uint64_t owner = atomic_load_explicit(&entry->owner, memory_order_relaxed);
    if ((owner && owner != sought->mark) ||
        !hashed_name_matches(entry->hashed, sought->name, sought->size))
        return false;
    atomic_store_explicit(&entry->owner, sought->mark, memory_order_relaxed);
    return true;
}

/* Nodes tend to come in the order in which they were enrolled, so it works out from the last hit.
 */
static const struct known_line *search_hashed(struct known_file *file, struct hashed_lines *lines,
                                              const char *name)
{
    struct sought sought = seek(name);
    size_t count = lines->entries.count;
    size_t start = atomic_load_explicit(&lines->last_hit, memory_order_relaxed);
    for (size_t step = 0; step < count; step++) {
        size_t at = start + (step % 2 ? (step + 1) / 2 : count - step / 2);
        at -= at >= count ? count : 0;
        struct entry *entry = &file->entries[lines->entries.items[at]];
        if (hides(entry, &sought)) {
            atomic_store_explicit(&lines->last_hit, at, memory_order_relaxed);
            return &entry->line;
        }
    }
    return NULL;
}

static void find_named(const struct known_file *file, const char *name, enum line_marker marker,
                       struct numbers *found)
{
    pattern_index_find(file->names, name, found);
    numbers_sort(found);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        const struct entry *entry = &file->entries[found->items[i]];
        /* The index is exact for plain names, of which one line may list a whole cluster's. */
        if (entry->line.marker == marker &&
            (entry->is_literal || pattern_list_matches(entry->patterns, name)))
            found->items[kept++] = found->items[i];
    }
    found->count = kept;
}

const struct known_line *known_file_find_key(struct known_file *file, const char *name,
                                             enum line_marker marker, struct wire key)
{
    struct key_group *group = table_get(file->keys[marker], key.data, key.size);
    if (!group)
        return NULL;
    struct numbers named = {0};
    find_named(file, name, marker, &named);
    const struct known_line *found = NULL;
    for (size_t i = 0; !found && i < named.count; i++) {
        const struct known_line *line = &file->entries[named.items[i]].line;
        found = line->key.data == group->blob ? line : NULL;
    }
    free(named.items);
    return found ? found : search_hashed(file, &group->hashed, name);
}

bool known_file_has_hashed(struct known_file *file, const char *name)
{
    return search_hashed(file, &file->hashed[LINE_PLAIN], name);
}

void known_file_visit(struct known_file *file, const char *name, enum line_marker marker,
                      enum search_depth depth,
                      void (*visit)(const struct known_line *line, void *context), void *context)
{
    struct numbers named = {0};
    find_named(file, name, marker, &named);
    for (size_t i = 0; i < named.count; i++)
        visit(&file->entries[named.items[i]].line, context);
    free(named.items);

    const struct numbers *hashed = &file->hashed[marker].entries;
    if (depth == SEARCH_QUICK && hashed->count > FEW_HASHED)
        return;
    struct sought sought = seek(name);
    for (size_t i = 0; i < hashed->count; i++) {
        struct entry *entry = &file->entries[hashed->items[i]];
        if (hides(entry, &sought))
            visit(&entry->line, context);
    }
}
