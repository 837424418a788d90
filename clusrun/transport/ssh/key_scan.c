#include "clusrun/transport/ssh/key_scan.h"

#include "clusrun/transport/native/library.h"
#include "clusrun/transport/ssh/connect.h"
#include "clusrun/transport/ssh/key_fetch.h"
#include "clusrun/transport/ssh/shared.h"
#include "common/alloc.h"
#include "common/errand.h"
#include "common/table.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct key_scan {
    const struct ssh_shared *shared;
    uv_loop_t *loop;
    struct ssh_request request;
    struct ssh_host *host; /* NULL when its settings are unusable */
    void (*done)(void *owner);
    void *owner;

    struct connection *connection;
    int alarm_fd; /* ssh is killed when this fires; open only while the errand runs */
    atomic_bool is_cancelled;

    struct buffer key;
    enum key_standing standing;
    char *fingerprint;
    char *detail;
};

static struct known_hosts *known_hosts_of(const struct key_scan *scan)
{
    return scan->shared->login.known_hosts;
}

static struct wire key_of(const struct key_scan *scan)
{
    return wire_of(scan->key.data, scan->key.size);
}

static void conclude(struct key_scan *scan, enum key_standing standing, const char *detail)
{
    bool needs_detail =
        standing == STANDING_FAILED || standing == STANDING_CHANGED || standing == STANDING_REFUSED;
    scan->standing = standing;
    alloc_replace(&scan->detail, needs_detail ? alloc_text(detail) : NULL);
}

static enum host_key_verdict check_key(struct key_scan *scan)
{
    static const enum key_standing standings[] = {
        [HOST_KEY_KNOWN] = STANDING_KNOWN,        [HOST_KEY_UNKNOWN] = STANDING_NEW,
        [HOST_KEY_OTHER_TYPE] = STANDING_CHANGED, [HOST_KEY_AUTHORITY] = STANDING_CERTIFIED,
        [HOST_KEY_CHANGED] = STANDING_CHANGED,    [HOST_KEY_REVOKED] = STANDING_REFUSED,
    };
    struct error why;
    enum host_key_verdict verdict =
        known_hosts_check(known_hosts_of(scan), scan->host, key_of(scan), &why);
    conclude(scan, standings[verdict], why.text);
    alloc_replace(&scan->fingerprint, host_key_fingerprint(key_of(scan)));
    return verdict;
}

static void set_alarm(const struct key_scan *scan, uint64_t milliseconds)
{
    /* The nanosecond keeps a time of 0 from switching it off. */
    struct itimerspec when = {
        .it_value = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000 + 1}};
    MUST(timerfd_settime(scan->alarm_fd, 0, &when, NULL));
}

/* Returns false when the scan has been cancelled. */
static bool prepare_ssh(struct key_scan *scan, struct login *login)
{
    *login = scan->shared->login;
    login->request = &scan->request;
    login->host = scan->host;
    set_alarm(scan, shared_connect_timeout(scan->shared, scan->host));
    return !scan->is_cancelled;
}

static void fetch_through_ssh(struct key_scan *scan)
{
    struct ssh_host *host = scan->host;
    struct login login;
    if (!prepare_ssh(scan, &login))
        return;
    char *types = known_hosts_types(login.known_hosts, host, true);
    login.host_key_types = types;
    char *name = NULL;
    struct error err;
    buffer_truncate(&scan->key, 0);
    bool ok = key_fetch(&login, scan->alarm_fd, &scan->key, &name, &err);
    /* Under CanonicalizeHostname or Match exec, only ssh knows which name it will look for. */
    if (name && host->need == NEED_SETTINGS)
        alloc_replace(&host->known_as, alloc_text(name));
    if (name)
        check_key(scan);
    else
        conclude(scan, ok ? STANDING_KNOWN : STANDING_FAILED, err.text);
    free(name);
    free(types);
}

/* That an authority covers the name does not show that the node has a valid certificate. */
static void check_certificate(struct key_scan *scan)
{
    struct login login;
    struct error err;
    bool is_trusted = false;
    if (!prepare_ssh(scan, &login))
        return;
    if (!key_verify(&login, scan->alarm_fd, &is_trusted, &err)) {
        conclude(scan, STANDING_FAILED, err.text);
    } else if (!is_trusted) {
        scan->host->lacks_certificate = true;
        check_key(scan);
    }
}

static void examine(void *self)
{
    struct key_scan *scan = self;
    struct error err;
    if (!shared_load_host_keys(scan->shared, &scan->request, scan->host, &err)) {
        conclude(scan, STANDING_FAILED, err.text);
        return;
    }
    enum host_key_verdict verdict = scan->key.size ? check_key(scan) : HOST_KEY_UNKNOWN;
    if (verdict == HOST_KEY_KNOWN)
        return;
    known_hosts_settle_name(known_hosts_of(scan), scan->host);
    /*
     * A node may seem to lack the type of key that it is known by, because libssh2 cannot ask for
     * it.
     */
    if (!scan->key.size || verdict == HOST_KEY_OTHER_TYPE)
        fetch_through_ssh(scan);
    if (scan->standing == STANDING_CERTIFIED)
        check_certificate(scan);
}

static void on_examined(void *self, void *data)
{
    (void)data;
    struct key_scan *scan = self;
    if (scan->alarm_fd >= 0)
        close(scan->alarm_fd);
    scan->alarm_fd = -1;
    scan->done(scan->owner);
}

static void do_nothing(void *data)
{
    (void)data;
}

/* Closes the connection, and examines the key on another thread if asked to. `done` follows. */
static void finish_off_loop(struct key_scan *scan, bool examines)
{
    static const struct errand_type examination = {examine, on_examined, do_nothing};
    static const struct errand_type ending = {do_nothing, on_examined, do_nothing};
    connection_close(scan->connection);
    scan->connection = NULL;
    scan->alarm_fd = examines ? timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC) : -1;
    if (examines && scan->alarm_fd < 0) {
        struct error err;
        error_system(&err, errno, "cannot make a timer");
        conclude(scan, STANDING_FAILED, err.text);
    }
    errand_start(scan->loop, scan->alarm_fd >= 0 ? &examination : &ending, scan, scan);
}

static void on_opened(void *self)
{
    struct key_scan *scan = self;
    struct wire key = connect_host_key(scan->connection);
    buffer_add(&scan->key, key.data, key.size);
    finish_off_loop(scan, true);
}

static void on_failed(void *self, const struct link_failure *failure)
{
    conclude(self, STANDING_FAILED, failure->cause);
    finish_off_loop(self, failure->remedy == REMEDY_OPENSSH);
}

struct key_scan *key_scan_start(struct dialer *dialer, const struct node *node,
                                void (*done)(void *owner), void *owner)
{
    static const struct link_events events = {on_opened, on_failed};
    struct key_scan *scan = alloc_zeroed(1, sizeof *scan);
    scan->shared = dialer->transport->state;
    scan->loop = dialer->loop;
    scan->request = shared_request(scan->shared, node);
    scan->done = done;
    scan->owner = owner;
    scan->alarm_fd = -1;
    struct error err;
    scan->host = shared_resolve(scan->shared, &scan->request, &err);
    conclude(scan, STANDING_FAILED, scan->host ? "cancelled" : err.text);
    if (scan->host && scan->host->need <= NEED_SESSION && !scan->host->known_hosts_command.count &&
        native_is_usable())
        scan->connection = connect_for_host_key(dialer, node, &events, scan);
    else
        finish_off_loop(scan, scan->host != NULL);
    return scan;
}

void key_scan_cancel(struct key_scan *scan)
{
    scan->is_cancelled = true;
    if (scan->connection)
        finish_off_loop(scan, false);
    else if (scan->alarm_fd >= 0)
        set_alarm(scan, 0);
}

void key_scan_free(struct key_scan *scan)
{
    if (!scan)
        return;
    ssh_host_free(scan->host);
    buffer_free(&scan->key);
    free(scan->fingerprint);
    free(scan->detail);
    free(scan);
}

static const char *file_of(const struct key_scan *scan)
{
    const struct strlist *files = scan->host ? &scan->host->user_known_hosts : NULL;
    return files && files->count && strcmp(files->items[0], "/dev/null") != 0 ? files->items[0]
                                                                              : NULL;
}

struct key_report key_scan_report(const struct key_scan *scan)
{
    return (struct key_report){scan->standing, scan->fingerprint, scan->detail, file_of(scan)};
}

/* The nodes whose key goes under one name in one file. */
struct name_group {
    const char *fingerprint;
    bool differ;
};

static struct name_group *name_group_of(struct table *names, const struct key_scan *scan)
{
    if (!scan->fingerprint || !file_of(scan))
        return NULL;
    char *place = alloc_format("%s %s", scan->host->known_as, file_of(scan));
    struct name_group *group = table_ensure(names, place, strlen(place), sizeof *group);
    free(place);
    return group;
}

void key_scans_compare(struct key_scan *const *scans, size_t count)
{
    struct table *names = table_new();
    for (size_t i = 0; i < count; i++) {
        struct name_group *group = name_group_of(names, scans[i]);
        if (!group)
            continue;
        if (!group->fingerprint)
            group->fingerprint = scans[i]->fingerprint;
        group->differ |= strcmp(group->fingerprint, scans[i]->fingerprint) != 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct name_group *group = name_group_of(names, scans[i]);
        if (!group || !group->differ ||
            (scans[i]->standing != STANDING_NEW && scans[i]->standing != STANDING_CHANGED))
            continue;
        struct error why;
        error_set(&why, "another node is also known as %s and has another key; see HostKeyAlias",
                  scans[i]->host->known_as);
        conclude(scans[i], STANDING_REFUSED, why.text);
    }
    table_free(names, free);
}

/* Each file is rewritten once, however many of its nodes have changed. */
static bool forget_changed(struct key_scan *const *scans, size_t count, struct error *err)
{
    struct table *files = table_new();
    for (size_t i = 0; i < count; i++) {
        if (scans[i]->standing != STANDING_CHANGED || !file_of(scans[i]))
            continue;
        const struct strlist *paths = &scans[i]->host->user_known_hosts;
        for (size_t k = 0; k < paths->count; k++)
            strlist_add(
                table_ensure(files, paths->items[k], strlen(paths->items[k]), sizeof *paths),
                scans[i]->host->known_as);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(files); i++)
        ok = known_hosts_forget(known_hosts_of(scans[0]), table_key_at(files, i),
                                table_value_at(files, i), err);
    table_free(files, strlist_free_value);
    return ok;
}

bool key_scans_enrol(struct key_scan *const *scans, size_t count, bool replace, struct error *err)
{
    if (replace && !forget_changed(scans, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct key_scan *scan = scans[i];
        /* It stays changed if the old key is in the system's known_hosts, which we do not edit. */
        if (replace && scan->standing == STANDING_CHANGED)
            check_key(scan);
        if (scan->standing != STANDING_NEW || !file_of(scan))
            continue;
        if (!known_hosts_add(known_hosts_of(scan), scan->host, key_of(scan), err))
            return false;
        conclude(scan, STANDING_KNOWN, NULL);
    }
    return true;
}
