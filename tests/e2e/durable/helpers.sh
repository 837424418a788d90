# Shared by the tests of durable commands.

# durable ARGUMENT...: the spools go to a folder that the test can look into.
durable() {
    mkdir -p spools
    clusrun --durable --spool-dir "$SCRATCH/spools" "$@"
}

start_durable() {
    mkdir -p spools
    start clusrun --durable --spool-dir "$SCRATCH/spools" "$@"
}

has_no_spool() {
    [[ -z $(ls -A spools) ]]
}

# Shell that prints, waits for the file `go`, and prints again.
held_command() {
    echo "cd $SCRATCH; echo >>runs.\$CLUSRUN_NODE; echo one; echo early >&2
        until test -e go; do sleep 0.05; done; echo two; echo late >&2"
}

kill_controller() {
    kill -KILL "$RUN_PID"
    finish
}

# fact NAME: prints that line's value from the only spool.
fact() {
    sed -n "s/^$1 //p" spools/.clusrun-spool.*/status
}

has_lines() {
    [[ -e $1 && $(wc -l <"$1") -ge $2 ]]
}

# leave_running ARGUMENT...: runs on `node` something like `held_command; seq 50000 >&2`, and takes
# the way to the node away for good. resume_directly then goes round the relay.
leave_running() {
    local relay_pid
    mkdir -p spools
    start_sshd server
    DIRECT=$PORT
    start_relay server node=down:100000:cut
    start clusrun -w node -d out -q --reconnect-for 1 --spool-dir "$SCRATCH/spools" "$@"
    wait_until has out/node.out one
    read -r relay_pid _ <"$RELAY/pid"
    kill "$relay_pid"
    touch go
    finish
    assert_status 4
}

resume_directly() {
    run clusrun resume -q -o "Port=$DIRECT" -o HostKeyAlias="[127.0.0.1]:$DIRECT" out
}
