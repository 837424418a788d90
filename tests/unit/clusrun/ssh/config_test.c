#include "tests/unit/clusrun/ssh/scratch.h"

static void assert_load_fails(const char *path, const char *message)
{
    struct error err;
    assert_null(ssh_config_load(NULL, path, NULL, NULL, NULL, &err));
    assert_contains(err.text, message);
}

/* What the file gives as needs_ssh for n1, or "native". */
static void assert_route(const char *path, const char *wanted)
{
    struct error err;
    struct ssh_config *config = ssh_config_load(NULL, path, NULL, NULL, NULL, &err);
    assert_string_equal(config ? "" : err.text, "");
    struct ssh_host *host = ssh_config_resolve(config, &(struct ssh_request){.host = "n1"}, &err);
    assert_string_equal(host->needs_ssh ? host->needs_ssh : "native", wanted);
    ssh_host_free(host);
    ssh_config_free(config);
}

static void a_broken_line_gives_file_and_line_as_ssh_does(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Prot 22", "unknown keyword \"Prot\""},
        {"Port", "Port needs a value"},
        {"Port 65536", "Port: "},
        {"User a b", "User: \"b\" is one word too many"},
        {"User \"a", "a quote is not closed"},
        {"User \"\"", "User: the value is empty"},
        {"BatchMode maybe", "BatchMode: \"maybe\" is not one of no, false, yes, true"},
        {"ForwardX11 maybe", "ForwardX11: \"maybe\""},
        {"ConnectTimeout 5x", "ConnectTimeout: \"5x\" is not a time"},
        {"Ciphers aes128-ctr,rot13", "Ciphers: unknown cipher \"rot13\""},
        {"UserKnownHostsFile none /a", "UserKnownHostsFile: \"none\" must stand alone"},
        {"ProxyJump a,,b", "ProxyJump: the jump host \"\" is not"},
        {"ProxyJump a:port", "ProxyJump: the jump host \"a:port\" is not"},
        {"SetEnv NAME", "SetEnv: \"NAME\" is not NAME=VALUE"},
        {"Match hots n1", "Match: unknown attribute \"hots\""},
        {"Match host", "Match host needs a value"},
        {"Match all host n1", "Match all must stand alone"},
    };
    size_t passed = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = alloc_format("Host other\n\n%s\n", cases[i][0]);
        char *message = alloc_format("broken:3: %s", cases[i][1]);
        put_file("broken", text);
        struct error err;
        assert_null(ssh_config_parse("broken", text, strlen(text), &err));
        assert_contains(err.text, message);
        /* Older releases let a few of these pass, and then so do we. */
        if (shell("ssh -G -F broken n1 >/dev/null 2>&1")) {
            passed++;
            assert_route("broken", "native");
        } else {
            assert_load_fails("broken", message);
        }
        free(text);
        free(message);
    }
    assert_true(passed <= 2);
}

static void a_value_that_cannot_be_used_fails_its_hosts(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"HostName %p", "config:1: HostName: unknown token %p"},
        {"IdentityFile /a%", "config:1: IdentityFile: unknown token %"},
        {"IdentityFile ${NO_SUCH_VARIABLE}", "the variable ${NO_SUCH_VARIABLE} is not set"},
        {"ProxyCommand date +%s", "config:1: ProxyCommand: unknown token %s"},
        {"ProxyJump n1", "config:1: ProxyJump: n1 would be its own jump host"},
        {"ConnectionAttempts 0", "config:1: ConnectionAttempts: must be at least 1"},
        {"RefuseConnection \"use n2\"", "config:1: RefuseConnection: use n2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(try_host(cases[i][0], "n1", &err));
        assert_contains(err.text, cases[i][1]);
    }
}

static void what_only_ssh_can_honour_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"BindAddress 10.0.0.1", "BindAddress (route:1)"},
        {"BindInterface ib0", "BindInterface (route:1)"},
        {"CanonicalizeHostname always", "CanonicalizeHostname (route:1)"},
        {"ChannelTimeout session=5m", "ChannelTimeout (route:1)"},
        {"CheckHostIP yes", "CheckHostIP (route:1)"},
        {"ControlPath ~/%C", "ControlPath (route:1)"},
        {"ForwardAgent yes", "ForwardAgent (route:1)"},
        {"ForwardAgent /run/agent", "ForwardAgent (route:1)"},
        {"GSSAPIKeyExchange yes", "GSSAPIKeyExchange (route:1)"},
        {"GSSAPIAuthentication yes\nGSSAPIDelegateCredentials yes",
         "GSSAPIDelegateCredentials (route:2)"},
        {"KnownHostsCommand /bin/keys %H %f", "KnownHostsCommand (route:1)"},
        {"KnownHostsCommand keys %H", "KnownHostsCommand (route:1)"},
        {"Match exec true\nProxyCommand /usr/bin/sss_ssh_knownhostsproxy -p %p %h",
         "ProxyCommand sss_ssh_knownhostsproxy (route:2)"},
        {"ProxyJump gate\nUserKnownHostsFile ~/%C", "UserKnownHostsFile (route:2)"},
        {"ProxyJump ssh://me%40site@gate", "ProxyJump (route:1)"},
        {"ProxyJump gate#door", "ProxyJump (route:1)"},
        {"Match !final", "Match final (route:1)"},
        {"Match tagged *\nPort 2", "Match tagged (route:1)"},
        {"PKCS11Provider /lib/card.so", "PKCS11Provider (route:1)"},
        {"ProxyCommand nc -F %h %p\nProxyUseFdpass yes", "ProxyUseFdpass (route:2)"},
        {"RekeyLimit default 1h", "RekeyLimit (route:1)"},
        {"RevokedHostKeys /etc/revoked", "RevokedHostKeys (route:1)"},
        {"VerifyHostKeyDNS ask", "VerifyHostKeyDNS (route:1)"},
        {"\nMatch exec \"test -e /vpn\" host n*", "Match exec (route:2)"},
        {"Match !localnetwork 10.0.0.0/8\nPort 2", "Match localnetwork (route:1)"},
        {"Host n1\nInclude ~/%h.conf", "Include with tokens (route:2)"},
        {"Tag far\nMatch tagged far\nCheckHostIP yes", "CheckHostIP (route:3)"},

        {"ForwardAgent no\nForwardAgent yes", "native"},
        {"ControlPath none\nControlMaster auto\nControlPath /a", "native"},
        {"Host n2\nCheckHostIP yes\nInclude ~/%h.conf", "native"},
        {"Match host n2 exec vpn", "native"},
        {"Match exec vpn host n2", "native"},
        {"Match exec true\nKnownHostsCommand /usr/bin/sss_ssh_knownhosts %H", "native"},
        {"Match sessiontype shell\nRequestTTY yes\nRemoteCommand tmux", "native"},
        {"Match tagged far\nCheckHostIP yes", "native"},
        {"RekeyLimit default none\nProxyUseFdpass yes\nGSSAPIDelegateCredentials yes", "native"},
        {"IgnoreUnknown usekey*,other\nUseKeychain yes\nProtocol 2", "native"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_file("route", cases[i][0]);
        assert_route("route", cases[i][1]);
    }
}

static void a_word_that_only_a_newer_ssh_knows_is_no_error(void **state)
{
    char *old_path = alloc_text(getenv("PATH"));
    assert_true(shell("mkdir newer; printf '#!/bin/sh\\n' >newer/ssh; chmod +x newer/ssh"));
    char *path = alloc_format("%s/newer", (const char *)*state);
    setenv("PATH", path, 1);
    put_file("future", "IgnoreUnknown Trust*\nTrustOnly friends\n");
    assert_route("future", "TrustOnly (future:2)");
    put_file("future", "StrictHostKeyChecking sometimes\n");
    assert_route("future", "StrictHostKeyChecking (future:1)");
    put_file("future", "Compression zstd\n");
    assert_route("future", "native");
    put_file("future", "KexAlgorithms quantum9,curve25519-sha256\n");
    assert_route("future", "native");
    setenv("PATH", old_path, 1);
    free(old_path);
    free(path);
}

static void exec_true_is_left_to_ssh_where_the_shell_runs_no_commands(void **state)
{
    (void)state;
    put_file("shell", "Match exec true\nBindAddress 10.0.0.1\n");
    setenv("SHELL", "/bin/false", 1);
    assert_route("shell", "Match exec (shell:1)");
    setenv("SHELL", "/bin/sh", 1);
    assert_route("shell", "BindAddress (shell:2)");
}

static void methods_follow_their_switches(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "publickey keyboard-interactive password"},
        {"GSSAPIAuthentication yes\nHostbasedAuthentication yes\nBatchMode yes",
         "gssapi-with-mic hostbased publickey"},
        {"PreferredAuthentications password,gssapi-with-mic,publickey", "password publickey"},
        {"PubkeyAuthentication no\nChallengeResponseAuthentication no", "password"},
        {"NumberOfPasswordPrompts 0", "publickey"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ssh_host *host = host_from(cases[i][0], "n1");
        assert_list(&host->login_methods, cases[i][1]);
        ssh_host_free(host);
    }
}

static void variables_come_from_set_env_and_send_env(void **state)
{
    (void)state;
    setenv("SENT_A", "1", 1);
    setenv("SENT_B", "2", 1);
    setenv("KEPT", "3", 1);
    setenv("MY_AGENT", "/my/agent", 1);
    struct ssh_host *host = host_from("SendEnv SENT_? KEPT\nSendEnv -KE* -SENT_A\n"
                                      "SetEnv SENT_B=\"x y\" SENT_B=z\nSetEnv LATE=1\n"
                                      "IdentityAgent $MY_AGENT",
                                      "n1");
    assert_list(&host->environment, "SENT_B=x y SENT_A=1");
    assert_string_equal(host->agent_path, "/my/agent");
    ssh_host_free(host);
}

static void only_this_machine_counts_as_localhost(void **state)
{
    (void)state;
    static const struct {
        const char *more;
        const char *name;
        bool skipped;
    } cases[] = {
        {"", "localhost", true},
        {"", "127.0.0.9", true},
        {"", "::1", true},
        {"", "127.example.org", false},
        {"ProxyJump gate", "::1", false},
        {"HostKeyAlias n1", "::1", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = alloc_format("NoHostAuthenticationForLocalhost yes\n%s", cases[i].more);
        struct ssh_host *host = host_from(text, cases[i].name);
        assert_int_equal(host->skip_host_key, cases[i].skipped);
        ssh_host_free(host);
        free(text);
    }
}

static void names_reach_a_proxy_command_only_as_plain_text(void **state)
{
    (void)state;
    const char *text = "ProxyCommand relay '%r@%h' %p %n %%\nHost n1\nHostName N1.site\nUser ops";
    struct ssh_host *host = host_from(text, "n1");
    assert_string_equal(host->proxy_command, "relay 'ops@n1.site' 22 n1 %");
    ssh_host_free(host);

    static const char *const names[] = {"a;b", "$(a)", "`a`", "a b", "a'b", "a\nb",
                                        "-a",  "a*",   "~a",  "a#",  "a!",  "a\\"};
    struct error err;
    struct ssh_config *config = ssh_config_parse("config", text, strlen(text), &err);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct ssh_request requests[] = {{.host = names[i]},
                                               {.host = "n1", .address = names[i]},
                                               {.host = "n1", .user = names[i]}};
        for (size_t k = 0; k < COUNT_OF(requests); k++) {
            assert_null(ssh_config_resolve(config, &requests[k], &err));
            assert_contains(err.text, names[i]);
        }
    }
    ssh_config_free(config);
}

static void a_jump_host_gets_the_files_but_not_the_options(void **state)
{
    (void)state;
    put_file("jump", "Host gate\nPort 2200\nIdentityFile /gate\nHost *\nIdentityFile none\n");
    struct strlist options = {0};
    struct strlist identities = {0};
    struct strlist storage = {0};
    strlist_add(&options, "Port=9");
    strlist_add(&identities, "jump");
    struct error err;
    struct ssh_config *config =
        ssh_config_load(NULL, "jump", &options, &identities, "ssh://a@[::1]:7,ops@gate", &err);
    struct ssh_host *node = ssh_config_resolve(config, &(struct ssh_request){.host = "n1"}, &err);
    assert_int_equal(node->port, 9);
    assert_list(&node->identity_files, "jump");

    struct ssh_request request;
    assert_true(ssh_jump_request(node->proxy_jump, &request, &storage, &err));
    struct ssh_host *gate = ssh_config_resolve(config, &request, &err);
    assert_string_equal(gate->known_as, "[gate]:2200");
    assert_string_equal(gate->user, "ops");
    assert_list(&gate->identity_files, "/gate");

    assert_true(ssh_jump_request(gate->proxy_jump, &request, &storage, &err));
    struct ssh_host *first = ssh_config_resolve(config, &request, &err);
    assert_string_equal(first->known_as, "[::1]:7");
    assert_null(first->proxy_jump);

    ssh_host_free(first);
    ssh_host_free(gate);
    ssh_host_free(node);
    ssh_config_free(config);
    strlist_free(&options);
    strlist_free(&identities);
    strlist_free(&storage);
}

static void bad_options_are_named(void **state)
{
    (void)state;
    struct error err;
    struct strlist list = {0};
    strlist_add(&list, "Host=n1");
    assert_null(ssh_config_load(NULL, "none", &list, NULL, NULL, &err));
    assert_contains(err.text, "-o: Host only works in a file");
    assert_null(ssh_config_load(NULL, "none", NULL, &list, NULL, &err));
    assert_contains(err.text, "cannot read the identity Host=n1");
    assert_null(ssh_config_load(NULL, "none", NULL, NULL, "@gate", &err));
    assert_contains(err.text, "-J: ProxyJump: the jump host \"@gate\"");
    assert_load_fails("missing", "cannot read missing");
    strlist_free(&list);
}

static void includes_are_checked_and_bounded(void **state)
{
    (void)state;
    assert_true(shell("mkdir -p .ssh/folder.conf; echo 'Include *.conf nothing*' >outer"));
    put_file(".ssh/a.conf", "\nPort x\n");
    assert_load_fails("outer", "/.ssh/a.conf:2: Port");
    put_file(".ssh/a.conf", "Include a.conf\n");
    assert_load_fails("outer", "Include nests more than 16 deep");
    assert_true(shell("chmod o+w .ssh/a.conf"));
    assert_load_fails("outer", "outer:1: others may write to");

    assert_true(shell("cd .ssh; rm a.conf; : >9; for i in 1 2 3 4 5 6 7 8; do n=$((i + 1));"
                      "echo Include $n $n $n $n $n $n $n $n >$i; done"));
    assert_load_fails(".ssh/1", "more than 20000 files are included");
    assert_true(shell("truncate -s 17M large"));
    assert_load_fails("large", "larger than the limit");
}

static void a_file_saved_on_windows_reads_the_same(void **state)
{
    (void)state;
    struct ssh_host *host =
        host_from("\xef\xbb\xbfHOST\tn1\r\n\r\n\tproxycommand nc a \r\n\tPORT 2201", "n1");
    assert_string_equal(host->proxy_command, "nc a");
    assert_int_equal(host->port, 2201);
    ssh_host_free(host);
}

static void each_of_ten_thousand_hosts_gets_its_own_block(void **state)
{
    (void)state;
    struct buffer text = {0};
    for (unsigned i = 1; i <= 10000; i++)
        buffer_format(&text, "Host n%u\nHostName real%u\nMatch host real%u\nPort %u\n", i, i, i, i);
    struct error err;
    struct ssh_config *config = ssh_config_parse("config", text.data, text.size, &err);
    for (unsigned i = 1; i <= 10000; i++) {
        char *name = alloc_format("n%u", i);
        struct ssh_host *host =
            ssh_config_resolve(config, &(struct ssh_request){.host = name}, &err);
        assert_int_equal(host->port, i);
        ssh_host_free(host);
        free(name);
    }
    ssh_config_free(config);
    buffer_free(&text);
}

static void a_master_is_used_only_where_its_path_tells_the_host_apart(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *jump; /* -J */
        enum master_use use;
    } cases[] = {
        {"User a", NULL, MASTER_UNUSED},
        {"ControlPath /%r@%h:%p", NULL, MASTER_AT_PATH},
        {"ControlPath /%C\nHostName 10.0.0.1", NULL, MASTER_AT_PATH},
        {"ControlPath /%h\nProxyJump gate", NULL, MASTER_AT_PATH},
        {"ControlPath /%C\nProxyJump gate", NULL, MASTER_ASK_SSH},
        {"ControlPath /%h\nMatch exec vpn", NULL, MASTER_ASK_SSH},
        {"ControlPath /%h\nProxyJump gate\nHostName 10.0.0.1", NULL, MASTER_UNUSED},
        {"ControlPath /%C\nProxyCommand nc %h %p\nHostName 10.0.0.1", NULL, MASTER_UNUSED},
        {"ControlPath /%n\nProxyJump gate\nHostName 10.0.0.1", NULL, MASTER_AT_PATH},
        {"ControlPath /%n", "gate", MASTER_UNUSED},
        {"ControlPath /%%j%h", "gate", MASTER_UNUSED},
        {"ControlPath /%j%h", "gate", MASTER_ASK_SSH},
        {"ControlPath /fixed", "gate", MASTER_AT_PATH},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        put_file("masters", cases[i].text);
        struct ssh_config *config =
            ssh_config_load(NULL, "masters", NULL, NULL, cases[i].jump, &err);
        struct ssh_host *host =
            ssh_config_resolve(config, &(struct ssh_request){.host = "n1"}, &err);
        if (host->master_use != cases[i].use)
            fail_msg("use %d for: %s", host->master_use, cases[i].text);
        ssh_host_free(host);
        ssh_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_master_is_used_only_where_its_path_tells_the_host_apart),
        cmocka_unit_test(a_broken_line_gives_file_and_line_as_ssh_does),
        cmocka_unit_test(a_value_that_cannot_be_used_fails_its_hosts),
        cmocka_unit_test(what_only_ssh_can_honour_is_named),
        cmocka_unit_test(a_word_that_only_a_newer_ssh_knows_is_no_error),
        cmocka_unit_test(exec_true_is_left_to_ssh_where_the_shell_runs_no_commands),
        cmocka_unit_test(methods_follow_their_switches),
        cmocka_unit_test(variables_come_from_set_env_and_send_env),
        cmocka_unit_test(only_this_machine_counts_as_localhost),
        cmocka_unit_test(names_reach_a_proxy_command_only_as_plain_text),
        cmocka_unit_test(a_jump_host_gets_the_files_but_not_the_options),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(includes_are_checked_and_bounded),
        cmocka_unit_test(a_file_saved_on_windows_reads_the_same),
        cmocka_unit_test(each_of_ten_thousand_hosts_gets_its_own_block),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
