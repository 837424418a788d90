/* Whether the user has a Kerberos ticket, with which ssh could log in. Threads share this. */
#ifndef TRANSPORT_SSH_KERBEROS_H
#define TRANSPORT_SSH_KERBEROS_H

#include "common/surroundings.h"

struct kerberos;

struct kerberos *kerberos_new(const struct surroundings *surroundings);
void kerberos_free(struct kerberos *kerberos); /* accepts NULL */

bool kerberos_has_ticket(struct kerberos *kerberos); /* asks klist the first time, so may block */

/* Whose ticket it is, or without klist, where it is kept. NULL if there is none. It may block. */
const char *kerberos_principal(struct kerberos *kerberos);

#endif
