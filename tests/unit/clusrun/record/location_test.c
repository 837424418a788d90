#include "clusrun/record/location.h"

#include "common/alloc.h"
#include "common/file.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The answer, or else the error, matches the pattern. Frees the answer. */
static void expect(char *path, const struct error *err, const char *pattern)
{
    if (fnmatch(pattern, path ? path : err->text, 0) != 0)
        fail_msg("'%s' does not match '%s'", path ? path : err->text, pattern);
    free(path);
}

static void shares_are_found_in_the_mount_table(void **state)
{
    (void)state;
    static const char mounts[] = "/dev/sda1 / ext4 rw 0 0\n"
                                 "//head.example/logs /mnt/long cifs rw 0 0\n"
                                 "//HEAD/Logs /mnt/logs cifs rw 0 0\n"
                                 "//head/logs/gpu/ /mnt/gpu cifs rw 0 0\n"
                                 "\\134\\134head\\134my\\040data /mnt/my\\040data cifs rw 0 0\n"
                                 "//store.example/x /mnt/x smb3 rw 0 0\n"
                                 "filer:/export/home /home nfs4 rw 0 0\n";
    static const char *const cases[][2] = {
        {"\\\\head\\logs", "/mnt/logs"},
        {"\\\\Head\\LOGS\\Today\\a\\", "/mnt/logs/Today/a"},
        {"\\head\\logs\\a", "/mnt/logs/a"},
        {"\\\\head\\logs\\gpu\\a", "/mnt/gpu/a"},
        {"\\\\head\\logs\\gpus", "/mnt/logs/gpus"},
        {"\\\\head\\my data\\a", "/mnt/my data/a"},
        {"\\\\store\\x\\a", "/mnt/x/a"},
        {"\\\\filer\\export\\home\\a", "/home/a"},
        {"\\\\head\\logs2\\a", "* is not mounted here: mount //head/logs2, *"},
        {"\\\\hea\\logs", "* is not mounted here*"},
        {"\\\\dev\\sda1", "* is not mounted here*"},
        {"\\headlogs", "* single quotes*"},
        {"\\\\", "* names no share*"},
        {"plain/path", "plain/path"},
    };
    struct error err;
    int fd = file_temporary(&err);
    assert_true(file_write(fd, mounts, strlen(mounts), "the table", &err));
    char *table = alloc_format("/proc/self/fd/%d", fd);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(location_of_share(cases[i][0], table, &err), &err, cases[i][1]);
    free(table);
    close(fd);
}

#define RUN_ID "20260131-120000-07ba7f3c"

static void placeholders_are_filled_in(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"logs/{run}/{run}", "logs/" RUN_ID "/" RUN_ID},
        {"{date}/a-{date}", "2026-01-31_140000.123/a-2026-01-31_140000.123"},
        {"{}/{1}/{run", "{}/{1}/{run"},
        {"~/logs", "/home/ops/logs"},
        {"~logs", "~logs"},
        {"logs/{runid}", "unknown {runid} *"},
        {"C:\\logs", "* Windows drive*"},
        {"", "* is empty*"},
    };
    struct error err;
    assert_int_equal(setenv("HOME", "/home/ops", 1), 0);
    assert_int_equal(setenv("TZ", "EET-2", 1), 0);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(location_resolve(cases[i][0], RUN_ID, &err), &err, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_found_in_the_mount_table),
        cmocka_unit_test(placeholders_are_filled_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
