# shellcheck disable=SC2317 # launcher.c writes calls between the parts
# The fixed parts of the script that launcher.h describes, in their order there.
: "${from?}" "${to?}" "${clusrun_inherit?}" "${clusrun_token?}"

# A script of its own, which `inherit` runs on files staged under $from for the place $to.
#: job_inherit_script
unusual=$(for new; do printf "%s\\0" "$to${new#"$from"}"; done |
    xargs -0 ls -ldn 2>/dev/null | grep -Ev "^.{10}[. ] *[0-9]+ +$(id -u) +$(id -g) ")
[ -z "$unusual" ] || for new; do
    old=$to${new#"$from"} ok=true
    # ls may spell a name that is not plain ASCII in another way.
    case $old in *[![:print:]]*) ;; *) case $unusual in *"$old"*) ;; *) continue;; esac;; esac
    [ -e "$old" ] && [ ! -h "$old" ] && [ ! -k "${old%/*}/" ] || continue
    set -f
    # shellcheck disable=SC2046 # split into fields
    set -- $(ls -ldn "$old")
    chown "$3:$4" "$new" || { ok=false; chgrp "$4" "$new"; }
    case $1 in
    *+) acl=$(getfacl -cnp "$old") && setfacl -b "$new" &&
        echo "$acl" | grep -Ev "^(user|other)::" | setfacl -M - "$new" || ok=false;;
    esac
    $ok || printf "clusrun: %s may lose its owner or ACL\n" "${old#./}" >&3
done 3>&2 2>/dev/null

#: job_staging_start
(
    # Gives what is staged the owner, group and ACL of what it will replace. As with put, an ACL's
    # mask stays, and nothing is taken from a sticky directory, where anyone could have made a file.
    inherit() {
        [ ! -e "$2" ] || [ -k "${2%/*}/" ] || from=$1 to=$2 LC_ALL=C QUOTING_STYLE=literal \
            find "$1" ! -type l -exec /bin/sh -c "$clusrun_inherit" sh {} +
    }
    # A directory is merged into one that is there.
    overwrite() {
        mkdir -p "${2%/*}/" || return
        inherit "$@"
        if [ -d "$1" ] && [ -d "$2" ]; then cp -pR "$1/." "$2"
        elif [ -d "$2" ]; then echo "$2 is a directory" >&2; false
        else mv -f "$1" "$2"
        fi
    }
    append() { if [ -e "$2" ]; then cat "$1" >>"$2"; else overwrite "$@"; fi; }
    keep() {
        if [ -e "$2" ] || [ -h "$2" ]; then
            printf 'clusrun: %s is there already, and is kept\n' "${2#./}" >&2
        else overwrite "$@"
        fi
    }
    stage() { $ok && "$@" || ok=false; rm -rf "$2"; }
    ok=true
    # Here launcher.c calls `stage overwrite|append|keep STAGED FINAL` for each file.
    #: job_staging_end
    $ok
) || { echo 'clusrun: staging failed, so the job did not start' >&2; exit 1; }

# After a `cd` that failed, a script would go on to work in the home directory.
#: job_check_workdir
[ -d "$PBS_O_WORKDIR" ] || {
    printf 'clusrun: the job did not start, as this node has no directory %s; %s\n' \
        "$PBS_O_WORKDIR" 'start it from a shared one, or give --env PBS_O_WORKDIR=DIR' >&2
    exit 1
}

# This script must outlive the job, to tell its status. ssh_wrapper.sh may then set the variable.
#: job_outlive_signals
trap : HUP INT QUIT TERM USR1 USR2
clusrun_wrapper=

#: job_run_start
{
    (
        exec 2>&3 3>&-
        # Here launcher.c sets the job's variables and streams, and starts it, with these parts.

        # PBS takes a stream's path $1 from where the job was sent. In a directory, the file's name
        # has the stream's letter $2.
        #: job_resolve_stream
        case $1 in /*) ;; *) set -- "$PBS_O_WORKDIR/$1" "$2";; esac
        [ ! -d "$1" ] || set -- "$1/${PBS_JOBNAME##*/}.$2$PBS_JOBID"

        # Opened twice, one file would have each stream write over the other.
        #: job_open_stderr
        if [ "$1" -ef /dev/fd/1 ]; then exec 2>&1; else exec 2>"$1" || exit 1; fi

        # JSDL looks for the program $1 in the working directory. Most files rely on the PATH too.
        #: job_resolve_program
        case $1 in
        /*) ;;
        -*) set -- "./$1";;
        *) [ -f "$1" ] && [ -x "$1" ] && set -- "./$1";;
        esac
        #: job_run_end
    )
    status=$?
} 3>&2 2>"${0%/*}/remark"
[ -z "$clusrun_wrapper" ] || rm -rf "$clusrun_wrapper"
# A forced command can hide the exit status, so it is printed too. The job may have left stdout
# non-blocking, and then that takes several tries.
tries=0
until echo "$clusrun_token" $status 2>/dev/null || [ $((tries += 1)) = 60 ]; do sleep 1; done
# A shell remarks on a child that a signal killed. This script then dies in the same way.
if [ $status -gt 128 ] && [ -s "${0%/*}/remark" ]; then
    trap - HUP INT QUIT TERM USR1 USR2
    # shellcheck disable=SC3045 # all shells have it
    ulimit -c 0
    kill -s "$(kill -l $status)" $$
fi 2>/dev/null
exit $status
