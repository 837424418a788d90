#include "clusrun/sink/html/page.h"

#include "clusrun/model/json.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/visible.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

EMBED(page_style, "clusrun/sink/html/page.css");

void page_add_visible(struct buffer *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    while (*text) {
        size_t plain = strcspn(text, special);
        buffer_add(out, text, plain);
        text += plain;
        if (*text)
            buffer_add_text(out, entities[strchr(special, *text++) - special]);
    }
}

void page_add_text(struct buffer *out, const char *text)
{
    struct buffer shown = {0};
    visible_text(&shown, text);
    page_add_visible(out, buffer_text(&shown));
    buffer_free(&shown);
}

void page_add_data(struct buffer *out, const char *id, json_t *value)
{
    struct buffer json = {0};
    json_write(&json, value, 0);
    buffer_format(out, "<script type=\"application/json\" id=\"%s\">", id);
    for (size_t i = 0; i < json.size; i++) {
        if (json.data[i] == '<')
            buffer_add_text(out, "\\u003c");
        else
            buffer_add_byte(out, json.data[i]);
    }
    buffer_add_text(out, "</script>\n");
    buffer_free(&json);
}

static void allow_script(struct buffer *out, const char *script)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char encoded[2 * SHA256_DIGEST_LENGTH];
    MUST(!EVP_Digest(script, strlen(script), digest, NULL, EVP_sha256(), NULL));
    EVP_EncodeBlock(encoded, digest, sizeof digest);
    buffer_format(out, "; script-src 'sha256-%s'", encoded);
}

void page_begin(struct buffer *out, const struct page *page)
{
    buffer_add_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                         "<meta name=\"viewport\" content=\"width=device-width\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" "
                         "content=\"default-src 'none'; style-src 'unsafe-inline'");
    if (page->script)
        allow_script(out, page->script);
    buffer_add_text(out, "\">\n<title>");
    page_add_text(out, page->title);
    buffer_format(out, "</title>\n<style>\n%s%s</style>\n</head>\n<body>\n", page_style,
                  page->style ? page->style : "");
}

void page_end(struct buffer *out, const struct page *page)
{
    if (page->script)
        buffer_format(out, "<script>%s</script>\n", page->script);
    buffer_add_text(out, "</body>\n</html>\n");
}
