/* Inventories written into a scratch folder, and what they hold as one line of text. */
#ifndef TESTS_HOSTLISTS_SITE_H
#define TESTS_HOSTLISTS_SITE_H

#include "hostlists/facts.h"
#include "hostlists/inventory.h"
#include "tests/unit/clusrun/ssh/scratch.h"

/* `wanted` is what `describe` gives, or "error: " and a part of the message. */
struct sample {
    const char *text;
    const char *wanted;
};

static inline void put_tree(const char *path, const char *text)
{
    struct error err;
    const char *slash = strrchr(path, '/');
    char *folder = slash ? alloc_bytes(path, (size_t)(slash - path)) : alloc_text(".");
    assert_true(file_make_directories(folder, S_IRWXU, &err));
    free(folder);
    put_file(path, text);
}

static inline void describe_node(struct buffer *out, const struct node *node)
{
    buffer_format(out, "%s%s", out->size ? " " : "", node->name);
    for (size_t i = 0; i < node->attribute_count; i++)
        buffer_format(out, "%c%s=%s", i ? ' ' : '(', node->attributes[i].name,
                      node->attributes[i].value);
    buffer_add_text(out, node->attribute_count ? ")" : "");
}

/* `n1(cores=4) n2 @GPU=n1`. It leaves out CPU, an empty GPU, and an `all` that is every node. */
static inline char *describe(const struct inventory *inventory)
{
    struct buffer out = {0};
    struct error err;
    const struct nodeset *nodes = inventory_nodes(inventory);
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        char name[NODE_NAME_SIZE];
        struct node node;
        assert_true(facts_make_node(inventory_facts(inventory), nodeset_name(nodes, i, name), NULL,
                                    NULL, &node, &err));
        describe_node(&out, &node);
        node_release(&node);
    }
    for (size_t i = 0; i < inventory_group_names(inventory)->count; i++) {
        const char *name = inventory_group_names(inventory)->items[i];
        const struct nodeset *members = inventory_group(inventory, name, &err);
        size_t count = nodeset_count(members);
        char *folded = nodeset_fold(members);
        if (i > 2 || (i == 0 && count != nodeset_count(nodes)) || (i == 1 && count))
            buffer_format(&out, " @%s=%s", name, folded);
        free(folded);
    }
    return buffer_take(&out);
}

static inline void assert_outcome(const char *input, const char *got, const struct error *err,
                                  const char *wanted)
{
    static const char mark[] = "error: ";
    bool wants_error = strncmp(wanted, mark, strlen(mark)) == 0;
    if (got ? strcmp(got, wanted) != 0 : !wants_error || !strstr(err->text, wanted + strlen(mark)))
        fail_msg("%.300s\n  gave %s%s\n  not  %s", input, got ? "" : mark, got ? got : err->text,
                 wanted);
}

/* `sources` are as -I takes them, with blanks between. */
static inline void assert_reads(const char *input, const char *sources, const char *wanted)
{
    struct strlist list = {0};
    struct error err;
    strlist_split(&list, sources, " ");
    struct inventory *inventory = inventory_load(&list, &err);
    char *got = inventory && inventory_check_whole(inventory, &err) ? describe(inventory) : NULL;
    assert_outcome(input, got, &err, wanted);
    free(got);
    inventory_free(inventory);
    strlist_free(&list);
}

static inline void assert_site(const char *sources, const char *wanted)
{
    assert_reads(sources, sources, wanted);
}

/* With a byte order mark, CRLF, blanks at the ends of lines, and no last newline. */
static inline char *as_saved_on_windows(const char *text)
{
    struct buffer out = {0};
    buffer_add_text(&out, "\xef\xbb\xbf");
    for (; *text; text++) {
        if (*text != '\n')
            buffer_add_byte(&out, *text);
        else if (text[1])
            buffer_add_text(&out, "  \r\n");
    }
    return buffer_take(&out);
}

/* Reads each sample through `source`, FORMAT:PATH, both as it is and as Windows saves it. */
static inline void assert_samples(const char *source, const struct sample *samples, size_t count)
{
    const char *path = strchr(source, ':') + 1;
    for (size_t i = 0; i < count; i++) {
        char *saved = as_saved_on_windows(samples[i].text);
        const char *texts[] = {samples[i].text, saved};
        for (size_t k = 0; k < COUNT_OF(texts); k++) {
            put_tree(path, texts[k]);
            assert_reads(texts[k], source, samples[i].wanted);
        }
        free(saved);
    }
}

#define site_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

#endif
