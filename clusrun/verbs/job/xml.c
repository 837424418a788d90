#include "clusrun/verbs/job/xml.h"

#include "common/alloc.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* expat 2.9 deprecates these two. */
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
#define XML_GetCurrentLineNumber XML_GetCurrentLineNumber64
#define XML_GetCurrentByteIndex XML_GetCurrentByteIndex64
#endif

#define SPACE " \t\r\n"

enum {
    MOST_LEVELS = 64
};

struct tree_builder {
    XML_Parser parser;
    struct xml_document *document;
    unsigned skipped_lines;
    struct element *root;
    struct element *open;
    unsigned depth;
    const char *refusal;
};

static unsigned current_line(const struct tree_builder *builder)
{
    return (unsigned)XML_GetCurrentLineNumber(builder->parser) + builder->skipped_lines;
}

static void stop_parser(struct tree_builder *builder, const char *why)
{
    builder->refusal = why;
    (void)XML_StopParser(builder->parser, XML_FALSE);
}

static const char *local_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static void on_start(void *self, const char *name, const char **attributes)
{
    struct tree_builder *builder = self;
    struct element *parent = builder->open;
    struct element *element = alloc_zeroed(1, sizeof *element);
    *element = (struct element){.name = alloc_text(local_name(name)),
                                .document = builder->document,
                                .line = current_line(builder),
                                .parent = parent};
    for (; *attributes; attributes += 2) {
        if (strncasecmp(attributes[0], "xmlns", strlen("xmlns")) == 0)
            continue;
        strlist_add(&element->attributes, local_name(attributes[0]));
        strlist_add(&element->attributes, attributes[1]);
    }
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
        parent->last_child = element;
    } else {
        builder->root = element;
    }
    builder->open = element;
    if (++builder->depth > MOST_LEVELS)
        stop_parser(builder, "elements are nested past the limit of 64");
}

static void on_end(void *self, const char *name)
{
    struct tree_builder *builder = self;
    (void)name;
    builder->open = builder->open->parent;
    builder->depth--;
}

static void on_text(void *self, const char *text, int size)
{
    struct tree_builder *builder = self;
    buffer_add(&builder->open->text, text, (size_t)size);
}

static void on_doctype(void *self, const char *name, const char *system_id, const char *public_id,
                       int has_subset)
{
    (void)name;
    if (system_id || public_id || has_subset)
        stop_parser(self, "a DTD and its entities are never read; remove the DOCTYPE");
}

struct element *xml_parse(struct xml_document *document, const char *data, size_t size)
{
    struct tree_builder builder = {.parser = XML_ParserCreate(NULL), .document = document};
    MUST(!builder.parser);
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    /* XML forbids the blank line that pasting leaves before its declaration. */
    for (; size && *data && strchr(SPACE, *data); data++, size--)
        builder.skipped_lines += *data == '\n';

    if (XML_Parse(builder.parser, data, (int)size, XML_TRUE) != XML_STATUS_OK) {
        int64_t at = XML_GetCurrentByteIndex(builder.parser);
        if (!builder.refusal && at >= 0 && (size_t)at + 2 <= size &&
            memcmp(data + at, "\xc2\xa0", 2) == 0)
            builder.refusal = "a no-break space (U+00A0) is no blank to XML; type a plain one";
        document->has_failed = true;
        error_set(document->err, "%s:%u: %s%s", document->path, current_line(&builder),
                  builder.refusal ? "" : "malformed XML: ",
                  builder.refusal ? builder.refusal
                                  : XML_ErrorString(XML_GetErrorCode(builder.parser)));
        xml_free(builder.root);
        builder.root = NULL;
    }
    XML_ParserFree(builder.parser);
    return builder.root;
}

void xml_free(struct element *root)
{
    while (root) {
        struct element *next = root->next;
        xml_free(root->first_child);
        strlist_free(&root->attributes);
        buffer_free(&root->text);
        free(root->name);
        free(root);
        root = next;
    }
}

void xml_refuse(const struct element *element, const char *format, ...)
{
    struct xml_document *document = element->document;
    va_list arguments;
    va_start(arguments, format);
    char *why = alloc_vformat(format, arguments);
    va_end(arguments);
    if (!document->has_failed)
        error_set(document->err, "%s:%u: %.100s: %s", document->path, element->line, element->name,
                  why);
    document->has_failed = true;
    free(why);
}

struct element *xml_next(const struct element *parent, const struct element *previous,
                         const char *name)
{
    if (!parent)
        return NULL;
    struct element *child = previous ? previous->next : parent->first_child;
    while (child && strcasecmp(child->name, name) != 0)
        child = child->next;
    if (child)
        child->is_used = true;
    return child;
}

struct element *xml_only(const struct element *parent, const char *name)
{
    struct element *child = xml_next(parent, NULL, name);
    const struct element *second = child ? xml_next(parent, child, name) : NULL;
    if (second)
        xml_refuse(second, "it is given twice; see line %u", child->line);
    return child;
}

const char *xml_attribute(struct element *element, const char *name)
{
    char **items = element->attributes.items;
    for (size_t i = 0; i < element->attributes.count; i += 2) {
        if (strcasecmp(items[i], name) == 0) {
            *items[i] = '\0';
            return items[i + 1];
        }
    }
    return NULL;
}

const char *xml_text(struct element *element)
{
    element->is_text_used = true;
    return buffer_text(&element->text);
}

const char *xml_word(struct element *element)
{
    struct buffer *text = &element->text;
    while (text->size && strchr(SPACE, text->data[text->size - 1]))
        buffer_truncate(text, text->size - 1);
    return xml_text(element) + strspn(buffer_text(text), SPACE);
}

char *xml_copy_word(struct element *element)
{
    return element && *xml_word(element) ? alloc_text(xml_word(element)) : NULL;
}

uint64_t xml_count(struct element *element, uint64_t most)
{
    const char *text = xml_word(element);
    char *end = NULL;
    double number = strtod(text, &end);
    if (end > text && !*end && number >= 0 && number <= (double)most && floor(number) >= number)
        return (uint64_t)number;
    xml_refuse(element, "'%.100s' is not a whole number from 0 to %ju", text, (uintmax_t)most);
    return 0;
}

bool xml_is_true(const char *text)
{
    return text && (strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0);
}
