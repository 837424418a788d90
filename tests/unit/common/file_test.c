#include "common/file.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void reading_appends_up_to_the_limit(void **state)
{
    (void)state;
    struct error err;
    int fd = file_temporary(&err);
    assert_true(file_write(fd, "a\0b\n", 4, "the file", &err));
    char *path = alloc_format("/proc/self/fd/%d", fd);
    struct buffer content = {0};
    buffer_add_text(&content, ">");
    assert_true(file_read(path, 4, &content, &err));
    assert_int_equal(content.size, 5);
    assert_memory_equal(content.data, ">a\0b\n", 5);
    assert_false(file_read(path, 3, &content, &err));
    assert_non_null(strstr(err.text, "is larger than the limit of 3 bytes"));
    buffer_free(&content);
    free(path);
    close(fd);
}

static void unreadable_files_name_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/no/such/file", "cannot read /no/such/file: No such file or directory"},
        {"/", "cannot read /: Is a directory"},
        {"/dev/zero", "/dev/zero is larger than the limit of 1000000 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct buffer content = {0};
        assert_false(file_read(cases[i][0], 1000000, &content, &err));
        assert_string_equal(err.text, cases[i][1]);
        buffer_free(&content);
    }
}

static void a_full_disk_is_an_error(void **state)
{
    (void)state;
    struct error err;
    int fd = open("/dev/full", O_WRONLY);
    assert_false(file_write(fd, "x", 1, "the log", &err));
    assert_string_equal(err.text, "cannot write the log: No space left on device");
    assert_int_equal(err.code, ENOSPC);
    close(fd);
}

struct reader {
    int fd;
    struct buffer content;
};

static void *read_all(void *argument)
{
    struct reader *reader = argument;
    for (ssize_t got; (got = read(reader->fd, buffer_reserve(&reader->content, 999), 999)) > 0;)
        buffer_commit(&reader->content, (size_t)got);
    return NULL;
}

static void writing_waits_for_a_non_blocking_pipe(void **state)
{
    (void)state;
    struct buffer sent = {0};
    for (int i = 0; i < 100000; i++)
        buffer_format(&sent, "%d\n", i);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
    struct reader reader = {.fd = ends[0]};
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, read_all, &reader));

    struct error err;
    assert_true(file_write(ends[1], sent.data, sent.size, "the pipe", &err));
    close(ends[1]);
    MUST(pthread_join(thread, NULL));
    assert_int_equal(reader.content.size, sent.size);
    assert_memory_equal(reader.content.data, sent.data, sent.size);
    close(ends[0]);
    buffer_free(&reader.content);
    buffer_free(&sent);
}

static void directories_are_made_with_their_parents(void **state)
{
    (void)state;
    struct error err;
    char *top = alloc_format("%s/file_test.XXXXXX", file_temporary_directory());
    assert_non_null(mkdtemp(top));
    char *middle = alloc_format("%s/a", top);
    char *leaf = alloc_format("%s/a//b/", top);
    assert_true(file_make_directories(leaf, 0700, &err));
    assert_true(file_make_directories(leaf, 0700, &err));
    struct stat status;
    assert_int_equal(stat(middle, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(rmdir(leaf) | rmdir(middle) | rmdir(top), 0);

    assert_false(file_make_directories("/dev/null/a", 0700, &err));
    assert_string_equal(err.text, "cannot make the directory /dev/null: Not a directory");
    free(leaf);
    free(middle);
    free(top);
}

static void a_temporary_file_is_private_and_nameless(void **state)
{
    (void)state;
    struct error err;
    int fd = file_temporary(&err);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    assert_int_equal(status.st_nlink, 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    close(fd);

    char *usual = alloc_text(file_temporary_directory());
    setenv("TMPDIR", "/no/such", 1);
    assert_int_equal(file_temporary(&err), -1);
    assert_non_null(strstr(err.text, "in /no/such (set TMPDIR to move it)"));
    setenv("TMPDIR", usual, 1);
    free(usual);
}

static void only_an_absolute_xdg_path_beats_home(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/state", "/state/clusrun"},
        {"relative", "/home/ops/.local/state/clusrun"},
        {"", "/home/ops/.local/state/clusrun"},
    };
    setenv("HOME", "/home/ops", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("XDG_STATE_HOME", cases[i][0], 1);
        char *path = file_user_directory("XDG_STATE_HOME", ".local/state");
        assert_string_equal(path, cases[i][1]);
        free(path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_appends_up_to_the_limit),
        cmocka_unit_test(unreadable_files_name_the_cause),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(writing_waits_for_a_non_blocking_pipe),
        cmocka_unit_test(directories_are_made_with_their_parents),
        cmocka_unit_test(a_temporary_file_is_private_and_nameless),
        cmocka_unit_test(only_an_absolute_xdg_path_beats_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
