/*
 * An XML file as a tree that remembers what has been asked for, so that the rest can be reported.
 * Names lose their prefixes, and are compared in any case. A DTD is refused, so no entity is ever
 * fetched or expanded.
 *
 * The first error stays in the document and later ones are dropped, so a reader may go on after an
 * error and look at `has_failed` once, at its end. A `parent` may be NULL, and has no children
 * then.
 */
#ifndef VERBS_JOB_XML_H
#define VERBS_JOB_XML_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

#include <stdint.h>

/* Set `path`, which is for messages, and `err`. It must not move while it has elements. */
struct xml_document {
    const char *path;
    struct error *err;
    bool has_failed;
};

struct element {
    struct xml_document *document;
    char *name;
    unsigned line;
    struct buffer text;
    struct strlist attributes; /* names and values in turn; xml_attribute blanks the name */
    bool is_used;
    bool is_text_used;

    struct element *parent;
    struct element *first_child;
    struct element *last_child;
    struct element *next;
};

struct element *xml_parse(struct xml_document *document, const char *data,
                          size_t size); /* or NULL */
void xml_free(struct element *root);    /* accepts NULL */

/* Fails the document with "PATH:LINE: NAME: TEXT". */
void xml_refuse(const struct element *element, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The next child of that name after `previous` (NULL: the first), marked as used; or NULL. */
struct element *xml_next(const struct element *parent, const struct element *previous,
                         const char *name);
struct element *xml_only(const struct element *parent, const char *name); /* refuses a second */

/* All of these mark what they return as used. */
const char *xml_attribute(struct element *element, const char *name); /* or NULL */
const char *xml_text(struct element *element);
const char *xml_word(struct element *element); /* its text, with no white space at the ends */
char *xml_copy_word(struct element *element);  /* to free(); NULL if `element` is NULL or empty */

/* A whole number, which may be written as a double, such as `4.0`. Anything else is refused. */
uint64_t xml_count(struct element *element, uint64_t most);

bool xml_is_true(const char *text); /* accepts NULL */

#endif
