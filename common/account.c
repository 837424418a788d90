#include "common/account.h"

#include "common/alloc.h"
#include "common/text.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ENTRY_SIZE = 16384
};

void account_load(struct account *account)
{
    char scratch[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *user = NULL;
    (void)getpwuid_r(getuid(), &entry, scratch, sizeof scratch, &user);
    account->uid = alloc_format("%lu", (unsigned long)getuid());
    /* A container may run under an id that has no entry. */
    account->name = alloc_text(user ? user->pw_name : text_from_environment("USER", account->uid));
    account->home = alloc_text(user ? user->pw_dir : text_from_environment("HOME", "/"));

    char machine[HOST_NAME_MAX + 1] = "";
    (void)gethostname(machine, sizeof machine - 1);
    account->machine = alloc_text(machine);
    account->short_machine = alloc_bytes(machine, strcspn(machine, "."));
}

void account_free(struct account *account)
{
    free(account->name);
    free(account->home);
    free(account->uid);
    free(account->machine);
    free(account->short_machine);
}

static char *inside(const char *home, const char *rest)
{
    size_t length = strlen(home);
    const char *slash = length && home[length - 1] == '/' ? "" : "/";
    return alloc_format("%s%s%s", home, slash, rest + strspn(rest, "/"));
}

char *account_expand_home(const struct account *account, const char *path)
{
    if (*path != '~')
        return alloc_text(path);
    size_t length = strcspn(path, "/");
    if (length == 1)
        return inside(account->home, path + length);

    char scratch[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *user = NULL;
    char *name = alloc_bytes(path + 1, length - 1);
    (void)getpwnam_r(name, &entry, scratch, sizeof scratch, &user);
    free(name);
    return user ? inside(user->pw_dir, path + length) : alloc_text(path);
}
