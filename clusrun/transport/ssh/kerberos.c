#include "clusrun/transport/ssh/kerberos.h"

#include "clusrun/ssh/program.h"
#include "common/alloc.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    KLIST_TIMEOUT_S = 5
};

struct kerberos {
    const struct surroundings *surroundings;
    pthread_mutex_t lock;
    bool has_asked;
    bool has_ticket;
    char *principal;
};

struct kerberos *kerberos_new(const struct surroundings *surroundings)
{
    struct kerberos *kerberos = alloc_zeroed(1, sizeof *kerberos);
    kerberos->surroundings = surroundings;
    MUST(pthread_mutex_init(&kerberos->lock, NULL));
    return kerberos;
}

void kerberos_free(struct kerberos *kerberos)
{
    if (!kerberos)
        return;
    MUST(pthread_mutex_destroy(&kerberos->lock));
    free(kerberos->principal);
    free(kerberos);
}

static bool find_ticket(const struct surroundings *surroundings)
{
    struct program klist = {.surroundings = surroundings};
    struct error unused;
    /* Without Kerberos's tools, a ticket can only have come with the login, which sets this. */
    if (!program_start(&klist, (const char *const[]){"klist", "-s", NULL}, NULL, &unused))
        return surroundings_variable(surroundings, "KRB5CCNAME") != NULL;
    return program_finish_within(&klist, KLIST_TIMEOUT_S, NULL);
}

bool kerberos_has_ticket(struct kerberos *kerberos)
{
    MUST(pthread_mutex_lock(&kerberos->lock));
    if (!kerberos->has_asked)
        kerberos->has_ticket = find_ticket(kerberos->surroundings);
    kerberos->has_asked = true;
    bool has_ticket = kerberos->has_ticket;
    MUST(pthread_mutex_unlock(&kerberos->lock));
    return has_ticket;
}

/* MIT's klist says "Default principal:", and Heimdal's "Principal:". */
static char *find_principal(const struct surroundings *surroundings)
{
    struct buffer listing = {0};
    const char *const klist[] = {"env", "LC_ALL=C", "klist", NULL};
    const char *line = program_ask(surroundings, klist, &listing)
                           ? strcasestr(buffer_text(&listing), "principal:")
                           : NULL;
    const char *cache = surroundings_variable(surroundings, "KRB5CCNAME");
    char *principal =
        line ? alloc_bytes(line, strcspn(line, "\n")) : alloc_text(cache ? cache : "");
    buffer_free(&listing);
    return principal;
}

const char *kerberos_principal(struct kerberos *kerberos)
{
    if (!kerberos_has_ticket(kerberos))
        return NULL;
    MUST(pthread_mutex_lock(&kerberos->lock));
    if (!kerberos->principal)
        kerberos->principal = find_principal(kerberos->surroundings);
    const char *principal = kerberos->principal;
    MUST(pthread_mutex_unlock(&kerberos->lock));
    return principal;
}
