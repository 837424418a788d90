#include "clusrun/record/origin.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/number.h"
#include "common/text.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static const char *name_of(uid_t id, struct strlist *texts)
{
    char scratch[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    (void)getpwuid_r(id, &entry, scratch, sizeof scratch, &user);
    char *name = user ? alloc_text(user->pw_name) : alloc_format("%u", id);
    strlist_adopt(texts, name);
    return name;
}

/* The kernel's note of who logged in comes first: it outlasts `su -`, and no user can set it. */
static const char *find_person(struct strlist *texts)
{
    struct buffer text = {0};
    struct error ignored;
    uint64_t id = 0;
    bool has_login = file_read("/proc/self/loginuid", 32, &text, &ignored) &&
                     number_parse(buffer_text(&text), 0, UINT32_MAX - 1, &id, &ignored);
    buffer_free(&text);
    return has_login && id != geteuid() ? name_of((uid_t)id, texts)
                                        : text_from_environment("SUDO_USER", NULL);
}

struct origin origin_now(int64_t started, struct strlist *texts)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    char *cwd = getcwd(NULL, 0);
    struct origin origin = {.started = started};
    origin.user = name_of(geteuid(), texts);
    origin.person = find_person(texts);
    origin.host = strlist_keep(texts, host);
    origin.cwd = strlist_keep(texts, cwd);
    free(cwd);
    return origin;
}
