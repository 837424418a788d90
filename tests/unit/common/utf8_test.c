#include "common/utf8.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <jansson.h>
#include <string.h>

static void lengths(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int length;
    } cases[] = {
        {"a", 1},
        {"\xc3\xa9", 2},
        {"\xe2\x82\xac", 3},
        {"\xf4\x8f\xbf\xbf", 4},
        {"\xe2\x82", UTF8_CUT},
        {"\xc0\x80", UTF8_INVALID},
        {"\xed\xa0\x80", UTF8_INVALID},
        {"\xf4\x90", UTF8_INVALID},
        {"\x80", UTF8_INVALID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(utf8_length(cases[i].text, strlen(cases[i].text)), cases[i].length);
}

/* Text that passes here goes to jansson unchecked. */
static void agrees_with_jansson(void **state)
{
    (void)state;
    static const char edges[] =
        "\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char bytes[4];
        size_t size = 1 + random_below(&seed, sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = edges[random_below(&seed, sizeof edges - 1)];
        json_t *string = json_stringn(bytes, size);
        assert_int_equal(utf8_span(bytes, size) == size, string != NULL);
        json_decref(string);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths),
        cmocka_unit_test(agrees_with_jansson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
