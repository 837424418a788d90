# shellcheck shell=bash
# shellcheck disable=SC2046,SC2048,SC2086,SC2162 # run with -f, on words that orders.c has made

# For /bin/sh, which is the task at first. Its arguments are the agent in perl, the same in bash, and
# their own three.
#: slurm_agent_start
perl=$1 bash=$2
shift 2
[ -x "$SHELL" ] || SHELL=/bin/sh
export SHELL
unset SLURM_EXPORT_ENV SLURM_PTY_PORT
cd 2>/dev/null || cd /
need() { for tool; do command -v $tool >/dev/null || { echo "the node has no $tool" >&2; exit 1; }; done; }
need setsid
if [ -x /usr/bin/perl ]; then
    set -- "$@" "$PERL5OPT"
    unset PERL5OPT
    LC_ALL=C exec /usr/bin/perl -e "$perl" "$@"
fi
# srun.c knows this status. A message could reach srun later than the exit does.
[ -x /bin/bash ] || exit 97
need base64 dd grep
# shellcheck disable=SC2093 # what follows is another part
exec /bin/bash --norc -f -c "$bash" clusrun-agent "$@"

# The agent (agent.h) for a node without perl. Descriptor 3 is the task's stdout. In a channel, 4 and
# 5 are the command's stdout and stderr, and 6 brings credit.
# It keeps its lines, since inside a list bash may put off closing a process substitution.
#: slurm_agent_script lines
window=$1 beat=$2 mark=$'\1'$3$'\2' LC_ALL=C
exec 3>&1 >/dev/null 2>&1

# A line is one write, and shorter than the 1,024 bytes at which srun would cut it.
say() { echo "~$*" >&3; }
drop() { local fd; for fd; do exec {fd}>&-; done; }

# Reports its stdin as the stream $1.
pump() {
    set -o pipefail
    while :; do
        # dd passes on what has come so far, where base64 alone would wait for more.
        text=$(dd bs=1M count=1 | base64 -w 960) || return
        [[ $text ]] || break
        count=0
        for line in $text; do say $1 $id $line; ((count += ${#line})); done
        say . $id $1 $count
        ((spent += count, spent < window)) && continue
        say m $id
        spent=0
        read -u 6 || return
    done
    say z $id $1
}
carry() { (spent=0; pump $1) || say f $id 'its output could not be passed on'; }

# Runs the command $text, and reports how it ended.
channel() {
    drop ${inputs[*]} ${credits[*]} $life
    exec 4> >(carry o)
    exec 5> >(exec 4>&-; carry e) 6<&-
    say s $id
    # Unlike a shell, setsid tells `exit 137` from signal 9. The first makes the second fork.
    why=$(LC_ALL=C setsid setsid -w /bin/sh -c \
        'unset LC_ALL; exec "$SHELL" -c "$1" >&4 2>&5 4>&- 5>&-' sh "$text" 2>&1 3>&-)
    status=$?
    case $why in
    '') say x $id $status ;;
    *'not exit normally'*) say g $id $(kill -l $((status & 127))) ;;
    *) say f $id "${why%%$'\n'*}" ;;
    esac
    printf %s "$mark" >&4
    printf %s "$mark" >&5
}
open() {
    local takes=$1 pattern=${patterns[$2]} at=0 text= edit both credit fd
    for edit in "${@:3}"; do
        set -- ${edit//:/ }
        text+=${pattern:at:$1}$3
        ((at += $1 + $2))
    done
    text+=${pattern:at}
    # This is how bash makes a pipe with no file system.
    exec {both}<> <(:) && exec {credit}</dev/fd/$both {fd}>/dev/fd/$both {both}>&- || return
    credits[id]=$fd
    exec {fd}> >(exec 6<&$credit {credit}<&-; channel) || return
    drop $credit
    if ((takes)); then inputs[id]=$fd; else drop $fd; fi
}
# It runs in the background, as a command may be slow to read. One that reads no more is no fault.
write() {
    exec 4>&${inputs[id]}
    drop ${inputs[*]} ${credits[*]} $life
    printf %s "$data" | base64 -d >&4
    case $? in 0) say d $id ;; 141) ;; *) say f $id 'its input could not be passed on' ;; esac
}

# The heartbeat. It ends with the agent, and takes along the pumps, which would keep the step alive.
exec {life}> >(while read -t $beat; (($? > 128)); do say b 0; done; say q 0; kill -- -$$)
exec < <(drop $life; LC_ALL=C grep -aE --line-buffered "^[^ ]*,($SLURM_PROCID|all),")
trap : PIPE
say h $SLURM_PROCID $SLURMD_NODENAME
while read -r -d ';' _ verb id size words && read -r -N $((size + 1)) data; do
    case $verb in
    p) printf -v text %b "${data:0:size}"; patterns[id]=$text; continue ;;
    o) open $words || say f $id 'the node is out of processes or descriptors' ;;
    w) write & ;;
    e) drop ${inputs[id]}; unset 'inputs[id]' ;;
    m) echo >&${credits[id]} ;;
    c) drop ${inputs[id]} ${credits[id]}; unset 'inputs[id]' 'credits[id]' ;;
    esac
    say k 0
done
