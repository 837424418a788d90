/*
 * An XML file as a tree that remembers what has been asked for, so that the rest can be named.
 * Names lose their prefixes, and are compared in any case. A DTD is refused, so no entity is ever
 * fetched or expanded.
 */
#ifndef VERBS_JOB_XML_H
#define VERBS_JOB_XML_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

struct element {
    char *name;
    const char *path;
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

/* Returns the root, or NULL. `path` is for messages, and must last. */
struct element *xml_parse(const char *path, const char *data, size_t size, struct error *err);
void xml_free(struct element *root); /* accepts NULL */

/* The next child of that name after `previous` (NULL: the first), marked as used; or NULL. */
struct element *xml_next(const struct element *parent, const struct element *previous,
                         const char *name);

/* The same for a child that may not repeat. Like the above, it accepts a NULL parent. */
bool xml_only(const struct element *parent, const char *name, struct element **child,
              struct error *err);

const char *xml_attribute(struct element *element, const char *name); /* or NULL */
const char *xml_text(struct element *element); /* marked as used, as by the next */
const char *xml_word(struct element *element); /* its text, with no white space at the ends */

/* Puts "PATH:LINE: NAME: " before the error's text, and returns false. */
bool xml_blame(const struct element *element, struct error *err);

#endif
