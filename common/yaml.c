#include "common/yaml.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    DEPTH_LIMIT = 64,
    ALIASED_ITEM_LIMIT = 2000000
};

struct owned_item {
    struct yaml_item item; /* first, so that an item leads back here */
    struct owned_item *next;
    size_t capacity;
    size_t weight; /* the items that a walk from here visits */
    unsigned height;
};

struct yaml_file {
    char *path;
    const struct yaml_item *root;
    struct owned_item *owned;
};

struct loader {
    struct yaml_file *file;
    const char *data;
    size_t size;
    size_t key_line; /* of the key whose value is being loaded, from 1; else 0 */
    yaml_parser_t parser;
    yaml_event_t event;
    struct table *anchors;
    size_t aliased_items;
    struct error *err;
};

static const struct owned_item *load_item(struct loader *loader, unsigned depth);

static bool refuse(const struct loader *loader, const char *cause)
{
    return error_set(loader->err, "%s:%zu: %s", loader->file->path,
                     loader->event.start_mark.line + 1, cause);
}

/* The first of the lines, counted from 0, that holds a no-break space; else `otherwise`. */
static size_t find_no_break_space(const struct loader *loader, size_t first, size_t last,
                                  size_t otherwise)
{
    const char *data = loader->data;
    for (size_t at = 0, line = 0; at + 1 < loader->size && line <= last; at++) {
        if (line >= first && memcmp(data + at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
            return line;
        line += data[at] == '\n' || (data[at] == '\r' && data[at + 1] != '\n');
    }
    return otherwise;
}

static bool refuse_no_break_space(const struct loader *loader, size_t line)
{
    return error_set(loader->err,
                     "%s:%zu: a no-break space (U+00A0), as text from a web page has, is no blank "
                     "to YAML; type a plain one in its place",
                     loader->file->path, line + 1);
}

static bool advance(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    size_t last_good_line = loader->event.start_mark.line;
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return error_set(loader->err, "%s: %s at byte %zu; save it as UTF-8", loader->file->path,
                         parser->problem, parser->problem_offset);
    /* It joins what follows into one text, so the parser stumbles only lines later. */
    size_t line = find_no_break_space(loader, last_good_line, parser->problem_mark.line, SIZE_MAX);
    if (line != SIZE_MAX)
        return refuse_no_break_space(loader, line);
    const char *problem = parser->problem ? parser->problem : "out of memory";
    return error_set(loader->err, "%s:%zu: bad YAML: %s%s", loader->file->path,
                     parser->problem_mark.line + 1, problem,
                     strstr(problem, "cannot start any token")
                         ? " (indent with spaces, not tabs, and quote text that starts with @ or %)"
                         : "");
}

static struct owned_item *new_item(struct loader *loader, enum yaml_kind kind, const char *text)
{
    struct owned_item *owned = alloc_zeroed(1, sizeof *owned);
    owned->item = (struct yaml_item){.kind = kind,
                                     .text = alloc_text(text),
                                     .path = loader->file->path,
                                     .line = (unsigned)loader->event.start_mark.line + 1};
    owned->weight = 1;
    owned->next = loader->file->owned;
    loader->file->owned = owned;
    return owned;
}

static void append(struct owned_item *parent, const struct yaml_item *key,
                   const struct yaml_item *value)
{
    struct yaml_item *item = &parent->item;
    const struct owned_item *child = (const struct owned_item *)value;
    size_t capacity = parent->capacity;
    if (key) {
        item->keys = alloc_grow(item->keys, &capacity, item->count + 1, sizeof(void *));
        item->keys[item->count] = key;
    }
    APPEND(item->items, item->count, parent->capacity, value);
    parent->weight += child->weight;
    if (parent->height <= child->height)
        parent->height = child->height + 1;
}

/* Whether a no-break space in unquoted text stands where a blank would have been syntax. */
static bool has_stray_space(const char *text, bool follows_key)
{
    for (const char *at = text; (at = strstr(at, NO_BREAK_SPACE)); at++) {
        char after = at[strlen(NO_BREAK_SPACE)];
        if (at == text || !after || after == '#' || (at == text + 1 && *text == '-') ||
            (!follows_key && strchr(": ", at[-1])))
            return true;
    }
    return false;
}

/* At the end of a value a no-break space can only be meant as a blank. */
static void trim_end(char *text)
{
    size_t width = strlen(NO_BREAK_SPACE);
    for (size_t end = strlen(text); end; text[end] = '\0') {
        if (text[end - 1] == ' ')
            end--;
        else if (end > width && strcmp(text + end - width, NO_BREAK_SPACE) == 0)
            end -= width;
        else
            break;
    }
}

static struct owned_item *load_scalar(struct loader *loader)
{
    const yaml_event_t *event = &loader->event;
    char *text = (char *)loader->event.data.scalar.value;
    if (strlen(text) != loader->event.data.scalar.length) {
        refuse(loader, "text may not hold a NUL");
        return NULL;
    }
    bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool follows_key = loader->key_line == event->end_mark.line + 1;
    if (is_plain && follows_key)
        trim_end(text);
    if (is_plain && has_stray_space(text, follows_key)) {
        size_t first = event->start_mark.line;
        refuse_no_break_space(loader,
                              find_no_break_space(loader, first, event->end_mark.line, first));
        return NULL;
    }
    bool is_empty = is_plain && (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    const yaml_char_t *tag = loader->event.data.scalar.tag;
    struct owned_item *scalar = new_item(loader, is_empty ? YAML_EMPTY : YAML_TEXT, text);
    scalar->item.has_tag = tag && *tag == '!';
    return scalar;
}

static struct owned_item *load_list(struct loader *loader, unsigned depth)
{
    struct owned_item *list = new_item(loader, YAML_LIST, "");
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        const struct owned_item *child = load_item(loader, depth + 1);
        if (!child)
            break;
        append(list, NULL, &child->item);
    }
    return NULL;
}

/* Keys that are there already stay, as YAML's merge asks. */
static bool merge(struct owned_item *map, struct table *seen, const struct yaml_item *merged,
                  struct error *err)
{
    size_t count = merged->kind == YAML_LIST ? merged->count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct yaml_item *source = merged->kind == YAML_LIST ? merged->items[i] : merged;
        if (!yaml_item_expect(source, YAML_MAP, "what '<<' merges", err))
            return false;
        for (size_t k = 0; k < source->count; k++)
            if (table_add(seen, source->keys[k]->text, strlen(source->keys[k]->text)))
                append(map, source->keys[k], source->items[k]);
    }
    return true;
}

static bool load_pairs(struct loader *loader, struct owned_item *map, struct table *seen,
                       unsigned depth)
{
    const struct yaml_item *merged = NULL;
    while (advance(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return !merged || merge(map, seen, merged, loader->err);
        const struct owned_item *key = load_item(loader, depth + 1);
        if (!key)
            return false;
        if (key->item.kind == YAML_LIST || key->item.kind == YAML_MAP)
            return refuse(loader, "a key must be text; quote it if it starts with [ or {");
        if (!table_add(seen, key->item.text, strlen(key->item.text))) {
            error_set(loader->err, "the key '%s' is given twice; keep one", key->item.text);
            return yaml_item_blame(&key->item, loader->err);
        }
        if (!advance(loader))
            return false;
        loader->key_line = loader->event.type == YAML_SCALAR_EVENT ? key->item.line : 0;
        const struct owned_item *value = load_item(loader, depth + 1);
        loader->key_line = 0;
        if (!value)
            return false;
        if (strcmp(key->item.text, "<<") == 0)
            merged = &value->item;
        else
            append(map, &key->item, &value->item);
    }
    return false;
}

static struct owned_item *load_map(struct loader *loader, unsigned depth)
{
    struct owned_item *map = new_item(loader, YAML_MAP, "");
    struct table *seen = table_new();
    bool ok = load_pairs(loader, map, seen, depth);
    table_free(seen, NULL);
    return ok ? map : NULL;
}

static const struct owned_item *follow_alias(struct loader *loader, unsigned depth)
{
    const char *anchor = (const char *)loader->event.data.alias.anchor;
    const struct owned_item *owned = table_get(loader->anchors, anchor, strlen(anchor));
    if (!owned) {
        refuse(loader,
               "this alias has no finished anchor before it; quote text that starts with *");
        return NULL;
    }
    loader->aliased_items += owned->weight;
    if (loader->aliased_items > ALIASED_ITEM_LIMIT || depth + owned->height > DEPTH_LIMIT) {
        refuse(loader, "aliases repeat more than two million items, or nest deeper than 64");
        return NULL;
    }
    return owned;
}

/* Loads the item that starts at the current event, and stops at its last event. */
static const struct owned_item *load_item(struct loader *loader, unsigned depth)
{
    const yaml_event_t *event = &loader->event;
    if (depth > DEPTH_LIMIT) {
        refuse(loader, "nested deeper than the limit of 64");
        return NULL;
    }
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(loader, depth);

    char *anchor = NULL;
    struct owned_item *owned = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = alloc_text((const char *)event->data.scalar.anchor);
        owned = load_scalar(loader);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = alloc_text((const char *)event->data.sequence_start.anchor);
        owned = load_list(loader, depth);
    } else {
        anchor = alloc_text((const char *)event->data.mapping_start.anchor);
        owned = load_map(loader, depth);
    }
    /* Only now, so that an item cannot hold itself. */
    if (anchor)
        *table_slot(loader->anchors, anchor, strlen(anchor)) = owned;
    free(anchor);
    return owned;
}

static bool load_stream(struct loader *loader)
{
    loader->file->root = &new_item(loader, YAML_EMPTY, "")->item;
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct owned_item *root = advance(loader) ? load_item(loader, 0) : NULL;
        if (!root)
            return false;
        if (root->item.kind == YAML_EMPTY)
            continue;
        if (loader->file->root->kind != YAML_EMPTY) {
            error_set(loader->err, "a second YAML document starts here; join the two");
            return yaml_item_blame(&root->item, loader->err);
        }
        loader->file->root = &root->item;
    }
    return false;
}

struct yaml_file *yaml_file_from(const char *name, const void *data, size_t size, struct error *err)
{
    struct yaml_file *file = alloc_zeroed(1, sizeof *file);
    file->path = alloc_text(name);
    struct loader loader = {
        .file = file, .data = data, .size = size, .anchors = table_new(), .err = err};
    MUST(!yaml_parser_initialize(&loader.parser));
    yaml_parser_set_input_string(&loader.parser, size ? data : "", size);
    bool ok = load_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    table_free(loader.anchors, NULL);
    if (ok)
        return file;
    yaml_file_close(file);
    return NULL;
}

struct yaml_file *yaml_file_open(const char *path, size_t limit, struct error *err)
{
    struct buffer content = {0};
    struct yaml_file *file = NULL;
    if (file_read(path, limit, &content, err))
        file = yaml_file_from(path, content.data, content.size, err);
    buffer_free(&content);
    return file;
}

void yaml_file_close(struct yaml_file *file)
{
    if (!file)
        return;
    while (file->owned) {
        struct owned_item *owned = file->owned;
        file->owned = owned->next;
        free((void *)owned->item.text);
        free(owned->item.items);
        free(owned->item.keys);
        free(owned);
    }
    free(file->path);
    free(file);
}

const struct yaml_item *yaml_file_root(const struct yaml_file *file)
{
    return file->root;
}

const struct yaml_item *yaml_item_get(const struct yaml_item *map, const char *key)
{
    for (size_t i = 0; map && map->kind == YAML_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i];
    return NULL;
}

bool yaml_item_expect(const struct yaml_item *item, enum yaml_kind kind, const char *what,
                      struct error *err)
{
    static const char *const names[] = {[YAML_EMPTY] = "empty",
                                        [YAML_TEXT] = "a single value",
                                        [YAML_LIST] = "a list",
                                        [YAML_MAP] = "a map of 'key: value'"};
    if (item->kind == kind || (item->kind == YAML_EMPTY && kind != YAML_TEXT))
        return true;
    error_set(err, "%s must be %s, but is %s", what, names[kind], names[item->kind]);
    return yaml_item_blame(item, err);
}

bool yaml_item_blame(const struct yaml_item *item, struct error *err)
{
    return error_wrap(err, "%s:%u", item->path, item->line);
}

bool yaml_parse_flag(const char *text, bool *flag, struct error *err)
{
    *flag = text_is_one_of(text, (const char *const[]){"true", "yes", "on", NULL});
    return *flag || text_is_one_of(text, (const char *const[]){"false", "no", "off", NULL}) ||
           error_set(err, "'%s' is neither true nor false", text);
}
