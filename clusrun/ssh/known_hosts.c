#include "clusrun/ssh/known_hosts.h"

#include "clusrun/ssh/known_file.h"
#include "clusrun/ssh/known_writer.h"
#include "clusrun/ssh/program.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct known_hosts {
    pthread_mutex_t disk; /* held over reading and writing, which the loops never wait for */
    pthread_rwlock_t memory;
    struct table *files;        /* by path; changed under both locks */
    atomic_bool other_name_won; /* the last host with two names was known by the second */
};

/* One host's files and names, with the read lock held. */
struct search {
    struct known_hosts *known;
    struct known_file **files;
    size_t count;
    char *name;
    char *other_name; /* or NULL */
    char *bare_name;  /* without the port, which ssh tries when `name` is nowhere; or NULL */
    bool skips_authorities;
};

/* What the files have under one name. */
struct findings {
    const struct known_line *by_family[KEY_FAMILIES];
    const struct known_line *any;
};

struct known_hosts *known_hosts_new(void)
{
    struct known_hosts *known = alloc_zeroed(1, sizeof *known);
    MUST(pthread_mutex_init(&known->disk, NULL));
    MUST(pthread_rwlock_init(&known->memory, NULL));
    known->files = table_new();
    return known;
}

static void free_file(void *file)
{
    known_file_free(file);
}

void known_hosts_free(struct known_hosts *known)
{
    if (!known)
        return;
    table_free(known->files, free_file);
    MUST(pthread_rwlock_destroy(&known->memory));
    MUST(pthread_mutex_destroy(&known->disk));
    free(known);
}

static size_t path_count(const struct ssh_host *host)
{
    return host->user_known_hosts.count + host->global_known_hosts.count;
}

static const char *path_at(const struct ssh_host *host, size_t index)
{
    size_t own = host->user_known_hosts.count;
    return index < own ? host->user_known_hosts.items[index]
                       : host->global_known_hosts.items[index - own];
}

static struct known_file *file_at(const struct known_hosts *known, const char *path)
{
    return table_get(known->files, path, strlen(path));
}

static bool is_loaded(struct known_hosts *known, const char *path)
{
    MUST(pthread_rwlock_rdlock(&known->memory));
    bool found = file_at(known, path);
    MUST(pthread_rwlock_unlock(&known->memory));
    return found;
}

/* Replaces what is kept under `path`, unless `file` is NULL. The caller holds `disk`. */
static bool store(struct known_hosts *known, const char *path, struct known_file *file)
{
    if (!file)
        return false;
    MUST(pthread_rwlock_wrlock(&known->memory));
    void **slot = table_slot(known->files, path, strlen(path));
    known_file_free(*slot);
    *slot = file;
    MUST(pthread_rwlock_unlock(&known->memory));
    return true;
}

static bool load_file(struct known_hosts *known, const char *path, struct error *err)
{
    if (is_loaded(known, path))
        return true;
    MUST(pthread_mutex_lock(&known->disk));
    bool ok = file_at(known, path) || store(known, path, known_file_read(path, err));
    MUST(pthread_mutex_unlock(&known->disk));
    return ok;
}

bool known_hosts_load(struct known_hosts *known, const struct ssh_host *host, struct error *err)
{
    for (size_t i = 0; i < path_count(host); i++) {
        if (!load_file(known, path_at(host, i), err))
            return false;
    }
    return true;
}

static struct search search_begin(struct known_hosts *known, const struct ssh_host *host)
{
    struct search search = {.known = known,
                            .name = text_lower(alloc_text(host->known_as)),
                            .skips_authorities = host->lacks_certificate};
    const char *bracket = strrchr(search.name, ']');
    if (*search.name == '[' && bracket && !host->has_key_alias)
        search.bare_name = alloc_bytes(search.name + 1, (size_t)(bracket - search.name - 1));
    if (host->also_known_as)
        search.other_name = text_lower(alloc_text(host->also_known_as));
    search.files = (struct known_file **)alloc_zeroed(path_count(host) + 1, sizeof(void *));
    MUST(pthread_rwlock_rdlock(&known->memory));
    for (size_t i = 0; i < path_count(host); i++) {
        search.files[search.count] = file_at(known, path_at(host, i));
        search.count += search.files[search.count] != NULL;
    }
    return search;
}

static void search_end(struct search *search)
{
    MUST(pthread_rwlock_unlock(&search->known->memory));
    free((void *)search->files);
    free(search->name);
    free(search->other_name);
    free(search->bare_name);
}

static const struct known_line *find_key(const struct search *search, const char *name,
                                         enum line_marker marker, struct wire key)
{
    const struct known_line *line = NULL;
    for (size_t i = 0; name && !line && i < search->count; i++)
        line = known_file_find_key(search->files[i], name, marker, key);
    return line;
}

static void note_line(const struct known_line *line, void *context)
{
    struct findings *findings = context;
    findings->by_family[line->family] = findings->any = line;
}

static struct findings find_name(const struct search *search, const char *name,
                                 enum line_marker marker, enum search_depth depth)
{
    struct findings findings = {0};
    for (size_t i = 0; name && i < search->count; i++)
        known_file_visit(search->files[i], name, marker, depth, note_line, &findings);
    return findings;
}

/* Hosts run their commands side by side, so no lock is held meanwhile. */
static bool load_command(struct known_hosts *known, const struct ssh_host *host, const char *label)
{
    if (is_loaded(known, label))
        return true;

    struct buffer lines = {0};
    struct error unused;
    struct known_file *file =
        program_ask(host->surroundings, (const char *const *)host->known_hosts_command.items,
                    &lines)
            ? known_file_parse(label, buffer_text(&lines), lines.size, &unused)
            : NULL;
    buffer_free(&lines);
    if (!file)
        return false;
    MUST(pthread_mutex_lock(&known->disk));
    store(known, label, file);
    MUST(pthread_mutex_unlock(&known->disk));
    return true;
}

bool known_hosts_run_command(struct known_hosts *known, struct ssh_host *host, struct error *err)
{
    if (!host->known_hosts_command.count)
        return true;
    char *words = strlist_join(&host->known_hosts_command, " ");
    char *label = alloc_format("KnownHostsCommand %s", words);
    bool ok = load_command(known, host, label) || error_set(err, "%s failed", label);
    if (ok) {
        strlist_add(&host->global_known_hosts, label);
        struct search search = search_begin(known, host);
        ok = find_name(&search, search.name, LINE_PLAIN, SEARCH_QUICK).any ||
             error_set(err, "%s gave no key", label);
        search_end(&search);
    }
    free(label);
    free(words);
    return ok;
}

void known_hosts_add_digests(struct known_hosts *known, const struct ssh_host *host,
                             struct buffer *out)
{
    struct search search = search_begin(known, host);
    for (size_t i = 0; i < search.count; i++)
        buffer_add_text(out, known_file_digest(search.files[i]));
    search_end(&search);
}

/* A host that hides among hashed names most likely has the types of key that most of them have. */
static void guess_families(const struct search *search, bool wanted[KEY_FAMILIES])
{
    size_t counts[KEY_FAMILIES] = {0};
    size_t most = 0;
    for (enum key_family family = 0; family < KEY_FAMILIES; family++) {
        for (size_t i = 0; i < search->count; i++)
            counts[family] += known_file_hashed_count(search->files[i], family);
        most = counts[family] > most ? counts[family] : most;
    }
    for (enum key_family family = 0; family < KEY_FAMILIES; family++)
        wanted[family] = counts[family] * 2 > most;
}

static void add_algorithms(struct buffer *out, const char *list, const bool families[KEY_FAMILIES],
                           bool wanted)
{
    while (*list) {
        size_t size = strcspn(list, ",");
        bool is_certificate = false;
        enum key_family family = key_family_of_algorithm(list, size, &is_certificate);
        if ((family < KEY_FAMILIES && families[family]) == wanted) {
            buffer_add_text(out, out->size ? "," : "");
            buffer_add(out, list, size);
        }
        list += size + (list[size] == ',');
    }
}

struct known_by known_hosts_known_by(struct known_hosts *known, const struct ssh_host *host,
                                     bool thorough)
{
    enum search_depth depth = thorough ? SEARCH_FULL : SEARCH_QUICK;
    struct search search = search_begin(known, host);
    struct findings findings = find_name(&search, search.name, LINE_PLAIN, depth);
    if (!findings.any)
        findings = find_name(&search, search.other_name, LINE_PLAIN, depth);
    if (!findings.any)
        findings = find_name(&search, search.bare_name, LINE_PLAIN, depth);
    struct known_by by = {.authority =
                              find_name(&search, search.name, LINE_AUTHORITY, depth).any ||
                              find_name(&search, search.other_name, LINE_AUTHORITY, depth).any ||
                              find_name(&search, search.bare_name, LINE_AUTHORITY, depth).any};
    for (enum key_family family = 0; family < KEY_FAMILIES; family++)
        by.families[family] = findings.by_family[family];
    if (!findings.any && !thorough)
        guess_families(&search, by.families);
    search_end(&search);
    return by;
}

char *known_hosts_types(struct known_hosts *known, const struct ssh_host *host, bool thorough)
{
    struct known_by by = known_hosts_known_by(known, host, thorough);
    struct buffer list = {0};
    add_algorithms(&list, host->host_key_algorithms, by.families, true);
    add_algorithms(&list, host->host_key_algorithms, by.families, false);
    return buffer_take(&list);
}

static bool has_name(const struct search *search, const char *name)
{
    bool found = find_name(search, name, LINE_AUTHORITY, SEARCH_FULL).any ||
                 find_name(search, name, LINE_PLAIN, SEARCH_QUICK).any;
    for (size_t i = 0; !found && i < search->count; i++)
        found = known_file_has_hashed(search->files[i], name);
    return found;
}

static bool goes_by_other_name(const struct search *search)
{
    return search->other_name && has_name(search, search->other_name) &&
           !has_name(search, search->name);
}

void known_hosts_settle_name(struct known_hosts *known, struct ssh_host *host)
{
    if (!host->also_known_as)
        return;
    struct search search = search_begin(known, host);
    host->is_renamed = goes_by_other_name(&search);
    search_end(&search);
    free(host->is_renamed ? host->known_as : host->also_known_as);
    if (host->is_renamed)
        host->known_as = host->also_known_as;
    host->also_known_as = NULL;
}

/*
 * To show that no hashed line has the address would take a hash for each line, so among many of
 * those, the key under the other name is proof enough. Where nodes share one key, looking under
 * the wrong name costs as much; so the name that served for the last node goes first.
 */
static bool is_vouched_for(const struct search *search, struct wire key)
{
    if (!search->other_name || find_name(search, search->name, LINE_PLAIN, SEARCH_QUICK).any)
        return find_key(search, search->name, LINE_PLAIN, key);
    bool other = search->known->other_name_won;
    for (int round = 0; round < 2; round++, other = !other) {
        if (find_key(search, other ? search->other_name : search->name, LINE_PLAIN, key)) {
            search->known->other_name_won = other;
            return true;
        }
    }
    return false;
}

static const struct known_line *find_revocation(const struct search *search, struct wire key)
{
    const char *const names[] = {search->name, search->other_name, search->bare_name};
    const struct known_line *line = NULL;
    for (size_t i = 0; !line && i < COUNT_OF(names); i++)
        line = find_key(search, names[i], LINE_REVOKED, key);
    return line;
}

static const struct known_line *find_authority(const struct search *search, const char *name)
{
    return search->skips_authorities ? NULL
                                     : find_name(search, name, LINE_AUTHORITY, SEARCH_FULL).any;
}

/* The cheap questions come first: only a key that no line vouches for costs a full search. */
static enum host_key_verdict judge(struct search *search, struct wire key, enum key_family family,
                                   const struct known_line **line)
{
    *line = find_revocation(search, key);
    if (*line)
        return HOST_KEY_REVOKED;
    if (is_vouched_for(search, key))
        return HOST_KEY_KNOWN;
    if (goes_by_other_name(search))
        alloc_replace(&search->name, alloc_text(search->other_name));
    *line = find_authority(search, search->name);
    if (*line)
        return HOST_KEY_AUTHORITY;

    struct findings findings = find_name(search, search->name, LINE_PLAIN, SEARCH_FULL);
    if (findings.any) {
        *line = findings.by_family[family] ? findings.by_family[family] : findings.any;
        return findings.by_family[family] ? HOST_KEY_CHANGED : HOST_KEY_OTHER_TYPE;
    }
    if (find_key(search, search->bare_name, LINE_PLAIN, key))
        return HOST_KEY_KNOWN;
    *line = find_authority(search, search->bare_name);
    return *line ? HOST_KEY_AUTHORITY : HOST_KEY_UNKNOWN;
}

static void explain_unknown(const struct search *search, const char *fingerprint, struct error *why)
{
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < search->count; i++)
        problem = known_file_problem(search->files[i]);
    error_set(why, "the host key of %s is not known (%s); enrol it with clusrun keyscan%s%s",
              search->name, fingerprint, problem ? "; note that " : "", problem ? problem : "");
}

static void explain(const struct search *search, enum host_key_verdict verdict, struct wire key,
                    const struct known_line *line, struct error *why)
{
    const char *name = search->name;
    char *fingerprint = host_key_fingerprint(key);
    if (!line)
        explain_unknown(search, fingerprint, why);
    else if (verdict == HOST_KEY_REVOKED)
        error_set(why, "the host key of %s (%s) is revoked at %s:%u", name, fingerprint, line->path,
                  line->number);
    else if (verdict == HOST_KEY_AUTHORITY)
        error_set(why, "the host key of %s (%s) needs a certificate from the authority at %s:%u",
                  name, fingerprint, line->path, line->number);
    else if (verdict == HOST_KEY_OTHER_TYPE)
        error_set(why, "the host key of %s has changed: it is %s, but %s:%u has an %s key", name,
                  fingerprint, line->path, line->number, key_family_label(line->family));
    else
        error_set(why, "the host key of %s has changed: it is %s, but %s:%u has another", name,
                  fingerprint, line->path, line->number);
    free(fingerprint);
}

static bool is_usable(const struct ssh_host *host, struct wire key, struct public_key *parsed,
                      struct error *why)
{
    if (!public_key_parse(key, parsed) || parsed->is_certificate)
        return error_set(why, "the host key of %s is not of a known type", host->known_as);
    if (parsed->family == KEY_RSA && parsed->rsa_bits < host->required_rsa_bits)
        return error_set(why, "the RSA host key of %s has %u bits, and RequiredRSASize asks for %u",
                         host->known_as, parsed->rsa_bits, host->required_rsa_bits);
    return true;
}

enum host_key_verdict known_hosts_check(struct known_hosts *known, const struct ssh_host *host,
                                        struct wire key, struct error *why)
{
    if (host->skip_host_key)
        return HOST_KEY_KNOWN;
    struct public_key parsed;
    if (!is_usable(host, key, &parsed, why))
        return HOST_KEY_REVOKED;
    struct search search = search_begin(known, host);
    const struct known_line *line = NULL;
    enum host_key_verdict verdict = judge(&search, key, parsed.family, &line);
    if (verdict != HOST_KEY_KNOWN)
        explain(&search, verdict, key, line, why);
    search_end(&search);
    return verdict;
}

/* Two targets may share a name, and the other may have been enrolled since this one's check. */
static bool is_still_new(struct known_hosts *known, const struct ssh_host *host, struct wire key,
                         bool *is_known, struct error *err)
{
    struct search search = search_begin(known, host);
    const struct known_line *other = find_name(&search, search.name, LINE_PLAIN, SEARCH_QUICK).any;
    *is_known = other && find_key(&search, search.name, LINE_PLAIN, key);
    if (other && !*is_known)
        explain(&search, HOST_KEY_CHANGED, key, other, err);
    search_end(&search);
    return !other;
}

/* Kept under its plain name even where the file has it hashed, so that it is found at once. */
static void remember(struct known_hosts *known, const char *path, char *line)
{
    MUST(pthread_rwlock_wrlock(&known->memory));
    known_file_add_line(file_at(known, path), line);
    MUST(pthread_rwlock_unlock(&known->memory));
}

bool known_hosts_add(struct known_hosts *known, const struct ssh_host *host, struct wire key,
                     struct error *err)
{
    if (!host->user_known_hosts.count)
        return error_set(err, "UserKnownHostsFile is none, so the key of %s cannot be stored",
                         host->known_as);
    const char *path = host->user_known_hosts.items[0];
    char *name = text_lower(alloc_text(host->known_as));
    struct buffer plain = {0};
    struct buffer stored = {0};
    bool ok = known_hosts_load(known, host, err) &&
              known_line_format(&plain, name, false, key, err) &&
              known_line_format(&stored, name, host->hash_known_hosts, key, err);

    MUST(pthread_mutex_lock(&known->disk));
    bool is_known = false;
    bool is_kept = false;
    ok = ok && is_still_new(known, host, key, &is_known, err) &&
         known_line_append(path, stored.data, &is_kept, err);
    if (ok && is_kept)
        remember(known, path, plain.data);
    MUST(pthread_mutex_unlock(&known->disk));

    buffer_free(&plain);
    buffer_free(&stored);
    free(name);
    return ok || is_known;
}

bool known_hosts_forget(struct known_hosts *known, const char *path, const struct strlist *names,
                        struct error *err)
{
    MUST(pthread_mutex_lock(&known->disk));
    bool ok =
        known_names_remove(path, names, err) && store(known, path, known_file_read(path, err));
    MUST(pthread_mutex_unlock(&known->disk));
    return ok;
}
