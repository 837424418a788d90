#include "clusrun/ssh/known_hosts.h"

#include "tests/unit/clusrun/ssh/scratch.h"

#include <pthread.h>

#define FILES "UserKnownHostsFile own second\nGlobalKnownHostsFile global\n"

/* Keys A and B are ed25519, E is ECDSA and R is RSA of 1024 bits. */
static int make_keys(void **state)
{
    return scratch_enter(state) ||
           !shell("k() { ssh-keygen -q -N '' -C '' -f \"$@\"; };"
                  "k A -t ed25519; k B -t ed25519; k E -t ecdsa; k R -t rsa -b 1024");
}

/* Writes `lines` with $A and the like replaced by those keys. */
static void put_lines(const char *path, const char *lines)
{
    struct buffer text = {0};
    for (const char *next = lines; *next; next++) {
        char name[] = {next[1], '.', 'p', 'u', 'b', '\0'};
        char *key = *next == '$' ? get_file(name) : NULL;
        buffer_add(&text, key ? key : next, key ? strlen(key) - 2 : 1);
        next += key != NULL;
        free(key);
    }
    put_file(path, buffer_text(&text));
    buffer_free(&text);
}

static enum host_key_verdict check(struct known_hosts *known, const char *config, const char *name,
                                   const char *key_path, struct error *why)
{
    struct ssh_host *host = host_from(config, name);
    struct buffer key = get_public_key(key_path);
    assert_true(known_hosts_load(known, host, why));
    enum host_key_verdict verdict =
        known_hosts_check(known, host, wire_of(key.data, key.size), why);
    buffer_free(&key);
    ssh_host_free(host);
    return verdict;
}

static bool add(struct known_hosts *known, const char *config, const char *name,
                const char *key_path, struct error *err)
{
    struct ssh_host *host = host_from(config, name);
    struct buffer key = get_public_key(key_path);
    bool ok = known_hosts_add(known, host, wire_of(key.data, key.size), err);
    buffer_free(&key);
    ssh_host_free(host);
    return ok;
}

static void verdicts_are_the_same_plain_and_hashed(void **state)
{
    (void)state;
    static const struct {
        const char *lines;
        const char *config;
        enum host_key_verdict verdict;
    } cases[] = {
        {"n1 $A", FILES, HOST_KEY_KNOWN},
        {"other,N1 $A a comment", FILES, HOST_KEY_KNOWN},
        {"n1 $B\nn1 $E\nn1 $A", FILES, HOST_KEY_KNOWN},
        {"n?,!n2 $A", FILES, HOST_KEY_KNOWN},
        {"n*,!n1 $A", FILES, HOST_KEY_UNKNOWN},
        {"n2 $A\nn11 $A\n#n1 $A", FILES, HOST_KEY_UNKNOWN},
        {"", FILES, HOST_KEY_UNKNOWN},
        {"n1 $B\nn2 $A", FILES, HOST_KEY_CHANGED},
        {"n1 $E\n* $B", FILES, HOST_KEY_CHANGED},
        {"n1 $E\nn2 $A", FILES, HOST_KEY_OTHER_TYPE},
        {"n1 $A\n@revoked * $A", FILES, HOST_KEY_REVOKED},
        {"n1 $A\n@revoked n2 $A\n@revoked * $B", FILES, HOST_KEY_KNOWN},
        {"@cert-authority n* $A", FILES, HOST_KEY_AUTHORITY},
        {"@cert-authority n* $B\nn1 $A", FILES, HOST_KEY_KNOWN},
        {"@cert-authority m* $A", FILES, HOST_KEY_UNKNOWN},
        {"[n1]:22 $A\n[n1]:7 $A", FILES, HOST_KEY_UNKNOWN},
        {"[n1]:7 $A\nn1 $B", FILES "Port 7", HOST_KEY_KNOWN},
        {"n1 $A", FILES "Port 7", HOST_KEY_KNOWN},
        {"n1 $B", FILES "Port 7", HOST_KEY_UNKNOWN},
        {"[n1]:7 $B\nn1 $A", FILES "Port 7", HOST_KEY_CHANGED},
        {"n1 $A\n@revoked n1 $A", FILES "Port 7", HOST_KEY_REVOKED},
        {"@cert-authority n1 $B", FILES "Port 7", HOST_KEY_AUTHORITY},
        {"rack $A\nn1 $B", FILES "Port 7\nHostKeyAlias Rack", HOST_KEY_KNOWN},
        {"n1 $A", FILES "HostKeyAlias [n1]:7", HOST_KEY_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases) * 2; i++) {
        if (i % 2)
            assert_true(shell("ssh-keygen -q -H -f own"));
        else
            put_lines("own", cases[i / 2].lines);
        struct known_hosts *known = known_hosts_new();
        struct error why;
        for (int round = 0; round < 2; round++) {
            enum host_key_verdict verdict = check(known, cases[i / 2].config, "n1", "A.pub", &why);
            if (verdict != cases[i / 2].verdict)
                fail_msg("verdict %d for case %zu: %s", verdict, i, cases[i / 2].lines);
        }
        known_hosts_free(known);
    }
}

/* Otherwise accept-new would take any Ed25519 key for it. */
static void a_host_known_by_a_post_quantum_key_is_not_new(void **state)
{
    (void)state;
    static const unsigned char numbers[1344] = {1};
    struct buffer blob = {0};
    struct buffer line = {0};
    wire_add_text(&blob, "ssh-mldsa44-ed25519@openssh.com");
    wire_add_string(&blob, numbers, sizeof numbers);
    buffer_add_text(&line, "n1 ");
    public_key_write(&line, wire_of(blob.data, blob.size));
    put_file("own", line.data);
    struct known_hosts *known = known_hosts_new();
    struct error why;
    assert_int_equal(check(known, FILES, "n1", "A.pub", &why), HOST_KEY_OTHER_TYPE);
    known_hosts_free(known);
    buffer_free(&blob);
    buffer_free(&line);
}

static void a_refusal_has_the_name_the_fingerprint_and_the_line(void **state)
{
    (void)state;
    assert_true(shell("ssh-keygen -l -f A.pub | cut -d' ' -f2 | tr -d '\\n' >fingerprint"));
    char *fingerprint = get_file("fingerprint");
    put_lines("own", "n2 $A\nn3 ssh-ed25519 AAAA\n");
    put_lines("second", "# nodes\n\nn1 $B\n");
    put_lines("global", "\n@revoked n2 $A\n");
    static const char *const cases[][2] = {
        {"n1", "second:3"}, {"n2", "revoked at global:2"}, {"n3", "own:2 is not a valid line"}};
    struct known_hosts *known = known_hosts_new();
    struct error why;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_not_equal(check(known, FILES, cases[i][0], "A.pub", &why), HOST_KEY_KNOWN);
        assert_contains(why.text, cases[i][0]);
        assert_contains(why.text, cases[i][1]);
        assert_contains(why.text, fingerprint);
    }
    assert_int_equal(check(known, FILES "RequiredRSASize 2048", "n4", "R.pub", &why),
                     HOST_KEY_REVOKED);
    assert_contains(why.text, "has 1024 bits");
    assert_int_equal(check(known, FILES, "n4", "R.pub", &why), HOST_KEY_UNKNOWN);
    known_hosts_free(known);
    free(fingerprint);
    assert_true(shell("rm second global"));
}

static void damage_hides_no_other_line(void **state)
{
    (void)state;
    put_lines("tail", "\n@what n1 $B\n|1|x|y $B\nn1\nn1 1024 35 99\n\t n1\t$A\r\n");
    assert_true(shell("printf '\\357\\273\\277n0 \\0\\0\\0' | cat - tail >own"));
    struct known_hosts *known = known_hosts_new();
    struct error why;
    assert_int_equal(check(known, FILES, "n1", "A.pub", &why), HOST_KEY_KNOWN);
    assert_int_equal(check(known, FILES, "n1", "B.pub", &why), HOST_KEY_CHANGED);
    assert_contains(why.text, "own:6");

    assert_true(shell("iconv -t UTF-16 tail >wide; truncate -s 257M large"));
    struct ssh_host *host = host_from("UserKnownHostsFile wide", "n1");
    assert_false(known_hosts_load(known, host, &why));
    assert_contains(why.text, "UTF-16");
    ssh_host_free(host);
    host = host_from("UserKnownHostsFile large", "n1");
    assert_false(known_hosts_load(known, host, &why));
    assert_contains(why.text, "larger than the limit");
    ssh_host_free(host);
    known_hosts_free(known);
}

static void assert_types(struct known_hosts *known, const char *name, bool thorough,
                         const char *wanted)
{
    struct ssh_host *host =
        host_from(FILES "HostKeyAlgorithms ssh-ed25519,ecdsa-sha2-nistp256,rsa-sha2-512", name);
    struct error err;
    assert_true(known_hosts_load(known, host, &err));
    char *types = known_hosts_types(known, host, thorough);
    assert_string_equal(types, wanted);
    free(types);
    ssh_host_free(host);
}

static void known_types_come_first(void **state)
{
    (void)state;
    assert_true(shell("{ seq -f \"n%%g $(cat E.pub)\" 200; echo odd $(cat R.pub); } >own;"
                      "ssh-keygen -q -H -f own; echo plain $(cat R.pub) >>own"));
    struct known_hosts *known = known_hosts_new();
    assert_types(known, "plain", false, "rsa-sha2-512,ssh-ed25519,ecdsa-sha2-nistp256");
    assert_types(known, "odd", false, "ecdsa-sha2-nistp256,ssh-ed25519,rsa-sha2-512");
    assert_types(known, "odd", true, "rsa-sha2-512,ssh-ed25519,ecdsa-sha2-nistp256");
    assert_types(known, "new", true, "ssh-ed25519,ecdsa-sha2-nistp256,rsa-sha2-512");
    known_hosts_free(known);
}

static void names_that_share_a_key_are_found_in_any_order(void **state)
{
    (void)state;
    assert_true(shell("seq -f \"n%%g $(cat A.pub)\" 300 >own; ssh-keygen -q -H -f own"));
    struct known_hosts *known = known_hosts_new();
    uint64_t seed = 1;
    for (int round = 0; round < 1500; round++) {
        size_t number = 1 + random_below(&seed, 330);
        char *name = alloc_format("n%zu", number);
        struct error why;
        assert_int_equal(check(known, FILES, name, "A.pub", &why),
                         number <= 300 ? HOST_KEY_KNOWN : HOST_KEY_UNKNOWN);
        free(name);
    }
    known_hosts_free(known);
}

static void a_host_with_an_address_is_known_by_either_name(void **state)
{
    (void)state;
    static const struct {
        const char *lines;
        enum host_key_verdict verdict;
        const char *settled;
    } cases[] = {
        {"10.0.0.1 $A", HOST_KEY_KNOWN, "10.0.0.1"},
        {"n1 $A", HOST_KEY_KNOWN, "n1"},
        {"n1 $B", HOST_KEY_CHANGED, "n1"},
        {"n1 $E", HOST_KEY_OTHER_TYPE, "n1"},
        {"n1 $B\n10.0.0.1 $A", HOST_KEY_KNOWN, "10.0.0.1"},
        {"n1 $E\n10.0.0.1 $B", HOST_KEY_CHANGED, "10.0.0.1"},
        {"n2 $A", HOST_KEY_UNKNOWN, "10.0.0.1"},
        {"@cert-authority n* $B", HOST_KEY_AUTHORITY, "n1"},
        {"n1 $A\n@revoked 10.* $A", HOST_KEY_REVOKED, "n1"},
        {"10.0.0.1 $A\n@revoked n* $A", HOST_KEY_REVOKED, "10.0.0.1"},
    };
    struct buffer key = get_public_key("A.pub");
    for (size_t i = 0; i < COUNT_OF(cases) * 2; i++) {
        if (i % 2)
            assert_true(shell("seq -f \"\nm%%g $(cat A.pub)\" 130 >>own; ssh-keygen -q -H -f own"));
        else
            put_lines("own", cases[i / 2].lines);
        struct known_hosts *known = known_hosts_new();
        struct ssh_host *host = host_from(FILES, "10.0.0.1");
        host->also_known_as = alloc_text("n1");
        struct error why;
        assert_true(known_hosts_load(known, host, &why));
        assert_int_equal(known_hosts_check(known, host, wire_of(key.data, key.size), &why),
                         cases[i / 2].verdict);
        known_hosts_settle_name(known, host);
        assert_string_equal(host->known_as, cases[i / 2].settled);
        assert_int_equal(host->is_renamed, *host->known_as == 'n');
        ssh_host_free(host);
        known_hosts_free(known);
    }
    buffer_free(&key);
}

static void an_added_line_is_one_that_ssh_finds(void **state)
{
    (void)state;
    put_lines("own", "old $B");
    struct known_hosts *known = known_hosts_new();
    struct error err;
    assert_true(add(known, FILES, "n1", "A.pub", &err));
    assert_true(add(known, FILES "Port 7\nHashKnownHosts yes", "n2", "E.pub", &err));
    assert_true(add(known, FILES, "n1", "A.pub", &err));
    assert_false(add(known, FILES, "n1", "B.pub", &err));
    assert_contains(err.text, "own:2");
    assert_false(add(known, FILES "HostKeyAlias *", "n3", "A.pub", &err));
    assert_false(add(known, "UserKnownHostsFile none", "n3", "A.pub", &err));
    assert_int_equal(check(known, FILES "Port 7", "n2", "E.pub", &err), HOST_KEY_KNOWN);
    assert_true(shell("test $(wc -l <own) = 3; test $(grep -c '^|1|' own) = 1;"
                      "for name in old n1 '[n2]:7'; do ssh-keygen -F $name -f own; done"));

    assert_true(add(known, "UserKnownHostsFile new/folder/file", "n1", "A.pub", &err));
    assert_true(shell("ssh-keygen -F n1 -f new/folder/file"));
    const char *forgetful = "UserKnownHostsFile /dev/null\nGlobalKnownHostsFile none";
    assert_true(add(known, forgetful, "n1", "A.pub", &err));
    assert_int_equal(check(known, forgetful, "n1", "B.pub", &err), HOST_KEY_UNKNOWN);
    known_hosts_free(known);
}

struct race {
    struct known_hosts *known;
    struct ssh_host *hosts[30];
    struct buffer key;
    _Atomic unsigned known_count;
};

static void *enrol_all(void *context)
{
    struct race *race = context;
    struct wire key = wire_of(race->key.data, race->key.size);
    struct error err;
    for (size_t i = 0; i < COUNT_OF(race->hosts); i++) {
        race->known_count +=
            known_hosts_add(race->known, race->hosts[i], key, &err) &&
            known_hosts_check(race->known, race->hosts[i], key, &err) == HOST_KEY_KNOWN;
    }
    return NULL;
}

static void threads_add_each_name_once(void **state)
{
    (void)state;
    put_file("own", "");
    struct race race = {.known = known_hosts_new(), .key = get_public_key("A.pub")};
    for (size_t i = 0; i < COUNT_OF(race.hosts); i++) {
        char *name = alloc_format("n%zu", i);
        race.hosts[i] = host_from(FILES "HashKnownHosts yes", name);
        free(name);
    }
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        MUST(pthread_create(&threads[i], NULL, enrol_all, &race));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        MUST(pthread_join(threads[i], NULL));
    assert_int_equal(race.known_count, 120);
    assert_true(shell("test $(wc -l <own) = 30; test $(ssh-keygen -l -f own | wc -l) = 30"));
    for (size_t i = 0; i < COUNT_OF(race.hosts); i++)
        ssh_host_free(race.hosts[i]);
    buffer_free(&race.key);
    known_hosts_free(race.known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_are_the_same_plain_and_hashed),
        cmocka_unit_test(a_host_known_by_a_post_quantum_key_is_not_new),
        cmocka_unit_test(a_refusal_has_the_name_the_fingerprint_and_the_line),
        cmocka_unit_test(damage_hides_no_other_line),
        cmocka_unit_test(known_types_come_first),
        cmocka_unit_test(names_that_share_a_key_are_found_in_any_order),
        cmocka_unit_test(a_host_with_an_address_is_known_by_either_name),
        cmocka_unit_test(an_added_line_is_one_that_ssh_finds),
        cmocka_unit_test(threads_add_each_name_once),
    };
    return cmocka_run_group_tests(tests, make_keys, scratch_leave);
}
