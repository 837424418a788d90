#include "common/vault.h"

#include "common/alloc.h"
#include "common/file.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYTES(text) text, sizeof(text) - 1

static bool read_from(struct vault *vault, const char *content, size_t size, struct error *err)
{
    int fd = file_temporary(err);
    assert_true(file_write(fd, content, size, "the file", err));
    char *path = alloc_format("/proc/self/fd/%d", fd);
    bool ok = vault_read_password(vault, path, err);
    free(path);
    close(fd);
    return ok;
}

static enum vault_answer borrow(struct vault *vault, const char *name)
{
    const char *secret = NULL;
    struct error err;
    return vault_borrow(vault, name, &secret, &err);
}

static void reads_a_file_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const files[] = {
        " pä ss#\t",   " pä ss#\t\n",     " pä ss#\t\r\n",
        " pä ss#\t\r", "\n pä ss#\t\n\n", "\xef\xbb\xbf pä ss#\t\r\n \r\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct vault *vault = vault_new();
        struct error err;
        const char *secret = NULL;
        assert_true(read_from(vault, files[i], strlen(files[i]), &err));
        assert_int_equal(vault_borrow(vault, VAULT_LOGIN, &secret, &err), VAULT_LENT);
        assert_string_equal(secret, " pä ss#\t");
        assert_int_equal(vault_borrow(vault, VAULT_SUDO, &secret, &err), VAULT_LENT);
        assert_string_equal(secret, " pä ss#\t");
        vault_free(vault);
    }
}

static void refuses_an_unclear_file_without_showing_it(void **state)
{
    (void)state;
    char long_line[5000];
    memset(long_line, 'x', sizeof long_line);
    const struct {
        const char *content;
        size_t size;
        const char *cause;
    } cases[] = {
        {BYTES(""), "is empty"},
        {BYTES("\xef\xbb\xbf\r\n"), "is empty"},
        {BYTES("root\nhunter2\n"), "several lines"},
        {BYTES("\xff\xfeh\0u\0"), "UTF-16"},
        {long_line, 1001, "limit of 1000 bytes"},
        {long_line, sizeof long_line, "larger than the limit"},
    };
    struct vault *vault = vault_new();
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(read_from(vault, cases[i].content, cases[i].size, &err));
        assert_non_null(strstr(err.text, cases[i].cause));
        assert_null(strstr(err.text, "hunter2"));
    }
    assert_false(vault_read_password(vault, "/nonexistent/password", &err));
    assert_non_null(strstr(err.text, "/nonexistent/password"));
    vault_free(vault);
}

static void lends_to_one_more_for_each_acceptance(void **state)
{
    (void)state;
    struct vault *vault = vault_new();
    vault_set_password(vault, "right");
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
    assert_int_equal(vault_last_wait(vault), 0);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_WAIT);
    assert_int_not_equal(vault_last_wait(vault), 0);

    vault_return(vault, VAULT_LOGIN, VAULT_UNTRIED);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_WAIT);

    vault_return(vault, VAULT_LOGIN, VAULT_ACCEPTED);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_WAIT);
    vault_free(vault);
}

static void stops_lending_when_rejections_lead_by_two(void **state)
{
    (void)state;
    static const enum vault_verdict verdicts[] = {VAULT_REJECTED, VAULT_ACCEPTED, VAULT_REJECTED,
                                                  VAULT_REJECTED};
    struct vault *vault = vault_new();
    vault_set_password(vault, "wrong");
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
        vault_return(vault, VAULT_LOGIN, verdicts[i]);
    }
    const char *secret = NULL;
    struct error err;
    assert_int_equal(vault_borrow(vault, VAULT_LOGIN, &secret, &err), VAULT_REFUSED);
    assert_string_equal(err.text,
                        "the login password was rejected on other nodes, so it was not tried");
    assert_int_equal(borrow(vault, VAULT_SUDO), VAULT_LENT);
    vault_free(vault);
}

static void lends_only_what_it_has_once_stopped(void **state)
{
    (void)state;
    struct vault *vault = vault_new();
    vault_set_password(vault, "right");
    vault_stop_asking(vault);
    assert_int_equal(borrow(vault, "passphrase for key"), VAULT_REFUSED);
    assert_int_equal(borrow(vault, VAULT_LOGIN), VAULT_LENT);
    vault_free(vault);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_file_however_it_was_saved),
        cmocka_unit_test(refuses_an_unclear_file_without_showing_it),
        cmocka_unit_test(lends_to_one_more_for_each_acceptance),
        cmocka_unit_test(stops_lending_when_rejections_lead_by_two),
        cmocka_unit_test(lends_only_what_it_has_once_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
