/* Generated configs must give what the installed `ssh -G` gives. CONFIG_ROUNDS=N tries more. */
#include "clusrun/ssh/keywords.h"
#include "clusrun/ssh/pattern.h"
#include "tests/unit/clusrun/ssh/scratch.h"

#include <sys/socket.h>

#define PICK(seed, choices) (choices)[random_below((seed), COUNT_OF(choices))]

static const char *const hosts[] = {"n1", "n2", "N1", "gpu1.site", "login", "10.0.0.1", "0::01"};

static const char *const conditions[] = {
    "Host *",
    "Host n1",
    "host n? login",
    "Host=N1",
    "Host * !n2",
    "Host !n1",
    "Host \"gpu*\" 10.* # racks",
    "Host *.site",
    "Host n1,n2",
    "Host real-* ::1",
    "Match all",
    "Match !all",
    "Match final all",
    "Match canonical all",
    "Match final host *.site,real-*",
    "Match host n1,n2",
    "Match host=N*,!n2",
    "Match host real-n1,*.site",
    "Match !host n1",
    "Match originalhost n1,login",
    "Match originalhost n* host *.site",
    "Match user ops",
    "Match user = \"*,!ops\" host *",
    "Match !user admin !originalhost n2",
    "Match localuser *",
    "Match localuser no-such-user",
    "Match exec true",
    "Match tagged far",
    "Match !tagged f*,!far",
    "Match user *,!ops",
    "Match !exec \"true\" host *",
};

static const char *const settings[] = {
    "HostName real-%h",
    "Hostname %h.SITE",
    "HOSTNAME=n2",
    "HostName 10.1",
    "User ops",
    "user = \"admin\"",
    "User 'two words' # why not",
    "User two\\ words",
    "\"User\" quoted",
    "Port 2201",
    "Port\t=22",
    "AddressFamily inet",
    "AddressFamily INET6",
    "ConnectTimeout 1m30",
    "ConnectTimeout none",
    "ConnectTimeout 7",
    "ConnectionAttempts 3",
    "ServerAliveInterval 2M",
    "ServerAliveInterval 0",
    "ServerAliveCountMax 9",
    "ProxyJump gate",
    "ProxyJump a@one:2,[::2]:3,ops@two:2200",
    "ProxyJump none",
    "ProxyCommand nc \"gate way\" 22 # kept",
    "ProxyCommand=none",
    "HostKeyAlias Cluster",
    "StrictHostKeyChecking accept-new",
    "StrictHostKeyChecking off",
    "StrictHostKeyChecking yes",
    "UserKnownHostsFile ~/k-%h-%p-%r-%n /%u/%i/%L/%l/%% \"%d/a b\"",
    "UserKnownHostsFile ${HOME}/%k",
    "UserKnownHostsFile none",
    "GlobalKnownHostsFile /a /b",
    "HashKnownHosts yes",
    "HashKnownHosts false",
    "IdentityFile /keys/one",
    "IdentityFile \"/keys/t w o\"",
    "CertificateFile /keys/one-cert.pub",
    "IdentitiesOnly True",
    "IdentityAgent ~/agent-%r",
    "ControlPath /control/%r@%h:%p",
    "ControlPath none",
    "Ciphers aes256-ctr,aes128-gcm@openssh.com",
    "Ciphers -*gcm*,chacha*",
    "Ciphers +aes128-cbc",
    "MACs ^hmac-sha2-512,hmac-md5",
    "MACs -*-etm@openssh.com,!hmac-sha2-256*",
    "KexAlgorithms ecdh-sha2-nistp384,curve25519-sha256",
    "KexAlgorithms ^diffie-hellman-group14-sha1",
    "HostKeyAlgorithms rsa-sha2-*,ssh-ed25519",
    "HostKeyAlgorithms -ecdsa*",
    "PubkeyAcceptedKeyTypes +ssh-rsa",
    "SetEnv A=1 B=%h",
    "User %u-${LANG}",
    "Tag far",
    "Compression yes",
    "# Port 1",
    "",
};

static const char *const options[] = {"User=option", "Port 2300", "HostName=%h.option",
                                      "IdentityFile=/keys/option", "StrictHostKeyChecking=no"};

/* The lines that the installed release can read. */
struct usable_lines {
    struct strlist conditions;
    struct strlist settings;
};

static void keep_readable(const char *const *lines, size_t count, struct strlist *kept)
{
    for (size_t i = 0; i < count; i++) {
        put_file("line", lines[i]);
        if (shell("ssh -T -G -F line n1 >/dev/null 2>&1"))
            strlist_add(kept, lines[i]);
    }
    assert_true(kept->count > count * 3 / 4);
}

static const char *pick_line(uint64_t *seed, const struct strlist *lines)
{
    return lines->items[random_below(seed, lines->count)];
}

static void write_config(uint64_t *seed, const struct usable_lines *usable, const char *path,
                         const char *included, const char *home)
{
    struct buffer text = {0};
    for (size_t lines = 3 + random_below(seed, 25); lines; lines--) {
        size_t kind = random_below(seed, 10);
        if (kind < 3)
            buffer_format(&text, "%s\n", pick_line(seed, &usable->conditions));
        else if (kind == 3 && included)
            buffer_format(&text, "Include %s/%s\n", home, included);
        else
            buffer_format(&text, "%s%s\n", kind % 2 ? "  " : "",
                          pick_line(seed, &usable->settings));
    }
    put_file(path, buffer_text(&text));
    buffer_free(&text);
}

/* The values of every line of `ssh -G` with this keyword, joined by spaces. */
static char *values_of(const char *dump, const char *keyword)
{
    struct strlist lines = {0};
    struct strlist values = {0};
    strlist_split(&lines, dump, "\n");
    size_t size = strlen(keyword);
    for (size_t i = 0; i < lines.count; i++) {
        if (strncmp(lines.items[i], keyword, size) == 0 && lines.items[i][size] == ' ')
            strlist_add(&values, lines.items[i] + size + 1);
    }
    char *joined = strlist_join(&values, " ");
    strlist_free(&lines);
    strlist_free(&values);
    return joined;
}

static void assert_same(const char *keyword, const char *ours, const char *theirs)
{
    if (strcmp(ours, theirs) != 0) {
        shell("tail -n +1 config inner* deep command; false");
        fail_msg("%s is \"%s\" here and \"%s\" in ssh", keyword, ours, theirs);
    }
}

/* ssh may print `ours`, or `unset` where we have nothing. */
static void compare(const char *dump, const char *keyword, const char *ours, const char *unset)
{
    char *theirs = values_of(dump, keyword);
    assert_same(keyword, ours && *ours ? ours : unset, theirs);
    free(theirs);
}

static void compare_number(const char *dump, const char *keyword, long ours, const char *unset)
{
    char *text = ours < 0 ? NULL : alloc_format("%ld", ours);
    compare(dump, keyword, text, unset);
    free(text);
}

static void compare_list(const char *dump, const char *keyword, const struct strlist *ours,
                         const char *unset)
{
    char *text = strlist_join(ours, " ");
    compare(dump, keyword, text, unset);
    free(text);
}

static const struct {
    const char *keyword;
    enum algorithm_kind kind;
    const char *query;
} algorithm_lists[] = {
    {"ciphers", ALGORITHMS_CIPHER, "cipher"},
    {"macs", ALGORITHMS_MAC, "mac"},
    {"kexalgorithms", ALGORITHMS_KEX, "kex"},
    {"hostkeyalgorithms", ALGORITHMS_SIGNATURE, "key-sig"},
    {"pubkeyacceptedalgorithms", ALGORITHMS_SIGNATURE, "key-sig"},
};

static char *algorithms_in(const char *dump, size_t row)
{
    bool is_old = algorithm_lists[row].kind == ALGORITHMS_SIGNATURE &&
                  !strstr(dump, algorithm_lists[row].keyword);
    return values_of(dump, is_old ? "pubkeyacceptedkeytypes" : algorithm_lists[row].keyword);
}

/* The names of `list` that are among `names`, in the order of the list or else of the names. */
static char *only(const char *list, const struct strlist *names, bool keeps_order)
{
    struct strlist all = {0};
    struct strlist kept = {0};
    strlist_split(&all, list, ",");
    const struct strlist *order = keeps_order ? &all : names;
    for (size_t i = 0; i < order->count; i++) {
        if (strlist_has(&all, order->items[i]) && strlist_has(names, order->items[i]))
            strlist_add(&kept, order->items[i]);
    }
    char *text = strlist_join(&kept, ",");
    strlist_free(&all);
    strlist_free(&kept);
    return text;
}

/*
 * Releases differ in the algorithms that they have, in those that are on by default, and in their
 * order. So a name counts if this release has it and agrees with us on the default, and the order
 * counts if the defaults are in the same order.
 */
static void compare_algorithms(const char *dump, size_t row, const char *ours)
{
    char *defaults = get_file("defaults");
    char *their_default = algorithms_in(defaults, row);
    const char *our_default = algorithms_default(algorithm_lists[row].kind);
    char *installed = get_file(algorithm_lists[row].query);
    struct strlist names = {0};
    struct strlist shared = {0};
    strlist_split(&names, installed, "\n");
    for (size_t i = 0; i < names.count; i++) {
        struct error unused;
        if (algorithms_check(algorithm_lists[row].kind, names.items[i], &unused) &&
            pattern_list_matches(their_default, names.items[i]) ==
                pattern_list_matches(our_default, names.items[i]))
            strlist_add(&shared, names.items[i]);
    }
    assert_true(shared.count * 2 > names.count);

    char *theirs = algorithms_in(dump, row);
    char *lists[4] = {only(our_default, &shared, true), only(their_default, &shared, true)};
    bool keeps_order = strcmp(lists[0], lists[1]) == 0;
    lists[2] = only(ours, &shared, keeps_order);
    lists[3] = only(theirs, &shared, keeps_order);
    assert_same(algorithm_lists[row].keyword, lists[2], lists[3]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    free(theirs);
    free(installed);
    free(their_default);
    free(defaults);
    strlist_free(&names);
    strlist_free(&shared);
}

static void compare_trust(const char *dump, const struct ssh_host *host)
{
    static const char *const policies[] = {"true", "accept-new", "false"};
    if (host->host_key_policy != HOST_KEYS_STRICT || !strstr(dump, "stricthostkeychecking ask"))
        compare(dump, "stricthostkeychecking", policies[host->host_key_policy], "");
    compare(dump, "hostkeyalias", host->has_key_alias ? host->known_as : NULL, "");
    compare(dump, "hashknownhosts", host->hash_known_hosts ? "yes" : "no", "");
    compare_list(dump, "userknownhostsfile", &host->user_known_hosts, "none");
    /* An ssh that is installed under another prefix has its default there. */
    if (strstr(dump, "/ssh_known_hosts2\n"))
        assert_list(&host->global_known_hosts,
                    "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2");
    else
        compare_list(dump, "globalknownhostsfile", &host->global_known_hosts, "none");
    const char *const ours[COUNT_OF(algorithm_lists)] = {
        host->ciphers, host->macs, host->kex_algorithms, host->host_key_algorithms,
        host->pubkey_algorithms};
    for (size_t row = 0; row < COUNT_OF(ours); row++)
        compare_algorithms(dump, row, ours[row]);
}

static void compare_host(const char *dump, const struct ssh_host *host)
{
    compare(dump, "hostname", host->hostname, "");
    compare(dump, "user", host->user, "");
    compare_number(dump, "port", host->port, "");
    const char *family = host->address_family == AF_INET ? "inet" : "inet6";
    compare(dump, "addressfamily", host->address_family == AF_UNSPEC ? "any" : family, "");
    compare_number(dump, "connecttimeout", host->connect_timeout ? (long)host->connect_timeout : -1,
                   "none");
    compare_number(dump, "connectionattempts", host->connection_attempts, "");
    compare_number(dump, "serveraliveinterval", host->alive_interval, "0");
    compare_number(dump, "serveralivecountmax", host->alive_count, "3");
    compare(dump, "proxyjump", host->proxy_jump, "");
    if (host->need == NEED_SETTINGS)
        assert_contains(host->needs_ssh, "ProxyCommand after ProxyJump none");
    else
        compare(dump, "proxycommand", host->proxy_command, "");
    compare(dump, "controlpath", host->control_path, "");
    compare(dump, "identityagent", host->agent_path, "");
    compare(dump, "identitiesonly", host->identities_only ? "yes" : "no", "");
    compare_list(dump, "setenv", &host->environment, "");
    compare_list(dump, "certificatefile", &host->certificate_files, "");
    if (strstr(dump, "identityfile ~/.ssh/id_rsa"))
        assert_contains(host->identity_files.items[0], "/.ssh/id_rsa");
    else
        compare_list(dump, "identityfile", &host->identity_files, "");
    compare_trust(dump, host);
}

static void compare_one(uint64_t *seed)
{
    struct ssh_request request = {.host = PICK(seed, hosts)};
    struct strlist given = {0};
    struct buffer command = {0};
    buffer_add_text(&command, "ssh -T -G -F config");
    if (!random_below(seed, 5))
        buffer_format(&command, " -l %s", request.user = "ops");
    if (!random_below(seed, 5))
        buffer_format(&command, " -p %u", request.port = 2400);
    if (!random_below(seed, 8))
        buffer_format(&command, " -o HostName=%s", request.address = "Real-N1");
    const char *jump = random_below(seed, 8) ? NULL : "me@hop:9";
    if (jump)
        buffer_format(&command, " -J %s", jump);
    while (!random_below(seed, 4)) {
        strlist_add(&given, PICK(seed, options));
        buffer_format(&command, " -o '%s'", given.items[given.count - 1]);
    }
    buffer_format(&command, " %s", request.host);
    put_file("command", command.data);
    assert_true(shell("%s >dump", command.data));

    struct error err;
    struct ssh_config *config = ssh_config_load(NULL, "config", &given, NULL, jump, &err);
    struct ssh_host *host = config ? ssh_config_resolve(config, &request, &err) : NULL;
    char *dump = get_file("dump");
    if (host)
        compare_host(dump, host);
    else
        fail_msg("%s", err.text);
    free(dump);
    ssh_host_free(host);
    ssh_config_free(config);
    buffer_free(&command);
    strlist_free(&given);
}

static void generated_configs_resolve_as_in_ssh(void **state)
{
    assert_true(shell("for kind in cipher mac kex key-sig; do ssh -Q $kind >$kind; done;"
                      "ssh -T -G -F /dev/null n1 >defaults"));
    const char *wanted = getenv("CONFIG_ROUNDS");
    setenv("LANG", "C", 1);
    struct usable_lines usable = {0};
    keep_readable(conditions, COUNT_OF(conditions), &usable.conditions);
    keep_readable(settings, COUNT_OF(settings), &usable.settings);
    uint64_t seed = 1;
    for (long rounds = wanted ? strtol(wanted, NULL, 10) : 60; rounds > 0; rounds--) {
        write_config(&seed, &usable, "config", "inner*", *state);
        write_config(&seed, &usable, "inner1", "deep", *state);
        write_config(&seed, &usable, "inner2", NULL, *state);
        write_config(&seed, &usable, "deep", NULL, *state);
        compare_one(&seed);
        compare_one(&seed);
    }
    strlist_free(&usable.conditions);
    strlist_free(&usable.settings);
}

static void every_keyword_that_ssh_prints_is_classified(void **state)
{
    (void)state;
    assert_true(shell("ssh -T -G -F /dev/null n1 | cut -d' ' -f1 | grep -vx host >keywords"));
    char *text = get_file("keywords");
    struct strlist names = {0};
    strlist_split(&names, text, "\n");
    assert_true(names.count > 50);
    for (size_t i = 0; i < names.count; i++) {
        if (!keyword_find(names.items[i]))
            fail_msg("%s is not in the table", names.items[i]);
    }
    strlist_free(&names);
    free(text);
}

static void every_default_identity_of_ssh_is_tried(void **state)
{
    (void)state;
    assert_true(shell("ssh -T -G -F /dev/null n1 | sed -n 's/^identityfile ~//p' >identities"));
    char *text = get_file("identities");
    struct strlist names = {0};
    strlist_split(&names, text, "\n");
    assert_true(names.count > 2);
    strlist_add(&names, "/.ssh/id_mldsa44_ed25519");
    struct ssh_host *host = host_from("", "n1");
    char *ours = strlist_join(&host->identity_files, " ");
    for (size_t i = 0; i < names.count; i++)
        assert_contains(ours, names.items[i]);
    free(ours);
    ssh_host_free(host);
    strlist_free(&names);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_configs_resolve_as_in_ssh),
        cmocka_unit_test(every_default_identity_of_ssh_is_tried),
        cmocka_unit_test(every_keyword_that_ssh_prints_is_classified),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
