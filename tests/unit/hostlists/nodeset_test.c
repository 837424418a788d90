#include "hostlists/nodeset.h"

#include "tests/unit/hostlists/site.h"

enum {
    ROUNDS = 400
};

static char *names_of(const struct nodeset *set)
{
    struct buffer out = {0};
    char name[NODE_NAME_SIZE];
    for (size_t i = 0; i < nodeset_count(set); i++)
        buffer_format(&out, "%s%s", i ? " " : "", nodeset_name(set, i, name));
    return buffer_take(&out);
}

static void assert_parses(const char *text, char *(*show)(const struct nodeset *),
                          const char *wanted)
{
    struct error err;
    struct nodeset *set = nodeset_parse(text, NULL, &err);
    char *got = set ? show(set) : NULL;
    assert_outcome(text, got, &err, wanted);
    free(got);
    nodeset_free(set);
}

static void expands_in_the_order_named(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {" ", ""},
        {"n3,n1,n3", "n3 n1"},
        {"n[08-11,3]", "n08 n09 n10 n11 n3"},
        {"n[9-10]", "n9 n10"},
        {"n[098-100]", "n098 n099 n100"},
        {"n[0-30/12]", "n0 n12 n24"},
        {"r[1-2]n[9-10].ib", "r1n9.ib r1n10.ib r2n9.ib r2n10.ib"},
        {"r100n[6-12/3]x", "r100n6x r100n9x r100n12x"},
        {"n[8-10]5", "n85 n95 n105"},
        {"n[1-2][0-1]", "n10 n11 n20 n21"},
        {"n[1, 3 - 4] , m1\tm2", "n1 n3 n4 m1 m2"},
        {"k7,k07,k007,k010,k10", "k7 k07 k007 k010 k10"},
        {"n[1-5]!n[2-3]", "n1 n4 n5"},
        {"n[1-5]&n[9,4,2]", "n2 n4"},
        {"n[1-3]^n[3-4]", "n1 n2 n4"},
        {"n[1-3]!n2,m1&n[1-2]", "n1"},
        {"n[1-2]!n[01-02]", "n1 n2"},
        {"10.0.0.[9-10]", "10.0.0.9 10.0.0.10"},
        {"ops@n[1-2]:2201", "ops@n1:2201 ops@n2:2201"},
        {"n1:[2201-2202]", "n1:2201 n1:2202"},
        {"::1,[::1]:2201,ops@[::1]:2201", "::1 [::1]:2201 ops@[::1]:2201"},
        {"[fd00::[1-2]]:22", "[fd00::1]:22 [fd00::2]:22"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_parses(samples[i].text, names_of, samples[i].wanted);
}

static void refuses_with_the_cause(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"n[9-2]", "error: n[9-2]: the range 9-2 runs backwards"},
        {"n[1-2", "error: lacks its ']'"},
        {"n1-2]", "error: lacks its '['"},
        {"n[]", "error: is not a range"},
        {"n[1,]", "error: is not a range"},
        {"n[a-c]", "error: is not a range"},
        {"n[1:4]", "error: is not a range"},
        {"n[1-4/0]", "error: step of 0"},
        {"n[1-010]", "error: differ in padding"},
        {"n[1-9999999999999999999]", "error: up to 18 digits"},
        {"n1,", "error: no nodes follow a ','"},
        {"n1,!n2", "error: no nodes follow a ','"},
        {"!n1", "error: cannot start with '!'"},
        {"^hosts", "error: use --hostfile"},
        {"-oProxyCommand", "error: starts with '-'"},
        {"..", "error: starts with '.'"},
        {"a/b", "error: holds '/'"},
        {"a;b", "error: holds ';'"},
        {"a\033b", "error: a control character"},
        {"n\xc3\xa9", "error: outside ASCII"},
        {"7", "error: neither a node name nor an IPv4 address"},
        {"10.0.0.[255-256]", "error: '10.0.0.256' is neither"},
        {"10.0.0.010", "error: without leading zeros"},
        {"n1:0", "error: from 1 to 65535"},
        {"n1:[65535-65536]", "error: from 1 to 65535"},
        {"-x@n1", "error: the user name '-x' starts with '-'"},
        {"a:b:c", "error: nor an IPv6 address"},
        {"@GPU", "error: no groups or patterns"},
        {"n[0-10000000]", "error: limit of ten million"},
        {"n[1-6000000],m[1-6000000]", "error: limit of ten million"},
        {"a[1-4294967296]b[1-4294967296]", "error: limit of ten million"},
        {"n1!n[1-999999999999]", "error: limit of ten million"},
        {"@g[1-10001]", "error: limit of 10000 groups"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_parses(samples[i].text, names_of, samples[i].wanted);

    char *longest = alloc_format("n%0253d[1-9]&n1", 0);
    char *too_long = alloc_format("n%0253d[1-10]", 0);
    assert_parses(longest, names_of, "");
    assert_parses(too_long, names_of, "error: limit of 255 bytes");
    free(longest);
    free(too_long);
}

static void folds(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"", ""},
        {"n3,n1,n2,n5,head", "head,n[1-3,5]"},
        {"n[8-11]", "n[8-11]"},
        {"n[08-11]", "n[08-11]"},
        {"k7,k07,k007,k010,k10", "k[7,07,10,007,010]"},
        {"r2n2,r1n1,r2n1,r1n2", "r[1-2]n[1-2]"},
        {"r[1-2]n[1-2]!r2n2", "r1n[1-2],r2n1"},
        {"r1-ib0,r2-ib0", "r[1-2]-ib0"},
        {"ops@n1:22,ops@n2:22", "ops@n[1-2]:22"},
        {"fd00::2,fd00::1", "fd00::1,fd00::2"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_parses(samples[i].text, nodeset_fold, samples[i].wanted);
}

static void splits_targets(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        const char *user;
        const char *host;
        unsigned port;
    } cases[] = {
        {"n1", "", "n1", 0},
        {"ops@n1:2201", "ops", "n1", 2201},
        {"ann@SITE.ORG@n1", "ann@SITE.ORG", "n1", 0},
        {"SITE\\ann@n1", "SITE\\ann", "n1", 0},
        {"::1", "", "::1", 0},
        {"fe80::1%ib0", "", "fe80::1%ib0", 0},
        {"[::1]:2201", "", "::1", 2201},
        {"ops@[::1]:2201", "ops", "::1", 2201},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct target target;
        struct error err;
        assert_true(target_parse(cases[i].name, &target, &err));
        assert_string_equal(target.user, cases[i].user);
        assert_string_equal(target.host, cases[i].host);
        assert_int_equal(target.port, cases[i].port);
        char *name = target_format(&target);
        assert_string_equal(name, cases[i].name);
        free(name);
    }
}

/* Numbers crowd around 10, 100 and 1000, where padding and the set's blocks change. */
static unsigned random_number(uint64_t *seed)
{
    static const unsigned starts[] = {0, 7, 97, 997};
    unsigned start = starts[random_below(seed, COUNT_OF(starts))];
    return start + (unsigned)random_below(seed, 6);
}

/* In a shape, # is a number with any padding, and $ one with none. */
static char *random_name(uint64_t *seed, const char *shape)
{
    struct buffer name = {0};
    for (; *shape; shape++) {
        int width = *shape == '#' ? (int)random_below(seed, 4) : 0;
        if (*shape == '#')
            buffer_format(&name, "%0*u", width, random_number(seed));
        else if (*shape == '$')
            buffer_format(&name, "%zu", 8 + random_below(seed, 4));
        else
            buffer_add_byte(&name, *shape);
    }
    return buffer_take(&name);
}

static void folding_then_expanding_gives_the_same_set(void **state)
{
    (void)state;
    static const char *const shapes[] = {
        "n#",       "r$n#",    "r$c$n$",      "#n",          "n#-ib$",  "head",
        "10.0.$.$", "u$@n$:$", "u@$.0.0.1:$", "[fd00::$]:$", "fd00::$", "n9999999999999999#"};
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct strlist names = {0};
        struct nodeset *set = nodeset_new();
        size_t first = random_below(&seed, COUNT_OF(shapes));
        for (size_t left = 1 + random_below(&seed, 120); left; left--) {
            const char *shape = shapes[(first + random_below(&seed, 3)) % COUNT_OF(shapes)];
            strlist_adopt(&names, random_name(&seed, shape));
            nodeset_add(set, names.items[names.count - 1]);
        }
        struct error err;
        char *folded = nodeset_fold_names((const char *const *)names.items, names.count);
        struct nodeset *again = nodeset_parse(folded, NULL, &err);
        assert_non_null(again);
        assert_int_equal(nodeset_count(again), nodeset_count(set));
        for (size_t i = 0; i < names.count; i++)
            assert_true(nodeset_has(again, names.items[i]));
        char name[NODE_NAME_SIZE];
        for (size_t i = 0; i < nodeset_count(again); i++)
            assert_true(strlist_has(&names, nodeset_name(again, i, name)));
        assert_parses(folded, nodeset_fold, folded);
        free(folded);
        nodeset_free(again);
        nodeset_free(set);
        strlist_free(&names);
    }
}

/* Writes one word with brackets, and lists its names with printf. */
static void random_operand(uint64_t *seed, struct buffer *text, struct strlist *names)
{
    static const char *const prefixes[] = {"n", "n1", "r100n"};
    const char *prefix = prefixes[random_below(seed, COUNT_OF(prefixes))];
    buffer_format(text, "%s[", prefix);
    for (size_t left = 1 + random_below(seed, 3); left; left--) {
        int width = (int)random_below(seed, 4);
        unsigned first = random_number(seed);
        unsigned last = first + (unsigned)random_below(seed, 14);
        unsigned step = 1 + (unsigned)random_below(seed, 3);
        buffer_format(text, "%0*u-%0*u/%u%c", width, first, width, last, step,
                      left > 1 ? ',' : ']');
        for (unsigned number = first; number <= last; number += step) {
            char *name = alloc_format("%s%0*u", prefix, width, number);
            if (!strlist_has(names, name))
                strlist_add(names, name);
            free(name);
        }
    }
}

static void apply_naively(struct strlist *left, char operation, const struct strlist *right)
{
    struct strlist result = {0};
    for (size_t i = 0; i < left->count; i++)
        if (operation == ',' || strlist_has(right, left->items[i]) == (operation == '&'))
            strlist_add(&result, left->items[i]);
    for (size_t i = 0; strchr(",^", operation) && i < right->count; i++)
        if (!strlist_has(left, right->items[i]))
            strlist_add(&result, right->items[i]);
    strlist_free(left);
    *left = result;
}

static void assert_same_names(const struct nodeset *set, const struct strlist *model, bool in_order)
{
    char name[NODE_NAME_SIZE];
    assert_int_equal(nodeset_count(set), model->count);
    for (size_t i = 0; i < model->count; i++) {
        assert_true(nodeset_has(set, model->items[i]));
        assert_true(strlist_has(model, nodeset_name(set, i, name)));
        if (in_order)
            assert_string_equal(name, model->items[i]);
    }
}

static void operators_agree_with_a_naive_model(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = {0};
        struct strlist model = {0};
        bool has_removed = false;
        bool in_order = true; /* a name that left and came back may keep its first place */
        random_operand(&seed, &text, &model);
        for (size_t left = random_below(&seed, 9); left; left--) {
            char operation = ",,,!!^^&"[random_below(&seed, 8)];
            struct strlist operand = {0};
            buffer_add_byte(&text, operation);
            random_operand(&seed, &text, &operand);
            apply_naively(&model, operation, &operand);
            in_order &= !has_removed || strchr("!&", operation);
            has_removed |= operation != ',';
            strlist_free(&operand);
        }
        struct error err;
        struct nodeset *set = nodeset_parse(buffer_text(&text), NULL, &err);
        assert_non_null(set);
        assert_same_names(set, &model, in_order);
        nodeset_free(set);
        strlist_free(&model);
        buffer_free(&text);
    }
}

static void functions_agree_with_a_naive_model(void **state)
{
    (void)state;
    void (*const functions[])(struct nodeset *, const struct nodeset *) = {
        nodeset_unite, nodeset_unite, nodeset_unite, nodeset_subtract, nodeset_intersect};
    uint64_t seed = 3;
    struct nodeset *set = nodeset_new();
    struct strlist model = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = {0};
        struct strlist names = {0};
        struct error err;
        random_operand(&seed, &text, &names);
        struct nodeset *operand = nodeset_parse(buffer_text(&text), NULL, &err);
        bool is_covered = true;
        for (size_t i = 0; i < names.count; i++)
            is_covered &= strlist_has(&model, names.items[i]);
        assert_int_equal(nodeset_covers(set, operand), is_covered);
        size_t choice = random_below(&seed, COUNT_OF(functions));
        functions[choice](set, operand);
        apply_naively(&model, ",,,!&"[choice], &names);
        assert_same_names(set, &model, true);
        assert_true(functions[choice] != nodeset_unite || nodeset_covers(set, operand));
        nodeset_free(operand);
        strlist_free(&names);
        buffer_free(&text);
    }
    strlist_free(&model);
    nodeset_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expands_in_the_order_named),
        cmocka_unit_test(refuses_with_the_cause),
        cmocka_unit_test(folds),
        cmocka_unit_test(splits_targets),
        cmocka_unit_test(folding_then_expanding_gives_the_same_set),
        cmocka_unit_test(operators_agree_with_a_naive_model),
        cmocka_unit_test(functions_agree_with_a_naive_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
