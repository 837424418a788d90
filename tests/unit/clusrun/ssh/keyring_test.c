#include "clusrun/ssh/keyring.h"

#include "clusrun/ssh/agent.h"
#include "tests/unit/clusrun/ssh/scratch.h"

#include <openssl/sha.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MESSAGE "to be signed"

static int make_keys(void **state)
{
    return scratch_enter(state) ||
           !shell("k() { ssh-keygen -q -N '' -C $1 -f \"$@\"; };"
                  "k ed -t ed25519; k other -t ed25519; k ca -t ed25519; k signed -t ed25519;"
                  "k ec256 -t ecdsa; k ec384 -t ecdsa -b 384; k ec521 -t ecdsa -b 521;"
                  "k rsa -t rsa -b 1024; k ec.pem -t ecdsa -m PEM; k rsa.pem -t rsa -b 1024 -m PEM;"
                  "k ec.p8 -t ecdsa -m PKCS8; k locked -t ed25519 -a 1 -N secret;"
                  "k locked.pem -t ecdsa -m PEM -N secret; rm locked.pem.pub;"
                  "ssh-keygen -q -s ca -I user signed.pub; cp signed-cert.pub user-cert;"
                  "cp ed.pub host.pub; ssh-keygen -q -s ca -h -I host host.pub;"
                  "cp ed open; chmod 640 open; cp other.pub only.pub; sed 's/$/\\r/' ed >crlf;"
                  "sed 3d ed >damaged; echo text >text; printf '" MESSAGE "' >message");
}

/* It lives until its input is closed. */
static struct program start_agent(const char *keys)
{
    char *script =
        alloc_format("ssh-add -q -k %s; echo; read -r x; kill $SSH_AGENT_PID; rm -f agent", keys);
    struct program agent = {0};
    struct error err;
    assert_true(program_start(
        &agent, (const char *[]){"ssh-agent", "-a", "agent", "sh", "-c", script, NULL}, NULL,
        &err));
    char ready = '\0';
    assert_int_equal(read(agent.fd, &ready, 1), 1);
    assert_int_equal(ready, '\n');
    free(script);
    return agent;
}

static void stop_agent(struct program *agent)
{
    struct buffer output = {0};
    assert_true(program_finish(agent, -1, &output));
    buffer_free(&output);
    assert_true(shell("test ! -e agent"));
}

static const struct identities *identities_of(struct keyring *keyring, const char *config)
{
    struct ssh_host *host = host_from(config, "n1");
    const struct identities *identities = keyring_identities(keyring, host);
    ssh_host_free(host);
    return identities;
}

/* Wraps a signature as `ssh-keygen -Y sign` does, so that ssh-keygen can judge it. */
static void assert_signs(struct identity *identity, const char *algorithm)
{
    unsigned char digest[SHA512_DIGEST_LENGTH];
    SHA512((const unsigned char *)MESSAGE, strlen(MESSAGE), digest);
    struct buffer purpose = {0};
    wire_add_text(&purpose, "test");
    wire_add_text(&purpose, "");
    wire_add_text(&purpose, "sha512");
    struct buffer data = {0};
    buffer_add_text(&data, "SSHSIG");
    buffer_add(&data, purpose.data, purpose.size);
    wire_add_string(&data, digest, sizeof digest);

    struct buffer proper = {0};
    struct error err;
    if (!identity_sign(identity, algorithm, wire_of(data.data, data.size), &proper, &err))
        fail_msg("%s", err.text);
    struct buffer file = {0};
    buffer_add_text(&file, "SSHSIG");
    wire_add_u32(&file, 1);
    wire_add_string(&file, identity_blob(identity).data, identity_blob(identity).size);
    buffer_add(&file, purpose.data, purpose.size);
    wire_add_u32(&file, (uint32_t)(strlen(algorithm) + proper.size + 2 * sizeof(uint32_t)));
    wire_add_text(&file, algorithm);
    wire_add_string(&file, proper.data, proper.size);
    put_bytes("raw", file.data, file.size);
    assert_true(shell("{ echo '-----BEGIN SSH SIGNATURE-----'; base64 raw;"
                      "echo '-----END SSH SIGNATURE-----'; } >signature;"
                      "ssh-keygen -Y check-novalidate -n test -s signature <message"));
    buffer_free(&purpose);
    buffer_free(&data);
    buffer_free(&proper);
    buffer_free(&file);
}

static void every_kind_of_key_signs_from_a_file_and_from_the_agent(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ed", "ssh-ed25519"},
        {"ec256", "ecdsa-sha2-nistp256"},
        {"ec384", "ecdsa-sha2-nistp384"},
        {"ec521", "ecdsa-sha2-nistp521"},
        {"rsa", "rsa-sha2-512"},
        {"rsa", "rsa-sha2-256"},
        {"ec.pem", "ecdsa-sha2-nistp256"},
        {"ec.p8", "ecdsa-sha2-nistp256"},
        {"rsa.pem", "rsa-sha2-512"},
    };
    struct program agent = start_agent("ed ec256 ec384 ec521 rsa ec.pem ec.p8 rsa.pem");
    struct keyring *keyring = keyring_new(NULL);
    for (size_t i = 0; i < COUNT_OF(cases) * 2; i++) {
        bool by_agent = i % 2;
        char *config = alloc_format("IdentityAgent agent\nIdentitiesOnly yes\nIdentityFile %s%s",
                                    cases[i / 2][0], by_agent ? ".pub" : "");
        const struct identities *identities = identities_of(keyring, config);
        assert_ptr_equal(identities, identities_of(keyring, config));
        assert_int_equal(identities_count(identities), 1);
        assert_int_equal(identity_may_block(identities_at(identities, 0)), by_agent);
        assert_signs(identities_at(identities, 0), cases[i / 2][1]);
        free(config);
    }
    keyring_free(keyring);
    stop_agent(&agent);
}

static void keys_come_in_the_order_of_ssh(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"IdentityFile ed\nIdentityFile missing\nIdentityFile ec256", "ed ec256"},
        {"IdentityFile crlf\nIdentityFile ed", "crlf"},
        {"IdentityFile signed", "signed signed-cert.pub"},
        {"IdentityFile ed\nIdentityFile signed\nCertificateFile user-cert", "user-cert ed signed"},
        {"IdentityFile signed\nPubkeyAcceptedAlgorithms *-cert-*", "signed-cert.pub"},
        {"IdentityAgent agent\nIdentityFile ed\nIdentityFile rsa",
         "rsa agent key other agent key signed ed"},
        {"IdentityAgent agent\nIdentityFile ed\nIdentityFile only\nIdentitiesOnly yes", "only ed"},
        {"IdentityAgent agent\nIdentityFile none\nCertificateFile user-cert",
         "user-cert agent key other agent key rsa agent key signed"},
        {"IdentityAgent agent\nIdentityFile none\nIdentitiesOnly yes\nCertificateFile user-cert",
         ""},
    };
    struct program agent = start_agent("other rsa signed");
    struct keyring *keyring = keyring_new(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct identities *identities = identities_of(keyring, cases[i][0]);
        struct strlist labels = {0};
        for (size_t k = 0; k < identities_count(identities); k++) {
            struct identity *identity = identities_at(identities, k);
            strlist_add(&labels, identity_label(identity));
            if (strstr(identity_label(identity), "cert"))
                assert_signs(identity, "ssh-ed25519");
        }
        assert_list(&labels, cases[i][1]);
        assert_false(identities_need_ssh(identities));
        strlist_free(&labels);
    }
    keyring_free(keyring);
    stop_agent(&agent);
}

static void what_is_left_out_is_explained(void **state)
{
    (void)state;
    static const struct {
        const char *config;
        const char *problem;
        bool needs_ssh;
    } cases[] = {
        {"IdentityFile open", "open: open to others", false},
        {"IdentityFile damaged", "damaged: the key is damaged", false},
        {"IdentityFile text", "text: not a key", false},
        {"IdentityFile /dev/zero", "larger than the limit", false},
        {"IdentityFile only.pub", "only.pub: its private key is in no IdentityFile", false},
        {"IdentityFile rsa\nRequiredRSASize 2048", "rsa: shorter than RequiredRSASize", false},
        {"IdentityFile ed\nPubkeyAcceptedAlgorithms rsa*", "not in PubkeyAcceptedAlgorithms",
         false},
        {"IdentityFile ed\nCertificateFile host-cert.pub\nPubkeyAcceptedAlgorithms *cert*",
         "host-cert.pub: a host's certificate", false},
        {"IdentityFile locked\nBatchMode yes", "locked: has a passphrase, and BatchMode", false},
        {"IdentityFile locked.pem", "no .pub file", true},
        {"IdentityFile none\nIdentityAgent gone", "the agent at gone: No such file", false},
    };
    struct keyring *keyring = keyring_new(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct identities *identities = identities_of(keyring, cases[i].config);
        assert_int_equal(identities_count(identities), 0);
        assert_contains(identities_problems(identities), cases[i].problem);
        assert_int_equal(identities_need_ssh(identities), cases[i].needs_ssh);
    }
    keyring_free(keyring);
}

static void an_agent_that_refuses_leaves_the_login_to_ssh(void **state)
{
    (void)state;
    struct program agent = start_agent("ed");
    struct keyring *keyring = keyring_new(NULL);
    const struct identities *identities =
        identities_of(keyring, "IdentityAgent agent\nIdentityFile none");
    assert_true(shell("SSH_AUTH_SOCK=agent ssh-add -D"));
    struct buffer signature = {0};
    struct error err;
    assert_false(identity_sign(identities_at(identities, 0), "ssh-ed25519", wire_of("x", 1),
                               &signature, &err));
    assert_string_equal(err.text, "the agent refused to sign");
    assert_true(identities_need_ssh(identities));
    keyring_free(keyring);
    stop_agent(&agent);
}

static void a_silent_agent_is_given_up(void **state)
{
    (void)state;
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "silent"};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 8), 0);

    struct agent *agent = agent_new("silent", -1);
    struct agent_keys keys = {0};
    struct error err;
    assert_false(agent_list(agent, 20, &keys, &err));
    assert_contains(err.text, "timed out");
    assert_false(agent_list(agent, INT32_MAX, &keys, &err));
    agent_keys_free(&keys);
    agent_free(agent);

    struct keyring *keyring = keyring_new(NULL);
    keyring_stop(keyring);
    assert_contains(
        identities_problems(identities_of(keyring, "IdentityAgent silent\nIdentityFile none")),
        "canceled");
    keyring_free(keyring);
    close(listener);
}

static void a_signature_of_another_algorithm_is_refused(void **state)
{
    (void)state;
    static const char reply[] = "\x0e\0\0\0\x10\0\0\0\x07ssh-rsa\0\0\0\x01x";
    struct buffer signature = {0};
    struct error err;
    assert_false(
        agent_parse_signature(wire_of(reply, sizeof reply - 1), "rsa-sha2-512", &signature, &err));
    assert_false(
        agent_parse_signature(wire_of(reply, sizeof reply - 2), "ssh-rsa", &signature, &err));
    assert_true(
        agent_parse_signature(wire_of(reply, sizeof reply - 1), "ssh-rsa", &signature, &err));
    assert_string_equal(signature.data, "x");
    buffer_free(&signature);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_key_signs_from_a_file_and_from_the_agent),
        cmocka_unit_test(keys_come_in_the_order_of_ssh),
        cmocka_unit_test(what_is_left_out_is_explained),
        cmocka_unit_test(an_agent_that_refuses_leaves_the_login_to_ssh),
        cmocka_unit_test(a_silent_agent_is_given_up),
        cmocka_unit_test(a_signature_of_another_algorithm_is_refused),
    };
    return cmocka_run_group_tests(tests, make_keys, scratch_leave);
}
