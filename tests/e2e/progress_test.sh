# The progress line and colour, on a real terminal.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

screen_matches() {
    terminal_read
    grep -qE -e "$1" "$OUT"
}

shows_another_time() {
    terminal_shows ' so far' && not has "$OUT" "$1"
}

test_the_line_ticks_in_silence_names_the_slow_nodes_and_leaves_no_trace() {
    start_silent_listener mute
    terminal_start clusrun -w 'n[1-3],mute' -t 100 "case \$TEST_NODE in
        n1) echo first;; n2) exit 3;; n3) $(wait_for_go); echo last;; esac"
    wait_until screen_matches '^\[#+\.+\]  2/4 done  2 running  1 failed .* left  slowest: n3 [0-9]+s, mute connecting'
    local shown
    shown=$(grep -oE ' [0-9ms]+ so far' "$OUT")
    wait_until shows_another_time "$shown"
    terminal_wait ' n2 failed: exit 3'
    touch go
    terminal_wait '3/4 done'
    terminal_key C-c
    terminal_finish
    # The notice is left out if the node has stopped by then.
    grep -vxF -e '' -e 'clusrun: stopping 1 node; a second Ctrl-C leaves at once' "$OUT" |
        sed -E 's/[0-9-]{10} [0-9:]{8}/TIME/' >screen
    assert_file screen 'n1: first' 'clusrun: TIME n2 failed: exit 3' 'n3: last' \
        'clusrun: 4 nodes: 2 ok, 1 failed, 1 cancelled' '  failed      n2: exit 3' \
        '  cancelled   mute: interrupted before the command was sent'
}

test_the_line_never_mixes_with_output() {
    terminal_start clusrun -R local -w 'n[1-3]' --no-summary "$(wait_for_go)"'
        for i in $(seq 25); do echo $i; printf e >&2; sleep .02; echo $i >&2; done
        test $CLUSRUN_NODE = n1 || exit 0; printf "%070000d\n" 0 | tr 0 "\1"; sleep .1'
    terminal_wait '3 running'
    touch go
    terminal_finish
    assert_status 0
    assert_equal "$(grep -cE '^n[1-3]: e?[0-9]+$' "$OUT")" 150
    assert_equal "$(grep -vE '^(n[1-3]: e?[0-9]+)?$' "$OUT" | sed 's/\\x01//g')" 'n1: '
}

# Returns once another run has drawn its line and then moved its clock on. Any line that was going
# to be drawn has had its turn by then, however slow the machine is.
let_a_line_be_redrawn() {
    echo "until [ \$(grep -o '[0-9]*s so far' $SCRATCH/witness | uniq | wc -l) -gt 1 ]; do sleep .05; done" >await
    record_terminal "clusrun -R local -w n1 sh $SCRATCH/await" '' witness
}

test_the_line_stays_away_from_a_password_prompt() {
    cp "$KEYS/id_ed25519" locked
    ssh-keygen -q -p -N 'open sesame' -a 1 -f locked
    add_host n1 "$(node_port n1)" "IdentityFile $SCRATCH/locked"
    # The second node starts only once the line shows, and then asks.
    terminal_start clusrun -w n2,n1 -f 1 --no-summary "$(wait_for_go); echo in"
    terminal_wait '0/2 done'
    touch go
    terminal_wait passphrase
    let_a_line_be_redrawn
    terminal_read
    assert_lacks "$OUT" 'done'
    terminal_type 'open sesame'
    terminal_finish
    assert_matches "$OUT" '^clusrun: passphrase[^[]*: *$'
    assert_lacks "$OUT" 'done'
    assert_has "$OUT" 'n1: in'
}

test_each_round_has_its_line() {
    terminal_start clusrun -R local -w 'n[1-2]' -b --every 0.1 --count 2 \
        "cd $SCRATCH; test -e \$CLUSRUN_NODE && { $(wait_for_go); echo again; }; touch \$CLUSRUN_NODE"
    terminal_wait '2 nodes: 2 ok'
    terminal_wait '0/2 done'
    touch go
    terminal_finish
    assert_matches "$OUT" '^again$'
    assert_lacks "$OUT" running
}

# record_terminal COMMAND TERM FILE: keeps every byte that the terminal gets.
record_terminal() {
    SHELL=/bin/sh TERM=${2:-xterm} script -qec "$1" /dev/null >"$3" </dev/null
}

test_pipes_files_and_dumb_terminals_get_no_line_and_no_colour() {
    need_command script
    local run="clusrun -R local -w n1 --no-summary" slow
    slow="'printf x >>$SCRATCH/begun; $(wait_for_go); echo text'"
    local shows="'until grep -q running $SCRATCH/NAME; do sleep .1; done; echo text'"
    record_terminal "$run $slow | cat" '' piped &
    record_terminal "$run --progress always $slow >file 2>&1" '' filed &
    record_terminal "$run --progress never --color never $slow" '' declined &
    record_terminal "$run $slow" dumb dumb &
    record_terminal "$run --progress always ${shows/NAME/always} | cat" '' always &
    record_terminal "NO_COLOR=1 $run ${shows/NAME/plain}" '' plain &
    record_terminal "$run ${shows/NAME/colored}" '' colored &
    wait_until has begun xxxx
    let_a_line_be_redrawn
    touch go
    wait
    assert_file piped $'n1: text\r'
    assert_file filed
    assert_file file 'n1: text'
    assert_file declined $'n1: text\r'
    assert_file dumb $'n1: text\r'
    assert_has always '0/1 done  1 running  0 failed'
    assert_has plain $'\r\033[Kn1: text'
    assert not grep -qE $'\033\\[[0-9;]*m' plain
    assert_has colored $'\r\033[K\033[36mn1:\033[0m text'
}

test_a_round_of_checks_has_its_line() {
    echo "checks: [{name: a, run: 'until test -e $SCRATCH/go; do sleep .05; done'}]" >c.yaml
    terminal_start "$CLUSRUN" check -R local -w a --every 1 --count 1 c.yaml
    terminal_wait '0/1 done'
    touch go
    terminal_finish
    assert_status 0
    assert_lacks "$OUT" '0/1 done'
}
