#include "clusrun/compat/flags.h"

#include "clusrun/cli/version.h"
#include "common/alloc.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>

static bool refuse(int problem, const char *word, struct error *err)
{
    const char *why = problem == ':' ? "needs a value" : "is not supported";
    if (text_starts_with(word, "--"))
        return error_set(err, "%s %s; see --help", word, why);
    return error_set(err, "-%c %s; see --help", optopt, why);
}

bool flags_read(char **words, const struct flag_reader *reader, struct strlist *operands,
                struct error *err)
{
    int count = 1;
    while (words[count - 1])
        count++;
    char program[] = "";
    char **argv = alloc_zeroed((size_t)count + 1, sizeof *argv);
    argv[0] = program;
    memcpy(argv + 1, words, (size_t)count * sizeof *argv);
    bool ok = true;
    while (ok) {
        const char *word = argv[optind];
        int flag = getopt_long(count, argv, reader->letters, reader->names, NULL);
        if (flag == 1)
            strlist_add(operands, optarg);
        if (flag == -1 || (flag == 1 && !(reader->mixes && *reader->mixes)))
            break;
        if (flag == '?' || flag == ':')
            ok = refuse(flag, word, err);
        else if (flag != 1)
            ok = reader->take(reader->context, flag, optarg, err);
    }
    for (int i = optind; i < count; i++)
        strlist_add(operands, argv[i]);
    free(argv);
    return ok;
}

void flags_describe(const char *tool, const char *usage)
{
    if (usage)
        printf("%sThis is clusrun under the name %s; see clusrun-switching(7).\n", usage, tool);
    else
        printf("%s (clusrun " CLUSRUN_VERSION ")\n", tool);
}
