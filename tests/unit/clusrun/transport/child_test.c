#include "clusrun/transport/child.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREAD_COUNT = 4,
    ROUNDS = 10
};

/* One child on a loop of its own. It asserts nothing, since threads use it too. */
struct child_run {
    uv_loop_t *loop;
    struct child *child;
    int output;
    int status;
};

static void on_exited(void *owner, int status, int signal)
{
    ((struct child_run *)owner)->status = signal ? -signal : status;
}

/* `words` are separated by `|`. */
static void start(struct child_run *run, const char *words, struct spawn_request request)
{
    struct strlist arguments = {0};
    struct error err;
    int ends[2];
    strlist_split(&arguments, words, "|");
    MUST(pipe2(ends, O_CLOEXEC));
    request.arguments = (const char *const *)arguments.items;
    request.fds[0] = request.fds[2] = -1;
    request.fds[1] = ends[1];
    if (request.kind != SPAWN_HELPER)
        request.kind = SPAWN_ISOLATED;
    run->status = 1000;
    run->output = ends[0];
    run->child = child_start(run->loop, &request, on_exited, run, &err);
    MUST(run->child == NULL);
    close(ends[1]);
    strlist_free(&arguments);
}

static void release(struct child_run *run)
{
    child_release(run->child);
    MUST(uv_run(run->loop, UV_RUN_DEFAULT));
}

static bool prints(uv_loop_t *loop, const char *words, struct spawn_request request,
                   const char *wanted, int status)
{
    struct child_run run = {.loop = loop};
    char text[256] = "";
    start(&run, words, request);
    MUST(uv_run(run.loop, UV_RUN_DEFAULT));
    release(&run);
    bool matches = read(run.output, text, sizeof text - 1) >= 0 && strcmp(text, wanted) == 0;
    close(run.output);
    return matches && run.status == status;
}

static void gets_its_environment_and_directory(void **state)
{
    (void)state;
    struct strlist environment = {0};
    MUST(setenv("KEPT", "ours", 1));
    MUST(setenv("KEPT_NOT", "ours", 1));
    strlist_add(&environment, "KEPT_NOT=theirs");
    struct spawn_request request = {.environment = &environment, .directory = "/usr"};
    assert_true(prints(uv_default_loop(), "printenv|KEPT|KEPT_NOT", request, "ours\ntheirs\n", 0));
    assert_true(prints(uv_default_loop(), "sh|-c|pwd; exit 7", request, "/usr\n", 7));
    strlist_free(&environment);
}

static void starts_with_default_signals_whatever_ours_are(void **state)
{
    (void)state;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    MUST(pthread_sigmask(SIG_BLOCK, &blocked, NULL));
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGCHLD, SIG_IGN);
    struct spawn_request request = {0};
    assert_true(prints(uv_default_loop(), "sh|-c|kill -PIPE $$", request, "", -SIGPIPE));
    assert_true(prints(uv_default_loop(), "grep|SigBlk|/proc/self/status", request,
                       "SigBlk:\t0000000000000000\n", 0));
}

struct lister {
    pthread_t thread;
    uv_loop_t loop;
    int failures;
};

static void *list_descriptors(void *self)
{
    struct lister *lister = self;
    for (int i = 0; i < ROUNDS; i++) /* 3 is the directory that ls is reading */
        lister->failures += !prints(&lister->loop, "ls|/proc/self/fd", (struct spawn_request){0},
                                    "0\n1\n2\n3\n", 0);
    return NULL;
}

static void inherits_nothing_from_other_threads(void **state)
{
    (void)state;
    struct lister listers[THREAD_COUNT] = {0};
    /* Loops outlast the threads, as the engine's do: ThreadSanitizer misses libuv's closes. */
    for (int i = 0; i < THREAD_COUNT; i++)
        MUST(uv_loop_init(&listers[i].loop));
    for (int i = 0; i < THREAD_COUNT; i++)
        MUST(pthread_create(&listers[i].thread, NULL, list_descriptors, &listers[i]));
    for (int i = 0; i < THREAD_COUNT; i++)
        MUST(pthread_join(listers[i].thread, NULL));
    for (int i = 0; i < THREAD_COUNT; i++) {
        MUST(uv_loop_close(&listers[i].loop));
        assert_int_equal(listers[i].failures, 0);
    }
}

static void ends_a_stubborn_helper_and_its_children_on_release(void **state)
{
    (void)state;
    struct child_run run = {.loop = uv_default_loop()};
    char byte = 0;
    start(&run, "sh|-c|trap '' TERM; sleep 600 & echo; wait",
          (struct spawn_request){.kind = SPAWN_HELPER});
    assert_int_equal(read(run.output, &byte, 1), 1);
    release(&run);
    assert_int_equal(read(run.output, &byte, 1), 0);
    assert_int_equal(run.status, 1000);
    close(run.output);
}

static void takes_a_helper_along_when_killed(void **state)
{
    (void)state;
    int ends[2];
    char byte = 0;
    MUST(pipe2(ends, O_CLOEXEC));
    pid_t parent = fork();
    if (parent == 0) {
        uv_loop_t loop;
        struct strlist arguments = {0};
        struct error err;
        strlist_split(&arguments, "sleep 600", " ");
        MUST(uv_loop_init(&loop));
        struct spawn_request request = {.arguments = (const char *const *)arguments.items,
                                        .fds = {-1, ends[1], -1},
                                        .kind = SPAWN_HELPER};
        if (child_start(&loop, &request, NULL, NULL, &err))
            (void)raise(SIGKILL);
        _exit(1);
    }
    close(ends[1]);
    int status = 0;
    assert_int_equal(waitpid(parent, &status, 0), parent);
    assert_int_equal(status, SIGKILL);
    assert_int_equal(read(ends[0], &byte, 1), 0);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gets_its_environment_and_directory),
        cmocka_unit_test(starts_with_default_signals_whatever_ours_are),
        cmocka_unit_test(inherits_nothing_from_other_threads),
        cmocka_unit_test(ends_a_stubborn_helper_and_its_children_on_release),
        cmocka_unit_test(takes_a_helper_along_when_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
