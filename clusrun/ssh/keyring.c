#include "clusrun/ssh/keyring.h"

#include "clusrun/ssh/identities.h"
#include "common/alloc.h"
#include "common/table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct keyring {
    int stop_fd; /* -1 when descriptors ran out; waits then run to their limits */
    struct unlocker *unlocker;
    pthread_mutex_t lock;
    struct table *files;   /* of struct key_file, by path */
    struct table *agents;  /* of struct listed_agent, by path */
    struct table *choices; /* of struct identities, by the settings that decide them */
};

struct keyring *keyring_new(struct askpass *askpass)
{
    struct keyring *keyring = alloc_zeroed(1, sizeof *keyring);
    keyring->stop_fd = eventfd(0, EFD_CLOEXEC);
    keyring->unlocker = askpass ? unlocker_new(askpass, keyring->stop_fd) : NULL;
    keyring->files = table_new();
    keyring->agents = table_new();
    keyring->choices = table_new();
    MUST(pthread_mutex_init(&keyring->lock, NULL));
    return keyring;
}

void keyring_stop(struct keyring *keyring)
{
    (void)eventfd_write(keyring->stop_fd, 1);
}

static void free_agent(void *value)
{
    struct listed_agent *agent = value;
    agent_keys_free(&agent->keys);
    agent_free(agent->client);
    free(agent->problem);
    free(agent);
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    table_free(keyring->choices, identities_free);
    table_free(keyring->agents, free_agent);
    table_free(keyring->files, key_file_free);
    unlocker_free(keyring->unlocker);
    if (keyring->stop_fd >= 0)
        close(keyring->stop_fd);
    MUST(pthread_mutex_destroy(&keyring->lock));
    free(keyring);
}

static const struct key_file *file_at(struct keyring *keyring, const char *path)
{
    void **slot = table_slot(keyring->files, path, strlen(path));
    if (!*slot)
        *slot = key_file_read(path);
    return *slot;
}

static const struct listed_agent *agent_at(struct keyring *keyring, const char *path)
{
    void **slot = table_slot(keyring->agents, path, strlen(path));
    if (!*slot) {
        struct listed_agent *agent = alloc_zeroed(1, sizeof *agent);
        struct error err;
        agent->client = agent_new(path, keyring->stop_fd);
        if (!agent_list(agent->client, AGENT_LIST_MS, &agent->keys, &err))
            agent->problem = alloc_text(err.text);
        *slot = agent;
    }
    return *slot;
}

static struct key_source *read_sources(struct keyring *keyring, const struct strlist *paths,
                                       bool with_certificates)
{
    struct key_source *sources = alloc_zeroed(paths->count + 1, sizeof *sources);
    for (size_t i = 0; i < paths->count; i++) {
        sources[i].file = file_at(keyring, paths->items[i]);
        char *beside = alloc_format("%s-cert.pub", paths->items[i]);
        sources[i].certificate = with_certificates ? file_at(keyring, beside) : NULL;
        free(beside);
    }
    return sources;
}

static struct identities *choose(struct keyring *keyring, const struct ssh_host *host)
{
    struct key_source *keys =
        read_sources(keyring, &host->identity_files, !host->certificate_files.count);
    struct key_source *certificates = read_sources(keyring, &host->certificate_files, false);
    struct key_sources sources = {
        .keys = keys,
        .key_count = host->identity_files.count,
        .certificates = certificates,
        .certificate_count = host->certificate_files.count,
        .agent = host->agent_path ? agent_at(keyring, host->agent_path) : NULL,
        .unlocker = host->batch_mode ? NULL : keyring->unlocker,
    };
    struct identities *identities = identities_choose(host, &sources);
    free(keys);
    free(certificates);
    return identities;
}

const struct identities *keyring_identities(struct keyring *keyring, const struct ssh_host *host)
{
    struct buffer settings = {0};
    wire_add_texts(&settings, &host->identity_files);
    wire_add_texts(&settings, &host->certificate_files);
    wire_add_text(&settings, host->agent_path ? host->agent_path : "");
    wire_add_text(&settings, host->pubkey_algorithms);
    wire_add_u32(&settings, host->required_rsa_bits);
    wire_add_u32(&settings, host->identities_only);
    wire_add_u32(&settings, host->batch_mode);

    MUST(pthread_mutex_lock(&keyring->lock));
    void **slot = table_slot(keyring->choices, settings.data, settings.size);
    if (!*slot)
        *slot = choose(keyring, host);
    const struct identities *identities = *slot;
    MUST(pthread_mutex_unlock(&keyring->lock));
    buffer_free(&settings);
    return identities;
}

void keyring_add_agent_keys(struct keyring *keyring, const struct ssh_host *host,
                            struct buffer *out)
{
    if (!host->agent_path)
        return;
    MUST(pthread_mutex_lock(&keyring->lock));
    const struct buffer *reply = &agent_at(keyring, host->agent_path)->keys.reply;
    wire_add_string(out, reply->data, reply->size);
    MUST(pthread_mutex_unlock(&keyring->lock));
}
