/* The arguments that pdsh, clush and pssh would hand to ssh, as our options. */
#ifndef COMPAT_SSH_ARGUMENTS_H
#define COMPAT_SSH_ARGUMENTS_H

#include "clusrun/cli/options.h"

/*
 * Adds the words of `text` as clush and pssh find them: quotes and backslashes work as in a shell,
 * and nothing is expanded. (pdsh only splits at blanks, as strlist_split does.)
 */
bool ssh_arguments_split(const char *text, struct strlist *words, struct error *err);

/*
 * `words` is ssh's whole command line in order, without the program, the host and the command.
 * Where two of them set one thing, the one wins that would in ssh. A user that `options` has
 * already stays, as an earlier -l would. -tt sets --pty, and -n switches --stdin off. Forwarding a
 * port chooses the openssh transport. What no transport can honour is refused by name.
 */
bool ssh_arguments_apply(const struct strlist *words, struct options *options, struct error *err);

/* Of the words that follow the host, the index of the first that ssh takes for the command. */
size_t ssh_arguments_command_start(const struct strlist *words);

/* The value in an argument of -o, if that sets `keyword`; else NULL. */
const char *ssh_arguments_value(const char *setting, const char *keyword);

#endif
