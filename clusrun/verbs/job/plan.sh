# Functions for the pieces that plan.c runs before and after a job.

# `show INDEX PATH` answers with a sum that any write under PATH changes. Each file and its
# directory are opened first, so that NFS shows what the job's other nodes have written. Where the
# node's tools give no sum, the answer is $is_after, so those before and after the job differ.
: "${is_after?}"
#: job_fingerprint_functions
has_waited=$is_after
show() {
    true 2>/dev/null <"${2%/*}/"
    [ -e "$2" ] || $is_after || return 0
    # Some file systems, such as Lustre, keep whole seconds. There the job waits for the next one,
    # or it could rewrite a fresh file unseen.
    $has_waited || stat -L -c %z "$2" 2>/dev/null | grep -q '[.]0*[1-9]' ||
        { sleep 2; has_waited=true; }
    stamps=$({
        find -H "$2" -type f -exec head -c 1 {} + >/dev/null
        form='%i %s %y %z'
        stat -c "$form" "$2" && find -H "$2" -exec stat -L -c "$form" {} + ||
            { ls -dcil --full-time "$2" && ls -AHRcil --full-time "$2"; }
    } 2>/dev/null)
    stamps=$([ -z "$stamps" ] || printf %s "$stamps" | { cksum || md5sum; } 2>/dev/null)
    say "$1 ${stamps:-$is_after}"
}

# Each is given a path, and the job file's name for it.
#: job_removal_functions
unstage() { try "cannot remove $2" rm -rf "$1"; }
delete() {
    if [ -d "$1" ]; then printf 'clusrun: %s is a directory, and is kept\n' "$2" >&2
    else try "cannot remove $2" rm -f "$1"
    fi
}
