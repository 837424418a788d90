/* The local user and machine as ssh sees them: by the password database, not by $HOME. */
#ifndef COMMON_ACCOUNT_H
#define COMMON_ACCOUNT_H

#include "common/surroundings.h"

struct account {
    const struct surroundings *surroundings; /* borrowed; account_load leaves it NULL */
    char *name;
    char *home;
    char *uid;
    char *machine;
    char *short_machine;
};

/* All of these may wait for a directory service. */
void account_load(struct account *account);
void account_free(struct account *account);

/* `path` with a leading `~` or `~user` replaced, to free(). An unknown user's is left as it is. */
char *account_expand_home(const struct account *account, const char *path);

#endif
