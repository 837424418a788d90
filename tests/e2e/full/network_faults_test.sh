# Connections that are cut, reset or paused at random bytes. Whatever happens, ok means the exact
# bytes, and nothing runs twice. With --durable the controller is killed too, and every node must end
# ok. CASES is the number for each test and transport, and SEED picks them.

export TRANSPORTS="native openssh" TIME_LIMIT=$((300 + ${CASES:-0}))

BATCH=20 # cases in one call, each a node with a fault of its own
SIZES=(300000 1 70000 3000)

# All names lead to one server, which tells them apart by the address that the relay gives each.
# A session starts in its node's folder, where `runs` counts the work: put and get run tar.
start_nodes() {
    LOGIN_SHELL=bash start_sshd server
    mkdir bin
    printf '%s\n' '#!/bin/sh' 'echo >>"$HOME/runs"' "exec $(command -v tar) \"\$@\"" >bin/tar
    chmod +x bin/tar
    echo "address=\${SSH_CLIENT%% *}; HOME=$SCRATCH/nodes/f\${address##*.} PATH=$SCRATCH/bin:\$PATH; cd" \
        >"$NODE_HOME/.bashrc"
    cp "$TEST_DIR/hosts" hosts
}

# make_data SIZE: the bytes to move, and a script that must arrive whole to print them.
make_data() {
    openssl enc -aes-128-ctr -K "$(printf %032x "$RANDOM")" -iv "$(printf %032x 0)" \
        -in <(head -c "$1" /dev/zero) -out data
    { echo 'echo >>runs; base64 -d <<END' && base64 data && echo END && echo 'cat >&2'; } >script
}

# call WORK NAME=FAULT...: does the work on those names, and leaves the results in $OUT.
call() {
    local nodes=(-w "f[1-$(($# - 1))]" --format json -d out) names=("${@:2}") node
    rm -rf nodes out got
    mkdir -p nodes
    (cd nodes && mkdir "${names[@]%%=*}")
    [[ $1 != put ]] || for node in nodes/*; do echo old >"$node/data"; done
    cp hosts "$TEST_DIR/hosts"
    start_relay server "${@:2}"
    case $1 in
    run) run clusrun "${nodes[@]}" "echo >>runs; cat $SCRATCH/data" ;;
    raw) run clusrun "${nodes[@]}" --raw "echo >>runs; cat $SCRATCH/data" ;;
    script) run clusrun "${nodes[@]}" --script script ;;
    durable) call_durable "echo >>runs; cat $SCRATCH/data; sleep 0.2; cat $SCRATCH/data >&2" ;;
    durable_script) call_durable --stdin data --script script ;;
    put) run clusrun put "${nodes[@]}" data . ;;
    get) run clusrun get "${nodes[@]}" "$SCRATCH/data" got ;;
    esac
}

count_lines() {
    if [[ -e out/results.jsonl ]]; then wc -l <out/results.jsonl; else echo 0; fi
}

# kill_within LINES: kills the controller a moment after the record has grown by up to so many lines.
kill_within() {
    local lines=$(($(count_lines) + RANDOM % $1))
    while (($(count_lines) < lines)) && process_alive "$RUN_PID"; do sleep 0.005; done
    sleep "$((RANDOM % 30))e-3"
    ! kill -KILL "$RUN_PID" 2>/dev/null || echo >>kills
}

# call_durable ARGUMENT...: kills the controller up to three times, and goes on with `resume` or
# `attach` until no node is left. A kill comes before many faults, so every third batch starts with none.
call_durable() {
    local words tries first=("${nodes[@]}" --durable --spool-dir "$SCRATCH/spools" "$@")
    mkdir -p spools
    for ((tries = 0, STATUS = 1; STATUS != 0; tries++)); do
        ((tries < 12)) || fail "the run does not end: $(<out/summary.txt)"
        words=(resume out)
        ((RANDOM % 3)) || words=(attach out)
        [[ -e out/results.jsonl ]] || words=("${first[@]}")
        start clusrun "${words[@]}"
        ((${#names[@]} < BATCH || tries >= 3 || tries + batch % 3 == 0)) || kill_within $((3 * BATCH / (tries + 1)))
        finish 2>/dev/null
        assert_lacks "$ERR" ' lost '
        wait_until is_collector_gone
    done
    run "$CLUSRUN" report --format json out
}

# The one that `attach` starts goes on without it.
is_collector_gone() {
    not pgrep -f -- "$SSH_CONFIG.* out\$" >/dev/null
}

end_relay() {
    local pid
    read -r pid _ <"$RELAY/pid"
    kill "$pid"
}

count_runs() {
    RUNS=0
    [[ ! -e nodes/$1/runs ]] || RUNS=$(wc -l <"nodes/$1/runs")
}

has_both_sizes() {
    (($(wc -l <"$RELAY/sizes") == 2))
}

# A call with no fault shows how many bytes go each way, and what running once looks like.
measure() {
    call "$1" f1=up:999999999:cut f2=down:999999999:cut
    assert_status 0
    wait_until has_both_sizes
    end_relay
    BYTES=([up]=$(sed -n 's/^f1 //p' "$RELAY/sizes") [down]=$(sed -n 's/^f2 //p' "$RELAY/sizes"))
    count_runs f1
    ONCE=$RUNS
    assert test "$ONCE" -ge 1
}

# Sets FAULT. The login and the last bytes are short, but most of the decisions are made there.
choose_fault() {
    local directions=(up down) actions=(cut reset cut reset pause=0.2 pause=1.5) direction size offset
    direction=${directions[RANDOM % 2]}
    size=${BYTES[$direction]}
    offset=$(((RANDOM << 15 | RANDOM) % size))
    case $((RANDOM % 4)) in
    0) offset=$((offset % 7000)) ;;
    1) offset=$((size - offset % 600)) ;;
    esac
    ((RANDOM % 40)) || actions=(pause=7)
    FAULT=$direction:$offset:${actions[RANDOM % ${#actions[@]}]}
}

# judge WORK NODE STATE FAULT
judge() {
    local file=out/$2.out what
    what="$2 is $3 after $4 ($(wc -c <data) bytes)"
    [[ $1 != put ]] || file=nodes/$2/data
    [[ $1 != get ]] || file=got/$2/data
    count_runs "$2"
    ((RUNS <= ONCE)) || fail "$what, and its work ran twice"
    [[ $1 != durable* || $3 == ok ]] || fail "$what, though it is durable"
    [[ $1 != durable* ]] || cmp -s data "out/$2.err" || fail "$what, but its stderr is wrong"
    case $3 in
    ok)
        cmp -s data "$file" || fail "$what, but its bytes are wrong"
        ((RUNS == ONCE)) || fail "$what, but its work did not run"
        ;;
    unreachable) ((RUNS == 0)) || fail "$what, but its work ran" ;;
    lost) ;;
    *) fail "$what, which is not the network's fault" ;;
    esac
    [[ $3 == ok || $4 != *pause* ]] || fail "$what, though the connection only paused"
    # A file is whole or as it was, and output is never wrong, only short.
    case $1 in
    put) cmp -s data "$file" || [[ $(<"$file") == old ]] ;;
    get) [[ ! -e $file ]] || cmp -s data "$file" ;;
    *) [[ ! -e $file ]] || cmp -s -n "$(wc -c <"$file")" data "$file" ;;
    esac || fail "$what, and its file is damaged"
    echo "$3" >>states
}

try_faults() {
    local batch node state plans cases=${CASES:-40}
    local -A BYTES
    RANDOM=${SEED:-1}
    start_nodes
    for ((batch = 0; batch * BATCH < cases; batch++)); do
        if ((batch % 5 == 0 || batch < ${#SIZES[@]})); then
            make_data "${SIZES[batch % ${#SIZES[@]}]}"
            measure "$1"
        fi
        plans=()
        for ((node = 1; node <= BATCH; node++)); do
            choose_fault
            plans+=("f$node=$FAULT")
        done
        call "$1" "${plans[@]}"
        end_relay
        cat "$RELAY/faults" >>faults
        while read -r node state; do
            judge "$1" "$node" "$state" "${plans[${node#f} - 1]#*=}"
        done < <(jq -r '"\(.node) \(.state)"' "$OUT")
        assert_status "$(jq -s 'if all(.state == "ok") then 0 else 1 end' "$OUT")"
    done
    assert_equal "$(wc -l <states)" $((batch * BATCH))
    assert_has states ok
    if [[ $1 == durable* ]]; then
        assert test -s kills -a "$(wc -l <faults)" -gt $((cases / 4))
        echo "$(wc -l <kills) kills; $(find spools -mindepth 1 -maxdepth 1 | wc -l) spools left to age"
    else
        assert test "$(wc -l <faults)" -gt $((cases / 2))
        assert_has states lost
    fi
    echo "$(wc -l <faults) faults struck: $(sort states | uniq -c | xargs)"
}

test_run() { try_faults run; }
test_raw() { try_faults raw; }
test_script() { try_faults script; }
test_durable() { try_faults durable; }
test_durable_script() { try_faults durable_script; }
test_put() { try_faults put; }
test_get() { try_faults get; }
