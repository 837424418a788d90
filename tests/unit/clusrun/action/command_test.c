#include "clusrun/action/execution.h"
#include "tests/unit/clusrun/action/trial.h"

struct sample {
    const char *name;
    struct fake_script script;
    const char *outcome;
    const char *log;
};

static struct action command_of(struct command command)
{
    command.text = "do-work";
    command.ok_codes[0] |= !command.ok_codes[3];
    return (struct action){.type = &command_action, .command = command};
}

static void check_all(const struct sample *samples, size_t count, struct command command)
{
    struct action action = command_of(command);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        trial_begin(sample->script);
        trial_run(&action);
        trial_finish(sample->name, sample->outcome, sample->log);
    }
}

static void test_only_a_known_good_end_is_ok(void **state)
{
    static const struct sample samples[] = {
        {"exit 0", {.sessions = {PASSES}}, "ok, exit 0", "login work go"},
        {"exit 3", {.sessions = {"run|exit:3|close"}}, "failed, exit 3", "login work go"},
        {"a status past 255",
         {.sessions = {"run|exit:256|close"}},
         "failed, exit 256",
         "login work go"},
        {"a signal",
         {.sessions = {"run|signal:KILL|close"}},
         "signaled, signal KILL",
         "login work go"},
        {"no exit status",
         {.sessions = {"run|close"}},
         "lost: the node ended the session with no exit status",
         "login work go"},
        {"exit 0 without the mark",
         {.sessions = {"out:hello\n|exit:0|close"}},
         "failed, exit 0: the login shell ended before it started the command; a forced command or "
         "a shell that is not Unix needs --raw",
         "login work"},
        {"the token alone is no mark",
         {.sessions = {"out:+ echo @\n|exit:0|close"}},
         "failed, exit 0: the login shell ended before it started the command; *",
         "login work"},
        {"the mark on stderr",
         {.sessions = {"err:@ 42\n|exit:0|close"}},
         "failed, exit 0: the login shell ended before it started the command; *",
         "login work"},
        {"no working directory",
         {.sessions = {"out:@ workdir\n|exit:1|close"}},
         "failed, exit 1: cannot enter the working directory",
         "login work"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct command){0});
}

static void test_ok_codes_replace_zero(void **state)
{
    static const struct sample samples[] = {
        {"exit 3", {.sessions = {"run|exit:3|close"}}, "ok, exit 3", "login work go"},
        {"exit 0", {.sessions = {PASSES}}, "failed, exit 0", "login work go"},
        {"exit 3 without the mark",
         {.sessions = {"err:no such user\n|exit:3|close"}},
         "failed, exit 3: the login shell ended before it started the command: no such user",
         "login work"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct command){.ok_codes[3] = true});
}

static void test_a_fault_of_the_link_tells_whether_it_was_sent(void **state)
{
    static const struct sample samples[] = {
        {"before sending",
         {.sessions = {"dead"}},
         "unreachable: connection dead <never sent> <link broken>",
         "login work"},
        {"after sending",
         {.sessions = {"run|cut"}},
         "lost: connection cut <link broken>",
         "login work go"},
        {"after exit 0, with output on its way",
         {.sessions = {"run|exit:0|cut"}},
         "lost, exit 0: connection cut <link broken>",
         "login work go"},
        {"refused once",
         {.sessions = {"refuse", PASSES}},
         "ok, exit 0",
         "login work login work go"},
        {"refused twice",
         {.sessions = {"refuse"}},
         "denied: session refused <never sent>",
         "login work login work"},
        {"refused, and no second login",
         {.sessions = {"refuse"}, .logins = "yn"},
         "denied: the node refused a session, and another connection failed: no route <never sent>",
         "login work login"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct command){0});
}

static void test_a_refusal_on_a_shared_link_is_left_to_the_owner(void **state)
{
    struct action action = command_of((struct command){0});
    (void)state;
    trial_begin((struct fake_script){.sessions = {"refuse", PASSES}});
    trial.place.link_is_shared = true;
    trial_run(&action);
    assert_true(trial.result.was_refused);
    trial_finish("shared", "denied: session refused <never sent>", "login work");
}

static void test_a_stop(void **state)
{
    static const struct sample samples[] = {
        {"before the mark",
         {.sessions = {"hook|run"}},
         "cancelled: interrupted before the command started",
         "login work"},
        {"while it runs",
         {.sessions = {RUNS_UNTIL_STOPPED}},
         "cancelled: interrupted",
         "login work go guard go"},
        {"after its exit", {.sessions = {"run|exit:0|hook|close"}}, "ok, exit 0", "login work go"},
        {"some processes are left",
         {.sessions = {"run|hook"}, .guard = GUARD_ANSWERS("1")},
         "cancelled: interrupted; the stop was not confirmed: some processes could not be stopped "
         "<still running>",
         "login work go guard go"},
        {"the guard gives no verdict",
         {.sessions = {"run|hook"}, .guard = PASSES},
         "cancelled: interrupted; the stop was not confirmed: the script that stops it ended "
         "without an answer <still running>",
         "login work go guard go"},
        {"the link breaks",
         {.sessions = {"run|hook"}, .guard = "cut"},
         "cancelled: interrupted; the stop was not confirmed: connection cut <still running>",
         "login work go guard"},
    };
    (void)state;
    check_all(samples, COUNT_OF(samples), (struct command){0});
}

static void test_output_is_only_what_follows_the_mark(void **state)
{
    static const struct {
        const char *script, *out, *err;
    } samples[] = {
        {"run|out:one|err:two|out:three|exit:0|close", "onethree", "two"},
        {"out:welcome\n|err:warning\n|run|out:one|exit:0|close", "one", "welcome\nwarning\n"},
        {"out:no newline@ 42\none|go|exit:0|close", "one", "no newline"},
        {"drip:welcome\n@ 42\r\none|go|exit:0|close", "one", "welcome\n"},
        {"run|exit:0|out:after the exit|close", "after the exit", ""},
    };
    struct action action = command_of((struct command){0});
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        trial_begin((struct fake_script){.sessions = {samples[i].script}});
        trial_run(&action);
        assert_text(samples[i].script, &trial.output[STREAM_OUT], samples[i].out);
        assert_text(samples[i].script, &trial.output[STREAM_ERR], samples[i].err);
        trial_finish(samples[i].script, "ok, exit 0", "login work go");
    }
}

static void test_paused_output_waits_for_a_nudge_and_is_whole(void **state)
{
    struct action action = command_of((struct command){0});
    (void)state;
    trial_begin((struct fake_script){.sessions = {"run|flood:100000|exit:0|close"}});
    trial.pauses = true;
    trial_run(&action);
    assert_int_equal(fake.nodes[0].pause_count, 4);
    assert_int_equal(trial.output[STREAM_OUT].size, 100000);
    for (size_t i = 0; i < 100000; i++)
        assert_int_equal(trial.output[STREAM_OUT].data[i], fake_byte(i));
    trial_finish("paused", "ok, exit 0", "login work go");
}

/* What the stdin filter passes on: after its first line, frames of "SIZE COUNT\n", then "end\n". */
static void unframe(const struct buffer *sent, struct buffer *contents)
{
    const char *end = sent->data + sent->size;
    const char *at = strchr(buffer_text(sent), '\n') + 1;
    while (strcmp(at, "end\n") != 0) {
        char *rest = NULL;
        size_t size = strtoul(at, &rest, 10);
        size *= strtoul(rest, &rest, 10);
        assert_int_equal(*rest++, '\n');
        assert_in_range(size, 1, end - rest);
        buffer_add(contents, rest, size);
        at = rest + size;
    }
}

static void check_stdin(size_t size)
{
    char path[] = "stdin-XXXXXX";
    struct buffer wanted = {0};
    buffer_add_byte(&wanted, '\n'); /* the go-ahead */
    for (size_t i = 0; i < size; i++)
        buffer_add_byte(&wanted, fake_byte(i));
    int fd = mkstemp(path);
    assert_int_equal(write(fd, wanted.data + 1, size), size);
    close(fd);

    struct error err;
    struct action action = command_of((struct command){.input = path});
    trial_begin((struct fake_script){.sessions = {"run|eof|exit:0|close"}});
    trial.place.input = input_open(path, &err);
    unlink(path);
    assert_non_null(trial.place.input);
    trial_run(&action);
    struct buffer got = {0};
    unframe(&fake.nodes[0].latest->input, &got);
    assert_int_equal(got.size, wanted.size);
    assert_memory_equal(got.data, wanted.data, wanted.size);
    trial_finish("stdin", "ok, exit 0", "login work go");
    buffer_free(&got);
    buffer_free(&wanted);
}

static void test_stdin_arrives_exactly(void **state)
{
    static const size_t sizes[] = {0, 1, 4096, 65536, 1000003};
    const char *folder = getenv("TMPDIR");
    (void)state;
    assert_int_equal(chdir(folder ? folder : "/tmp"), 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_stdin(sizes[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_a_known_good_end_is_ok),
        cmocka_unit_test(test_ok_codes_replace_zero),
        cmocka_unit_test(test_a_fault_of_the_link_tells_whether_it_was_sent),
        cmocka_unit_test(test_a_refusal_on_a_shared_link_is_left_to_the_owner),
        cmocka_unit_test(test_a_stop),
        cmocka_unit_test(test_output_is_only_what_follows_the_mark),
        cmocka_unit_test(test_paused_output_waits_for_a_nudge_and_is_whole),
        cmocka_unit_test(test_stdin_arrives_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
