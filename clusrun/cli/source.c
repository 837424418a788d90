#include "clusrun/cli/source.h"

#include "clusrun/engine/script_routine.h"
#include "clusrun/plan/script.h"

#include <string.h>
#include <sys/stat.h>

bool source_is_same(struct job *job, const struct digest *digest)
{
    if (job->earlier && strcmp(job->source_digest, digest->text) != 0)
        return false;
    _Static_assert(sizeof job->source_digest == sizeof digest->text, "both hold a SHA-256");
    memcpy(job->source_digest, digest->text, sizeof digest->text);
    return true;
}

static bool check_script_path(const struct options *options, const struct job *job,
                              const char *path, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
    struct stat status;
    if (is_stdin && job->command.input && strcmp(job->command.input, "-") == 0)
        return error_set(err, "--script and --stdin cannot both read standard input");
    if (job->earlier && !*job->source_digest)
        return error_set(err, "the run had a command, which --script cannot replace");
    if (job->earlier && !options_is_typed(options, OPTION_SCRIPT) &&
        (is_stdin || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
         (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
        return error_set(err, "the run read its script from a stream, which was not kept; give it "
                              "again with --script");
    return true;
}

bool source_plan_script(const struct options *options, const char *cwd, struct job *job,
                        struct error *err)
{
    (void)cwd; /* a recorded option has its whole path already */
    const char *path = options_text(options, OPTION_SCRIPT);
    if (!path)
        return true;
    if (!check_script_path(options, job, path, err))
        return false;
    job->routine = &script_routine;
    job->plan = script_load(path, &job->arguments, err);
    struct digest digest;
    if (!job->plan || !digest_file(script_descriptor(job->plan), path, &digest, err))
        return error_wrap(err, "--script");
    return source_is_same(job, &digest) || options_is_typed(options, OPTION_SCRIPT) ||
           error_set(err,
                     "%s has changed since the run began, so these nodes would run another script "
                     "than the rest; if that is right, give --script again",
                     path);
}
