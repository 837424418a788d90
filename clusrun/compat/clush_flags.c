#include "clusrun/compat/clush_flags.h"

#include "clusrun/cli/version.h"
#include "common/text.h"

#include <stdio.h>

static bool refuse(int problem, const char *word, struct error *err)
{
    const char *why = problem == ':' ? "needs a value" : "is not supported";
    if (text_starts_with(word, "--"))
        return error_set(err, "%s %s; see --help", word, why);
    return error_set(err, "-%c %s; see --help", optopt, why);
}

bool clush_flags_read(char **words, const struct flag_reader *reader, struct strlist *operands,
                      struct error *err)
{
    struct strlist all = {0};
    strlist_add(&all, "");
    for (; *words; words++)
        strlist_add(&all, *words);
    bool ok = true;
    while (ok) {
        const char *word = all.items[optind];
        int flag = getopt_long((int)all.count, all.items, reader->letters, reader->names, NULL);
        if (flag == 1)
            strlist_add(operands, optarg);
        if (flag == -1 || (flag == 1 && !(reader->mixes && *reader->mixes)))
            break;
        if (flag == '?' || flag == ':')
            ok = refuse(flag, word, err);
        else if (flag != 1)
            ok = reader->take(reader->context, flag, optarg, err);
    }
    for (size_t i = (size_t)optind; i < all.count; i++)
        strlist_add(operands, all.items[i]);
    strlist_free(&all);
    return ok;
}

int clush_flags_describe(const char *tool, const char *usage)
{
    if (usage)
        printf("%sThis is clusrun under the name %s; see clusrun-switching(7).\n", usage, tool);
    else
        printf("%s (clusrun " CLUSRUN_VERSION ")\n", tool);
    return 0;
}
