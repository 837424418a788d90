#include "common/surroundings.h"

#include "common/alloc.h"
#include "common/text.h"

#include <unistd.h>

char *const *surroundings_environment(const struct surroundings *surroundings)
{
    static char *const none[] = {NULL};
    if (!surroundings)
        return environ;
    return surroundings->environment.count ? surroundings->environment.items : none;
}

const char *surroundings_variable(const struct surroundings *surroundings, const char *name)
{
    for (char *const *each = surroundings_environment(surroundings); *each; each++) {
        const char *rest = text_after(*each, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

void surroundings_make_absolute(const struct surroundings *surroundings, char **path)
{
    if (surroundings && *path && **path != '/')
        alloc_replace(path, alloc_format("%s/%s", surroundings->directory, *path));
}

char *surroundings_temporary_directory(const struct surroundings *surroundings)
{
    const char *value = surroundings_variable(surroundings, "TMPDIR");
    char *path = alloc_text(value && *value ? value : "/tmp");
    surroundings_make_absolute(surroundings, &path);
    return path;
}
