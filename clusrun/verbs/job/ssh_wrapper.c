#include "clusrun/verbs/job/ssh_wrapper.h"

#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"

#include <stdlib.h>

/*
 * It ends in REMOTE_TOKEN_VARIABLE, so the guard finds it. With LC_ it also passes through an ssh
 * that is not wrapped, where the locale is passed on, as it is by default on Debian.
 */
#define VARIABLE "LC_CLUSRUN_TOKEN"

EMBED_SCRIPT(ssh_wrapper_script);
EMBED_SCRIPT(ssh_wrapper_install);

void ssh_wrapper_add(struct buffer *out, const char *token)
{
    /* The test is true in csh and fish, where both kinds of quote treat a backslash alike. */
    char *mark =
        alloc_format("test \"\\\\\" = '\\\\' && setenv " VARIABLE " %s || export " VARIABLE "=%s;",
                     token, token);
    buffer_format(out, "export " VARIABLE "=%s\nset -- " SSH_WRAPPER_DIRECTORY "%s", token, token);
    quote_argument(out, mark);
    quote_argument(out, ssh_wrapper_script);
    buffer_format(out, "\n%s", ssh_wrapper_install);
    free(mark);
}
