#include "clusrun/verbs/check/library.h"

#include "clusrun/run/copy.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/spelling.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define SYSTEM_FOLDER "/etc/clusrun"
#define SHIPPED_PREFIX "built-in "

EMBED(shipped_base, "clusrun/verbs/check/shipped/base.yaml");
EMBED(shipped_gpu, "clusrun/verbs/check/shipped/gpu.yaml");
EMBED(shipped_mpi, "clusrun/verbs/check/shipped/mpi.yaml");

static const struct {
    const char *name;
    const char *text;
} shipped[] = {{"base", shipped_base}, {"gpu", shipped_gpu}, {"mpi", shipped_mpi}};

static const char *const endings[] = {".yaml", ".yml"};

static size_t ending_size(const char *word)
{
    const char *dot = strrchr(word, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0)
            return strlen(dot);
    return 0;
}

/* A file that cannot be read is found too, so that other checks of its name do not run instead. */
static char *find_in(const char *folder, const char *name)
{
    for (size_t i = 0; folder && i < COUNT_OF(endings); i++) {
        char *path = alloc_format("%s/checks/%s%s", folder, name, endings[i]);
        if (file_may_exist(path))
            return path;
        free(path);
    }
    return NULL;
}

static char *find_path(const char *word, const char *cwd)
{
    if (strchr(word, '/') || ending_size(word))
        return copy_local_path(cwd, word);
    char *folder = file_user_directory("XDG_CONFIG_HOME", ".config");
    char *path = find_in(folder, word);
    free(folder);
    return path ? path : find_in(SYSTEM_FOLDER, word);
}

static void refuse_name(const char *word, struct error *err)
{
    struct spelling spelling = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(shipped); i++)
        spelling_offer(&spelling, shipped[i].name);
    if (spelling.nearest)
        error_set(err, "no checks are called '%s'; did you mean '%s'?", word, spelling.nearest);
    else
        error_set(err,
                  "no checks are called '%s'; name a file, one in ~/.config/clusrun/checks or "
                  "%s/checks, or base, gpu or mpi",
                  word, SYSTEM_FOLDER);
}

static struct yaml_file *open_word(const char *word, const char *cwd, struct strlist *sources,
                                   struct error *err)
{
    char *path = find_path(word, cwd);
    for (size_t i = 0; !path && i < COUNT_OF(shipped); i++) {
        if (strcasecmp(word, shipped[i].name) != 0)
            continue;
        char *source = alloc_format(SHIPPED_PREFIX "%s", shipped[i].name);
        strlist_adopt(sources, source);
        return yaml_file_from(source, shipped[i].text, strlen(shipped[i].text), err);
    }
    /* Last, so that a stray file called `base` is never run on a cluster. */
    char *local = copy_local_path(cwd, word);
    if (!path && *word && file_may_exist(local))
        path = alloc_text(local);
    free(local);
    if (!path) {
        refuse_name(word, err);
        return NULL;
    }
    strlist_adopt(sources, path);
    return yaml_file_open(path, SUITE_MOST_BYTES, err);
}

static bool add_word(struct suite *suite, const char *word, const char *cwd,
                     struct strlist *sources, struct error *err)
{
    struct yaml_file *file = open_word(word, cwd, sources, err);
    if (!file)
        return false;
    const char *slash = strrchr(word, '/');
    const char *last = slash ? slash + 1 : word;
    char *name = alloc_bytes(last, strlen(last) - ending_size(last));
    bool ok = suite_add(suite, name, file, err);
    free(name);
    return ok;
}

struct suite *library_load(const struct strlist *words, const struct options *options,
                           const char *cwd, struct strlist *sources, struct error *err)
{
    struct suite *suite = suite_new();
    bool ok = true;
    for (size_t i = 0; ok && i < words->count; i++)
        ok = add_word(suite, words->items[i], cwd, sources, err);
    if (ok && suite_narrow(suite, options_list(options, OPTION_ONLY),
                           options_list(options, OPTION_SKIP), err))
        return suite;
    suite_free(suite);
    return NULL;
}

bool library_is_shipped(const struct check *check)
{
    return text_starts_with(check->file, SHIPPED_PREFIX);
}
