#include "clusrun/verbs/run/script.h"

#include "clusrun/action/script.h"
#include "clusrun/action/script_file.h"

#include <string.h>
#include <sys/stat.h>

static bool check_script_path(const struct action_request *request, const char *path,
                              struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
    const char *input = request->action.command.input;
    struct stat status;
    if (is_stdin && input && strcmp(input, "-") == 0)
        return error_set(err, "--script and --stdin cannot both read standard input");
    if (request->is_resumed && !*request->source.text)
        return error_set(err, "the run had a command, which --script cannot replace");
    if (request->is_resumed && !options_is_typed(request->options, OPTION_SCRIPT) &&
        (is_stdin || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
         (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
        return error_set(err, "the run read its script from a stream, which was not kept; give it "
                              "again with --script");
    return true;
}

bool plan_script(struct action_request *request, struct error *err)
{
    const char *path = options_text(request->options, OPTION_SCRIPT);
    if (!path)
        return true;
    if (!check_script_path(request, path, err))
        return false;
    struct script *script = script_load(path, &request->manifest->arguments, err);
    request->action.type = &script_action;
    request->action.plan = script;
    struct digest digest;
    if (!script || !digest_file(script_descriptor(script), path, &digest, err))
        return error_wrap(err, "--script");
    request->action.command.mentions = script_mentions(script);
    return action_request_set_source(request, &digest) ||
           options_is_typed(request->options, OPTION_SCRIPT) ||
           error_set(err,
                     "%s has changed since the run began, so these nodes would run another script "
                     "than the rest; if that is right, give --script again",
                     path);
}
