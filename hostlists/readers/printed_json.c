#include "hostlists/readers/printed_json.h"

#include "common/alloc.h"
#include "common/text.h"

json_t *printed_json_load(const struct buffer *text, struct error *err)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t at = text->size >= mark && memcmp(text->data, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_t *objects = json_array();
    do {
        json_error_t fault;
        json_t *object = json_loadb(at < text->size ? text->data + at : "", text->size - at,
                                    JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
        at += (size_t)fault.position;
        if (!json_is_object(object)) {
            const char *quoted = strstr(fault.text, " near '");
            error_set(err, "bad JSON at byte %zu: %.*s", at,
                      quoted ? (int)(quoted - fault.text) : JSON_ERROR_TEXT_LENGTH,
                      object ? "an object was expected" : fault.text);
            json_decref(object);
            json_decref(objects);
            return NULL;
        }
        json_array_append_new(objects, object);
        while (at < text->size && text->data[at] && strchr(" \t\r\n", text->data[at]))
            at++;
    } while (at < text->size);
    return objects;
}

char *printed_json_text(const json_t *value)
{
    if (json_is_string(value))
        return alloc_text(json_string_value(value));
    if (json_is_integer(value))
        return alloc_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return alloc_format("%.15g", json_real_value(value));
    return json_is_boolean(value) ? alloc_text(json_is_true(value) ? "true" : "false") : NULL;
}
