#include "common/vault.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/table.h"
#include "common/text.h"
#include "common/vault_prompt.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    REJECTION_MARGIN = 2,
    /* A borrower that hangs would hold up all others, whose waiting puts off its own deadline. */
    TRIAL_PATIENCE_MS = 10000,
    FILE_LIMIT = 4096,
    FILE_ROOM = 256 * 1024 /* enough that reading never moves the buffer and leaves a copy */
};

/* With neither `text` nor `refusal`, it has yet to be typed. */
struct secret {
    char *text;
    char *refusal;
    bool is_wanted;
    size_t lent;
    size_t accepted;
    size_t rejected;
    uint64_t last_loan;
};

struct vault {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct table *secrets; /* by name, in the order to ask */
    uint64_t last_wait;
    bool has_password;
    bool is_relayed;
    bool stopped;
    bool has_asker;
    pthread_t asker;
    int cancel_fd;
};

struct vault *vault_new(void)
{
    struct vault *vault = alloc_zeroed(1, sizeof *vault);
    MUST(pthread_mutex_init(&vault->lock, NULL));
    MUST(pthread_cond_init(&vault->wanted, NULL));
    vault->secrets = table_new();
    return vault;
}

struct vault *vault_new_relayed(bool has_password)
{
    struct vault *vault = vault_new();
    vault->is_relayed = true;
    vault->has_password = has_password;
    return vault;
}

static void free_secret(void *value)
{
    struct secret *secret = value;
    alloc_wipe_text(secret->text);
    free(secret->refusal);
    free(secret);
}

void vault_free(struct vault *vault)
{
    if (!vault)
        return;
    vault_stop_asking(vault);
    table_free(vault->secrets, free_secret);
    MUST(pthread_cond_destroy(&vault->wanted));
    MUST(pthread_mutex_destroy(&vault->lock));
    free(vault);
}

static struct secret *secret_named(struct vault *vault, const char *name)
{
    return table_ensure(vault->secrets, name, strlen(name), sizeof(struct secret));
}

void vault_set_password(struct vault *vault, const char *password)
{
    static const char *const names[] = {VAULT_LOGIN, VAULT_SUDO};
    MUST(pthread_mutex_lock(&vault->lock));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct secret *secret = secret_named(vault, names[i]);
        alloc_wipe_text(secret->text);
        secret->text = alloc_text(password);
    }
    vault->has_password = true;
    MUST(pthread_mutex_unlock(&vault->lock));
}

bool vault_has_password(struct vault *vault)
{
    MUST(pthread_mutex_lock(&vault->lock));
    bool has_password = vault->has_password;
    MUST(pthread_mutex_unlock(&vault->lock));
    return has_password;
}

/* Cuts the one line out of the file, in place. Spaces belong to a password, so they stay. */
static const char *only_line(struct buffer *content, const char *path, struct error *err)
{
    char *line = content->data;
    if (text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, "\r\n");
    size_t length = strcspn(line, "\r\n");
    char *rest = line + length;

    if (strlen(content->data) != content->size)
        error_set(err, "%s holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8", path);
    else if (!length)
        error_set(err, "%s is empty; it should hold the password on one line", path);
    else if (rest[strspn(rest, "\r\n\t ")])
        error_set(err, "%s has several lines; it should hold the password alone", path);
    else if (length > SECRET_LIMIT)
        error_set(err, "the password in %s is longer than the limit of %d bytes", path,
                  SECRET_LIMIT);
    else {
        *rest = '\0';
        return line;
    }
    return NULL;
}

bool vault_read_password(struct vault *vault, const char *path, struct error *err)
{
    struct buffer content = {0};
    (void)buffer_reserve(&content, FILE_ROOM);
    const char *password =
        file_read(path, FILE_LIMIT, &content, err) ? only_line(&content, path, err) : NULL;
    bool found = password != NULL;
    if (found)
        vault_set_password(vault, password);
    buffer_wipe(&content);
    return found;
}

bool vault_ask_password(struct vault *vault, struct error *err)
{
    char *password = vault_prompt("password", -1, err);
    if (!password)
        return false;
    vault_set_password(vault, password);
    alloc_wipe_text(password);
    return true;
}

/* Called with the lock, which it gives up while the user types. */
static void ask_for(struct vault *vault, size_t index)
{
    struct secret *secret = table_value_at(vault->secrets, index);
    char *name = alloc_text(table_key_at(vault->secrets, index));
    struct error err;
    MUST(pthread_mutex_unlock(&vault->lock));
    char *text = vault_prompt(name, vault->cancel_fd, &err);
    MUST(pthread_mutex_lock(&vault->lock));
    secret->text = text;
    secret->is_wanted = false;
    if (!text) {
        bool is_password = strcmp(name, VAULT_LOGIN) == 0 || strcmp(name, VAULT_SUDO) == 0;
        secret->refusal =
            alloc_format("%s; %s", err.text,
                         is_password ? "give it with --password-file" : "add the key to ssh-agent");
    }
    free(name);
}

static size_t first_wanted(const struct vault *vault)
{
    size_t index = 0;
    while (index < table_count(vault->secrets) &&
           !((const struct secret *)table_value_at(vault->secrets, index))->is_wanted)
        index++;
    return index;
}

char *vault_take_wanted(struct vault *vault)
{
    char *name = NULL;
    MUST(pthread_mutex_lock(&vault->lock));
    size_t index = first_wanted(vault);
    if (index < table_count(vault->secrets)) {
        name = alloc_text(table_key_at(vault->secrets, index));
        secret_named(vault, name)->is_wanted = false;
    }
    MUST(pthread_mutex_unlock(&vault->lock));
    return name;
}

void vault_give(struct vault *vault, const char *name, const char *secret, const char *refusal)
{
    MUST(pthread_mutex_lock(&vault->lock));
    struct secret *entry = secret_named(vault, name);
    if (!entry->text)
        entry->text = alloc_text(secret);
    alloc_replace(&entry->refusal, alloc_text(refusal));
    MUST(pthread_mutex_unlock(&vault->lock));
}

static void *run_asker(void *argument)
{
    struct vault *vault = argument;
    MUST(pthread_mutex_lock(&vault->lock));
    while (!vault->stopped) {
        size_t next = first_wanted(vault);
        if (next < table_count(vault->secrets))
            ask_for(vault, next);
        else
            MUST(pthread_cond_wait(&vault->wanted, &vault->lock));
    }
    MUST(pthread_mutex_unlock(&vault->lock));
    return NULL;
}

static bool start_asker(struct vault *vault, const char *name, struct error *err)
{
    vault->cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (vault->cancel_fd < 0)
        return error_system(err, errno, "cannot ask for the %s", name);
    int refusal = pthread_create(&vault->asker, NULL, run_asker, vault);
    if (refusal) {
        close(vault->cancel_fd);
        return error_system(err, refusal, "cannot ask for the %s", name);
    }
    vault->has_asker = true;
    return true;
}

static enum vault_answer have_typed(struct vault *vault, struct secret *secret, const char *name,
                                    struct error *err)
{
    if (secret->refusal) {
        error_set(err, "%s", secret->refusal);
    } else if (vault->stopped) {
        error_set(err, "no %s was typed", name);
    } else if (vault->is_relayed || vault->has_asker || start_asker(vault, name, err)) {
        secret->is_wanted = true;
        MUST(pthread_cond_signal(&vault->wanted));
        return VAULT_WAIT;
    }
    return VAULT_REFUSED;
}

static enum vault_answer lend(struct secret *secret, const char *name, struct error *err)
{
    if (secret->rejected >= secret->accepted + REJECTION_MARGIN) {
        error_set(err, "the %s was rejected on other nodes, so it was not tried", name);
        return VAULT_REFUSED;
    }
    uint64_t now = clock_steady_ms();
    if (secret->lent > secret->accepted && now - secret->last_loan < TRIAL_PATIENCE_MS)
        return VAULT_WAIT;
    secret->lent++;
    secret->last_loan = now;
    return VAULT_LENT;
}

enum vault_answer vault_borrow(struct vault *vault, const char *name, const char **secret,
                               struct error *err)
{
    MUST(pthread_mutex_lock(&vault->lock));
    struct secret *entry = secret_named(vault, name);
    enum vault_answer answer =
        entry->text ? lend(entry, name, err) : have_typed(vault, entry, name, err);
    if (answer == VAULT_LENT)
        *secret = entry->text;
    if (answer == VAULT_WAIT)
        vault->last_wait = clock_steady_ms();
    MUST(pthread_mutex_unlock(&vault->lock));
    return answer;
}

void vault_return(struct vault *vault, const char *name, enum vault_verdict verdict)
{
    MUST(pthread_mutex_lock(&vault->lock));
    struct secret *secret = secret_named(vault, name);
    secret->lent--;
    secret->accepted += verdict == VAULT_ACCEPTED;
    secret->rejected += verdict == VAULT_REJECTED;
    MUST(pthread_mutex_unlock(&vault->lock));
}

uint64_t vault_last_wait(struct vault *vault)
{
    MUST(pthread_mutex_lock(&vault->lock));
    uint64_t last_wait = vault->last_wait;
    MUST(pthread_mutex_unlock(&vault->lock));
    return last_wait;
}

void vault_stop_asking(struct vault *vault)
{
    MUST(pthread_mutex_lock(&vault->lock));
    bool must_join = vault->has_asker && !vault->stopped;
    vault->stopped = true;
    MUST(pthread_cond_signal(&vault->wanted));
    MUST(pthread_mutex_unlock(&vault->lock));
    if (must_join) {
        MUST(eventfd_write(vault->cancel_fd, 1));
        MUST(pthread_join(vault->asker, NULL));
        close(vault->cancel_fd);
    }
}

void vault_ask_again(struct vault *vault)
{
    MUST(pthread_mutex_lock(&vault->lock));
    for (size_t i = 0; i < table_count(vault->secrets); i++) {
        struct secret *secret = table_value_at(vault->secrets, i);
        alloc_replace(&secret->refusal, NULL);
        secret->is_wanted = false;
    }
    vault->stopped = vault->has_asker = false;
    MUST(pthread_mutex_unlock(&vault->lock));
}
