# Fixed parts of what remote.c has /bin/sh run. $0 is the value of $SHELL.

# The arguments are the lines of a command. Leaves that in $1, and the login shell in $2. A start-up
# file may have set $SHELL to another shell; then the login shell's own name for itself counts.
#: remote_join_lines
case /$0 in */"${CLUSRUN_SHELL##*/}") CLUSRUN_SHELL=;; esac
IFS=$(printf "\n.")
set -- "$*" "${CLUSRUN_SHELL:-$0}"
unset IFS CLUSRUN_SHELL

# fish exits 0 after a syntax error, and the start mark would have come by then.
#: remote_check_fish
case $2 in *fish) "$2" -n -c "$1" </dev/null 2>&1 | grep . >&2 && exit 1;; esac

# For --sudo-user. An account for a service often has no shell, which the command may ask $SHELL for.
#: remote_mend_shell
case $SHELL in */nologin|*/false) SHELL=$2;; esac

# Likewise. Programs such as find fail in a directory that they may not enter.
#: remote_leave_directory
[ -x . ] || cd / || exit 1

# Gives sudo the program itself where sudoers allows that and no shell. The arguments are a script
# for /bin/sh and its own, of which the last is the command. Asking with -l runs nothing, and the
# later calls need no password, since they have the same parent. $CLUSRUN_AS is the user, or empty.
#: remote_sudo_test
for CLUSRUN_ARGV; do :; done
clusrun_sudo() { sudo ${CLUSRUN_AS:+-u "$CLUSRUN_AS"} "$@"; }
if clusrun_sudo -S -p "$CLUSRUN_ASK" -l /bin/sh -c : >/dev/null; then
    :
elif eval "clusrun_sudo -n -l -- $CLUSRUN_ARGV" >/dev/null 2>&1; then
    # The listing may have needed no password though this program does.
    sudo -n -l | grep NOPASSWD | grep -qF -e "${CLUSRUN_ARGV%% *}" ||
        clusrun_sudo -S -p "$CLUSRUN_ASK" -v || exit 1
    # remote.c puts the preamble here.
    #: remote_sudo_run
    eval "clusrun_sudo -n -- $CLUSRUN_ARGV"
    exit
fi
echo "$CLUSRUN_AGAIN" >&2
# shellcheck disable=SC2034 # it only waits for a line
read -r CLUSRUN_GO || exit 1
CLUSRUN_SCRIPT=$1
shift
exec sudo -S -p "$CLUSRUN_ASK" ${CLUSRUN_AS:+-u "$CLUSRUN_AS"} -- /bin/sh -c "$CLUSRUN_SCRIPT" "$0" "$@"
