#include "clusrun/transport/openssh/diagnosis.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#define GREETED "debug1: Remote protocol version 2.0, remote software version OpenSSH_9.2\r\n"
#define KEY GREETED "debug1: Server host key: ssh-ed25519 SHA256:abc\r\n"
#define ASKED KEY "debug1: Authentications that can continue: publickey\r\n"
#define LOGGED_IN ASKED "debug1: Entering interactive session.\r\n"
#define SIGNED                                                                                     \
    ASKED "debug1: Offering public key: /id RSA SHA256:def\r\n"                                    \
          "debug1: Server accepts key: /id RSA SHA256:def\r\n"
#define CUT "the server closed the connection during login"
#define DROPPED "the server closed the connection before login"

static struct diagnosis *after_reading(const char *log)
{
    struct diagnosis *diagnosis = diagnosis_new("n1");
    for (; *log; log++)
        diagnosis_read(diagnosis, log, 1);
    return diagnosis;
}

static void explains_a_failed_login_without_the_name(void **state)
{
    (void)state;
    static const struct {
        const char *log;
        struct link_failure failure;
    } cases[] = {
        {"ssh: connect to host ::1 port 22: No route to host\r\n",
         {STATE_UNREACHABLE, REMEDY_NONE, "cannot connect: No route to host"}},
        {"ssh: Could not resolve hostname n1: Name or service not known\r\n",
         {STATE_UNREACHABLE, REMEDY_NONE, "cannot resolve the name: Name or service not known"}},
        {"kex_exchange_identification: read: Connection reset by peer\r\n"
         "Connection reset by 10.0.0.1 port 22\r\n",
         {STATE_UNREACHABLE, REMEDY_RETRY, DROPPED}},
        {"ssh_exchange_identification: Connection closed by remote host\r\n",
         {STATE_UNREACHABLE, REMEDY_RETRY, DROPPED}},
        {"nc: n1 (not n10) is down\nkex_exchange_identification: Connection closed by remote "
         "host\n",
         {STATE_UNREACHABLE, REMEDY_RETRY, DROPPED " (nc: HOST (not n10) is down)"}},
        {ASKED "debug1: Offering public key: /id RSA SHA256:def\r\n"
               "Connection closed by 10.0.0.1 port 22\r\n",
         {STATE_UNREACHABLE, REMEDY_RETRY, CUT}},
        {SIGNED "Connection reset by 10.0.0.1 port 22\r\n", {STATE_UNREACHABLE, REMEDY_RETRY, CUT}},
        {SIGNED "Connection closed by 10.0.0.1 port 22\r\n",
         {STATE_DENIED, REMEDY_RETRY,
          "login refused; tried /id; the server closed the connection"}},
        {SIGNED "You have no job here\r\nConnection closed by 10.0.0.1 port 22\r\n",
         {STATE_DENIED, REMEDY_NONE,
          "login refused; tried /id; the server closed the connection (You have no job here)"}},
        {"channel 0: open failed: connect failed: No route to host\r\nstdio forwarding failed\r\n"
         "kex_exchange_identification: Connection closed by remote host\r\n",
         {STATE_UNREACHABLE, REMEDY_NONE, "the jump host cannot connect: No route to host"}},
        {GREETED "Unable to negotiate with ::1 port 22: no matching cipher found. Their offer: x\n",
         {STATE_UNREACHABLE, REMEDY_NONE, "no matching cipher found. Their offer: x"}},
        {"root@gate: Permission denied (publickey).\r\nConnection closed by UNKNOWN port 65535\r\n",
         {STATE_DENIED, REMEDY_NONE, "jump host: login refused; the server takes publickey"}},
        {"Bad owner or permissions on /c\r\n",
         {STATE_UNREACHABLE, REMEDY_NONE, "ssh: Bad owner or permissions on /c"}},
        {KEY "Offending ECDSA key in /k:12\r\nHost key verification failed.\r\n",
         {STATE_UNTRUSTED, REMEDY_NONE,
          "the host key has changed to ssh-ed25519 SHA256:abc; the known one is at /k:12"}},
        {KEY "ED25519 host key for n1 was revoked and you have requested strict checking.\r\n"
             "Host key verification failed.\r\n",
         {STATE_UNTRUSTED, REMEDY_NONE, "the host key is revoked: ssh-ed25519 SHA256:abc"}},
        {KEY "Host key verification failed.\nsays a banner"
             "debug1: Authentications that can continue: publickey\r\n"
             "debug1: Offering public key: /my keys/id RSA SHA256:def explicit\r\n"
             "debug1: Next authentication method: gssapi-with-mic\r\n"
             "root@n1: Permission denied (publickey,gssapi-with-mic).\r\n",
         {STATE_DENIED, REMEDY_NONE,
          "login refused; tried /my keys/id, gssapi-with-mic; "
          "the server takes publickey,gssapi-with-mic"}},
        {ASKED "debug1: Offering public key: /k RSA SHA256:def agent\r\n"
               "Received disconnect from 10.0.0.1 port 22:2: Too many authentication failures\r\n"
               "Disconnected from 10.0.0.1 port 22\r\n",
         {STATE_DENIED, REMEDY_NONE,
          "login refused; tried /k; too many keys were offered (see IdentitiesOnly)"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnosis *diagnosis = after_reading(cases[i].log);
        struct link_failure failure = diagnosis_failure(diagnosis, NULL, false);
        assert_string_equal(failure.cause, cases[i].failure.cause);
        assert_int_equal(failure.state, cases[i].failure.state);
        assert_int_equal(failure.remedy, cases[i].failure.remedy);
        assert_false(diagnosis_logged_in(diagnosis));
        diagnosis_free(diagnosis);
    }
}

static void explains_a_lost_connection(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {LOGGED_IN "Timeout, server n1 not responding.\r\n", "the node stopped answering"},
        {LOGGED_IN "Connection to n1 closed by remote host.\r\n",
         "the server closed the connection"},
        {LOGGED_IN "Received disconnect from ::1 port 22:11: going down\r\n",
         "the server disconnected: going down"},
        {LOGGED_IN, "ssh ended"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diagnosis *diagnosis = after_reading(cases[i][0]);
        assert_true(diagnosis_logged_in(diagnosis));
        assert_string_equal(diagnosis_loss(diagnosis), cases[i][1]);
        diagnosis_free(diagnosis);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(explains_a_failed_login_without_the_name),
        cmocka_unit_test(explains_a_lost_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
