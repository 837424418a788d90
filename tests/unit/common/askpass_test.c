/* The test stands in for ssh, and runs itself as the helper. */
#include "common/askpass.h"

#include "common/alloc.h"
#include "common/askpass_question.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PASSWORD_PROMPT "root@n1's password: "

struct fixture {
    struct vault *vault;
    struct askpass *askpass;
};

struct client {
    struct askpass_ticket *ticket;
    struct strlist environment;
    pid_t helper;
    int output;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = alloc_zeroed(1, sizeof *fixture);
    fixture->vault = vault_new();
    vault_set_password(fixture->vault, "hunter2");
    vault_stop_asking(fixture->vault);
    fixture->askpass = askpass_new(fixture->vault, NULL);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    askpass_free(fixture->askpass);
    vault_free(fixture->vault);
    free(fixture);
    return 0;
}

static struct client open_client(const struct fixture *fixture)
{
    struct client client = {0};
    struct error err;
    client.ticket = askpass_open(fixture->askpass, &client.environment, &err);
    assert_non_null(client.ticket);
    for (size_t i = 0; i < client.environment.count; i++)
        assert_null(strstr(client.environment.items[i], "hunter2"));
    return client;
}

static void ask(struct client *client, const char *prompt)
{
    char *program = alloc_format("/proc/%ld/exe", (long)getpid());
    int ends[2];
    posix_spawn_file_actions_t actions;
    MUST(pipe2(ends, O_CLOEXEC));
    MUST(posix_spawn_file_actions_init(&actions));
    MUST(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO));
    MUST(posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO));
    MUST(posix_spawn(&client->helper, program, &actions, NULL,
                     (char *[]){program, (char *)prompt, NULL}, client->environment.items));
    MUST(posix_spawn_file_actions_destroy(&actions));
    close(ends[1]);
    client->output = ends[0];
    free(program);
}

static void expect_output(const struct client *client, const char *wanted)
{
    char text[256] = "";
    assert_true(read(client->output, text, sizeof text - 1) >= 0);
    assert_string_equal(text, wanted);
}

static void expect_end(const struct client *client, const char *output, int wanted)
{
    int status = 0;
    expect_output(client, output);
    assert_int_equal(waitpid(client->helper, &status, 0), client->helper);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), wanted);
    close(client->output);
}

static void expect_refusal(const struct client *client, const char *cause, bool is_stuck)
{
    struct error why;
    bool stuck = !is_stuck;
    assert_true(askpass_refused(client->ticket, &stuck, &why));
    assert_string_equal(why.text, cause);
    assert_int_equal(stuck, is_stuck);
}

static void close_client(struct client *client, enum vault_verdict verdict)
{
    askpass_close(client->ticket, verdict);
    strlist_free(&client->environment);
}

/* Closes the client. */
static void expect_stuck(struct client *client, const char *cause)
{
    expect_output(client, "clusrun: there is no answer to the server's question\n");
    expect_refusal(client, cause, true);
    assert_int_equal(waitpid(client->helper, NULL, WNOHANG), 0);
    close_client(client, VAULT_REJECTED);
    expect_end(client, "", 1);
}

static void tells_prompts_apart(void **state)
{
    (void)state;
    static const struct {
        const char *prompt;
        const char *secret;
        bool from_server;
    } cases[] = {
        {PASSWORD_PROMPT, VAULT_LOGIN, true},
        {"arnold@otp-new's password: ", VAULT_LOGIN, true},
        {"(root@n1) Password: ", VAULT_LOGIN, true},
        {"Password:", VAULT_LOGIN, true},
        {"(ops@n1) Password for ops@EXAMPLE.ORG: ", VAULT_LOGIN, true},
        {"(ops@n1) LDAP Password: ", VAULT_LOGIN, true},
        {"(ops@n1) Your account expires in 3 days.\nPassword: ", VAULT_LOGIN, true},
        {"(ops@n1) Enter the code from your token.\nPassword: ", "", true},
        {"(ops@password) Verification code: ", "", true},
        {"(ops@n1) One-time password (OATH) for `ops': ", "", true},
        {"(ops@n1) One Time Password: ", "", true},
        {"(ops@n1) OTP password: ", "", true},
        {"(ops@n1) Password & verification code: ", "", true},
        {"(ops@n1) Passcode or option (1-3): ", "", true},
        {"(ops@n1) New password: ", "", true},
        {"(ops@n1) Current password: ", "", true},
        {"Enter ops@n1's old password: ", "", true},
        {"(ops@n1) Enter passphrase for key '/k': ", "", true},
        {"", "", true},
        {"Enter passphrase for key '/my keys/id': ", "passphrase for /my keys/id", false},
        {"Enter passphrase for /my keys/id: ", "passphrase for /my keys/id", false},
        {"Bad passphrase, try again for /k: ", "passphrase for /k", false},
        {"The authenticity of host 'password' can't be established.\n"
         "Are you sure you want to continue connecting (yes/no/[fingerprint])? ",
         "", false},
        {"Enter PIN for ED25519-SK key /k: ", "", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct question question = question_of(cases[i].prompt);
        if (strcmp(question.secret ? question.secret : "", cases[i].secret) != 0 ||
            question.from_server != cases[i].from_server)
            fail_msg("wrong about '%s'", cases[i].prompt);
        free(question.secret);
    }
}

static void gives_the_password_once_a_ticket(void **state)
{
    struct client client = open_client(*state);
    ask(&client, "(root@n1) Password: ");
    expect_end(&client, "hunter2\n", 0);
    ask(&client, PASSWORD_PROMPT);
    expect_stuck(&client, "the login password was rejected");
}

static void gives_the_password_for_a_jump_host_and_then_the_node(void **state)
{
    struct client client = open_client(*state);
    ask(&client, "(root@n10) Password: ");
    expect_end(&client, "hunter2\n", 0);
    ask(&client, PASSWORD_PROMPT);
    expect_end(&client, "hunter2\n", 0);
    ask(&client, PASSWORD_PROMPT);
    expect_stuck(&client, "the login password was rejected");
}

static void gives_no_password_for_a_code(void **state)
{
    struct client client = open_client(*state);
    ask(&client, "(root@n1) Verification code: ");
    expect_stuck(&client, "cannot answer \"Verification code: \"");
}

static void lets_ssh_carry_on_without_a_yes_or_a_passphrase(void **state)
{
    struct client client = open_client(*state);
    ask(&client, "Are you sure you want to continue connecting (yes/no)? ");
    expect_end(&client, "", 1);
    ask(&client, "Enter passphrase for key '/k': ");
    expect_end(&client, "", 1);
    expect_refusal(&client, "no passphrase for /k was typed", false);
    close_client(&client, VAULT_UNTRIED);
}

static void holds_a_second_client_until_the_verdict(void **state)
{
    const struct fixture *fixture = *state;
    struct client first = open_client(fixture);
    struct client second = open_client(fixture);
    ask(&first, PASSWORD_PROMPT);
    expect_end(&first, "hunter2\n", 0);
    ask(&second, PASSWORD_PROMPT);
    while (!vault_last_wait(fixture->vault))
        assert_int_equal(waitpid(second.helper, NULL, WNOHANG), 0);
    close_client(&first, VAULT_REJECTED);
    expect_end(&second, "hunter2\n", 0);
    close_client(&second, VAULT_REJECTED);

    struct client third = open_client(fixture);
    ask(&third, PASSWORD_PROMPT);
    expect_stuck(&third, "the login password was rejected on other nodes, so it was not tried");
}

static void gives_nothing_for_a_closed_ticket(void **state)
{
    struct client other = open_client(*state);
    struct client client = open_client(*state);
    askpass_close(client.ticket, VAULT_UNTRIED);
    ask(&client, PASSWORD_PROMPT);
    expect_end(&client, "", 1);
    strlist_free(&client.environment);
    close_client(&other, VAULT_UNTRIED);
}

#define WITH_VAULT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
    if (askpass_is_helper())
        return askpass_helper(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tells_prompts_apart),
        WITH_VAULT(gives_the_password_once_a_ticket),
        WITH_VAULT(gives_the_password_for_a_jump_host_and_then_the_node),
        WITH_VAULT(gives_no_password_for_a_code),
        WITH_VAULT(lets_ssh_carry_on_without_a_yes_or_a_passphrase),
        WITH_VAULT(holds_a_second_client_until_the_verdict),
        WITH_VAULT(gives_nothing_for_a_closed_ticket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
