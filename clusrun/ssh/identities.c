#include "clusrun/ssh/identities.h"

#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Who makes the signatures: `key`, else `agent`, else `unlocker` with the file at `locked_path`. */
struct signer {
    const struct private_key *key;
    struct agent *agent;
    struct unlocker *unlocker;
    const char *locked_path;
    struct wire blob; /* by which an agent knows the key */
};

struct identity {
    char *label;
    struct wire blob;
    struct signer signer;
};

struct identities {
    struct identity *items;
    size_t count;
    size_t capacity;
    const struct agent *agent;
    char *problems;
    bool need_ssh;
};

struct identity_chooser {
    const struct ssh_host *host;
    const struct key_sources *sources;
    struct identities *chosen;
    struct strlist problems;
};

static struct wire blob_of(const struct key_file *file)
{
    return wire_of(buffer_text(&file->blob), file->blob.size);
}

static bool same_bytes(struct wire a, struct wire b)
{
    return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Whether `blob` is a plain key, and the one that `key` is or certifies. */
static bool is_plain_form(struct wire blob, const struct public_key *key)
{
    struct public_key other;
    return public_key_parse(blob, &other) && !other.is_certificate && other.family == key->family &&
           same_bytes(other.fields, key->fields);
}

static void note(struct identity_chooser *chooser, const char *label, const char *problem)
{
    char *text = label ? alloc_format("%s: %s", label, problem) : alloc_text(problem);
    strlist_add_once(&chooser->problems, text);
    free(text);
}

static const struct key_file *file_with(const struct identity_chooser *chooser,
                                        const struct public_key *key)
{
    const struct key_file *best = NULL;
    for (size_t i = 0; i < chooser->sources->key_count; i++) {
        const struct key_file *file = chooser->sources->keys[i].file;
        if (is_plain_form(blob_of(file), key) &&
            (!best || file->key || (!best->key && (file->is_locked || file->is_foreign))))
            best = file;
    }
    return best;
}

/* The quickest way: a plain file beats the agent, which beats asking for a passphrase. */
static bool find_signer(const struct identity_chooser *chooser, struct wire blob,
                        const struct public_key *key, struct signer *signer)
{
    const struct key_file *file = file_with(chooser, key);
    *signer = (struct signer){.key = file ? file->key : NULL};
    const struct listed_agent *agent = chooser->sources->agent;
    bool may_use_plain = file || !chooser->host->identities_only;
    for (size_t i = 0; !signer->key && !signer->agent && agent && i < agent->keys.count; i++) {
        signer->blob = agent->keys.items[i].blob;
        if (same_bytes(signer->blob, blob) || (may_use_plain && is_plain_form(signer->blob, key)))
            signer->agent = agent->client;
    }
    if (signer->key || signer->agent)
        return true;
    if (!file || (!file->is_locked && !file->is_foreign))
        return false;
    signer->unlocker = chooser->sources->unlocker;
    signer->locked_path = file->path;
    signer->blob = blob_of(file);
    return true;
}

static bool is_allowed(const char *list, const struct public_key *key)
{
    while (*list) {
        size_t size = strcspn(list, ",");
        bool is_certificate = false;
        if (key_family_of_algorithm(list, size, &is_certificate) == key->family &&
            is_certificate == key->is_certificate)
            return true;
        list += size + (list[size] == ',');
    }
    return false;
}

/* Why the key is not offered, or NULL. */
static const char *objection(struct identity_chooser *chooser, const struct public_key *key,
                             const struct signer *signer)
{
    if (key->is_certificate && !key->is_for_user)
        return "a host's certificate, not a user's";
    if (!is_allowed(chooser->host->pubkey_algorithms, key))
        return "its type is not in PubkeyAcceptedAlgorithms";
    if (key->family == KEY_RSA && key->rsa_bits < chooser->host->required_rsa_bits)
        return "shorter than RequiredRSASize";
    if (key->family > KEY_RSA) {
        chooser->chosen->need_ssh = true;
        return "only ssh can use this type of key";
    }
    if (signer->locked_path && !signer->unlocker)
        return "has a passphrase, and BatchMode forbids asking; ssh-add can load it";
    return NULL;
}

/* Returns false when nothing here can sign for the key. */
static bool offer(struct identity_chooser *chooser, struct wire blob, const char *label)
{
    struct identities *chosen = chooser->chosen;
    for (size_t i = 0; i < chosen->count; i++) {
        if (same_bytes(chosen->items[i].blob, blob))
            return true;
    }
    struct public_key key;
    struct signer signer;
    if (!public_key_parse(blob, &key) || !find_signer(chooser, blob, &key, &signer))
        return false;
    const char *problem = objection(chooser, &key, &signer);
    if (problem) {
        note(chooser, label, problem);
        return true;
    }
    APPEND(chosen->items, chosen->count, chosen->capacity,
           (struct identity){alloc_text(label), blob, signer});
    return true;
}

static void offer_file(struct identity_chooser *chooser, const struct key_file *file)
{
    if (!file || offer(chooser, blob_of(file), file->path))
        return;
    if (file->problem) {
        note(chooser, NULL, file->problem);
    } else if (file->is_foreign || file->is_locked) {
        chooser->chosen->need_ssh = true;
        note(chooser, file->path,
             file->is_foreign ? "only ssh can use this type of key"
                              : "has a passphrase and no .pub file, so only ssh can use it");
    } else if (file->blob.size) {
        note(chooser, file->path, "its private key is in no IdentityFile and not in the agent");
    }
}

static const struct key_file *file_named(const struct key_sources *sources, struct wire blob)
{
    for (size_t i = 0; i < sources->key_count; i++) {
        const struct key_source *source = &sources->keys[i];
        if (same_bytes(blob_of(source->file), blob))
            return source->file;
        if (source->certificate && same_bytes(blob_of(source->certificate), blob))
            return source->certificate;
    }
    return NULL;
}

static void offer_agent_keys(struct identity_chooser *chooser, const struct listed_agent *agent)
{
    if (agent->problem)
        note(chooser, NULL, agent->problem);
    for (size_t i = 0; i < agent->keys.count; i++)
        offer_file(chooser, file_named(chooser->sources, agent->keys.items[i].blob));
    for (size_t i = 0; !chooser->host->identities_only && i < agent->keys.count; i++) {
        const struct agent_key *key = &agent->keys.items[i];
        if (file_named(chooser->sources, key->blob))
            continue;
        char *label = alloc_format("agent key %.*s", (int)key->comment.size,
                                   key->comment.size ? (const char *)key->comment.data : "");
        if (!offer(chooser, key->blob, label))
            chooser->chosen->need_ssh = true; /* a type unknown here */
        free(label);
    }
}

/* ssh's order: CertificateFile, agent keys that are named, other agent keys, the other files. */
struct identities *identities_choose(const struct ssh_host *host, const struct key_sources *sources)
{
    struct identity_chooser chooser = {host, sources,
                                       .chosen = alloc_zeroed(1, sizeof *chooser.chosen)};
    for (size_t i = 0; i < sources->certificate_count; i++)
        offer_file(&chooser, sources->certificates[i].file);
    if (sources->agent) {
        chooser.chosen->agent = sources->agent->client;
        offer_agent_keys(&chooser, sources->agent);
    }
    for (size_t i = 0; i < sources->key_count; i++) {
        offer_file(&chooser, sources->keys[i].file);
        offer_file(&chooser, sources->keys[i].certificate);
    }
    if (chooser.problems.count)
        chooser.chosen->problems = strlist_join(&chooser.problems, "; ");
    strlist_free(&chooser.problems);
    return chooser.chosen;
}

void identities_free(void *value)
{
    struct identities *identities = value;
    for (size_t i = 0; i < identities->count; i++)
        free(identities->items[i].label);
    free(identities->items);
    free(identities->problems);
    free(identities);
}

size_t identities_count(const struct identities *identities)
{
    return identities->count;
}

struct identity *identities_at(const struct identities *identities, size_t index)
{
    return &identities->items[index];
}

const char *identities_problems(const struct identities *identities)
{
    return identities->problems;
}

bool identities_need_ssh(const struct identities *identities)
{
    /* A key added with `ssh-add -h` signs only for a client that names the session, as ssh does. */
    return identities->need_ssh || (identities->agent && agent_has_refused(identities->agent));
}

const char *identity_label(const struct identity *identity)
{
    return identity->label;
}

struct wire identity_blob(const struct identity *identity)
{
    return identity->blob;
}

bool identity_may_block(const struct identity *identity)
{
    return !identity->signer.key;
}

bool identity_sign(struct identity *identity, const char *algorithm, struct wire data,
                   struct buffer *signature, struct error *err)
{
    const struct signer *signer = &identity->signer;
    if (signer->key)
        return private_key_sign(signer->key, algorithm, data, signature, err);
    struct agent *agent =
        signer->agent ? signer->agent : unlocker_open(signer->unlocker, signer->locked_path, err);
    return agent && agent_sign(agent, signer->blob, algorithm, data, signature, err);
}
