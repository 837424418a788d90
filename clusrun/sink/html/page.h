/* The frame of a self-contained HTML page, and text made safe to put in one. */
#ifndef SINK_HTML_PAGE_H
#define SINK_HTML_PAGE_H

#include "common/buffer.h"

#include <jansson.h>

struct page {
    const char *title;  /* any text */
    const char *style;  /* follows page.css; may be NULL */
    const char *script; /* may be NULL. The browser runs no other script, and fetches nothing */
};

/* The body goes between the two. */
void page_begin(struct buffer *out, const struct page *page);
void page_end(struct buffer *out, const struct page *page);

/* Both suit an element or a quoted attribute. */
void page_add_text(struct buffer *out, const char *text);    /* any text, as one line */
void page_add_visible(struct buffer *out, const char *text); /* what common/visible.h made */

/* An element that holds `value` as JSON for the script. Releases the value. */
void page_add_data(struct buffer *out, const char *id, json_t *value);

#endif
