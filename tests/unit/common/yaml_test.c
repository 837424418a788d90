#include "common/yaml.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

static void show(struct buffer *out, const struct yaml_item *item)
{
    if (item->kind == YAML_EMPTY || item->kind == YAML_TEXT) {
        buffer_add_text(out, item->kind == YAML_TEXT ? item->text : "-");
        return;
    }
    buffer_add_byte(out, item->kind == YAML_MAP ? '{' : '[');
    for (size_t i = 0; i < item->count; i++) {
        buffer_add_text(out, i ? " " : "");
        if (item->kind == YAML_MAP)
            buffer_format(out, "%s:", item->keys[i]->text);
        show(out, item->items[i]);
    }
    buffer_add_byte(out, item->kind == YAML_MAP ? '}' : ']');
}

static void reads_a_tree_of_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "-"},
        {"# nothing\n---\n", "-"},
        {"010: no\nb: [1e3, 0x10, 'null', '']\n", "{010:no b:[1e3 0x10 null ]}"},
        {"a:\nb: ~\nc: null\nd: Null\ne: NULL\n", "{a:- b:- c:- d:- e:-}"},
        {"\xef\xbb\xbfz: 1  \r\ny:\r\n  - 2", "{z:1 y:[2]}"},
        {"---\na: 1\n...\n---\n", "{a:1}"},
        {"a: &x [1]\nb: *x\n", "{a:[1] b:[1]}"},
        {"- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {<<: [*x, *y], a: 3}\n",
         "[{a:1 b:1} {b:2 c:2} {a:3 b:1 c:2}]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct buffer out = {0};
        struct yaml_file *file = yaml_file_from("f", cases[i][0], strlen(cases[i][0]), &err);
        assert_non_null(file);
        show(&out, yaml_file_root(file));
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
        yaml_file_close(file);
    }
}

static void assert_refused(const char *text, const char *cause)
{
    struct error err;
    assert_null(yaml_file_from("f", text, strlen(text), &err));
    if (!strstr(err.text, cause))
        fail_msg("\"%s\" lacks \"%s\"", err.text, cause);
}

static void refuses_with_line_and_cause(void **state)
{
    (void)state;
    assert_refused("a: 1\nb: 2\na: 3\n", "f:3: the key 'a' is given twice");
    assert_refused("a:\n\tb: 1\n", "f:2: bad YAML");
    assert_refused("a: @GPU\n", "quote text that starts with @");
    assert_refused("[a]: 1\n", "f:1: a key must be text");
    assert_refused("a: 1\n---\nb: 2\n", "f:3: a second YAML document");
    assert_refused("a: *gone\n", "f:1: this alias has no finished anchor");
    assert_refused("a: &x [*x]\n", "f:1: this alias has no finished anchor");
    assert_refused("<<: text\n", "f:1: what '<<' merges must be a map");
    assert_refused("a: \"x\\0y\"\n", "f:1: text may not hold a NUL");
    assert_refused("a: caf\xe9\n", "save it as UTF-8");
}

static void refuses_what_would_not_end(void **state)
{
    (void)state;
    struct buffer text = {0};
    for (int i = 0; i < 1000; i++)
        buffer_add_byte(&text, '[');
    assert_refused(buffer_text(&text), "deeper than the limit of 64");

    buffer_truncate(&text, 0);
    buffer_add_text(&text, "- &a0 x\n");
    for (int i = 0; i < 40; i++)
        buffer_format(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_refused(buffer_text(&text), "more than two million items");
    buffer_free(&text);
}

static void finds_and_blames_items(void **state)
{
    (void)state;
    static const char text[] = "a: x\nb:\nc:\n  - y\n";
    struct error err;
    struct yaml_file *file = yaml_file_from("f", text, strlen(text), &err);
    const struct yaml_item *root = yaml_file_root(file);
    assert_string_equal(yaml_item_get(root, "a")->text, "x");
    assert_null(yaml_item_get(root, "A"));
    assert_null(yaml_item_get(yaml_item_get(root, "c"), "y"));
    assert_null(yaml_item_get(NULL, "a"));
    assert_true(yaml_item_expect(yaml_item_get(root, "b"), YAML_LIST, "b", &err));
    assert_false(yaml_item_expect(yaml_item_get(root, "b"), YAML_TEXT, "b", &err));
    assert_false(yaml_item_expect(yaml_item_get(root, "c"), YAML_TEXT, "c", &err));
    assert_string_equal(err.text, "f:4: c must be a single value, but is a list");
    yaml_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_tree_of_text),
        cmocka_unit_test(refuses_with_line_and_cause),
        cmocka_unit_test(refuses_what_would_not_end),
        cmocka_unit_test(finds_and_blames_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
