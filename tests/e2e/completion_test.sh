# Tab completion: what the program offers, and what real shells make of it.

assert_offers() {
    run "$CLUSRUN" --complete "$1"
    assert_status 0
    assert_stdout_unordered "${@:2}"
}

test_offers() {
    assert_offers 'clusrun keys' keyscan
    assert_offers 'clusrun --dry' --dry-run
    assert_offers 'clusrun nodes --dry'
    assert_offers 'clusrun -g g' GPU
    assert_offers 'clusrun nodes --format m' mpich msmpi
    assert_offers 'clusrun --color=a' --color=auto --color=always
    assert_offers "clusrun -w 'n1,@C" n1,@CPU
    assert_offers 'clusrun -a -x n' n{1..8}
    assert_offers 'clusrun /NodeGroup:C' /NodeGroup:CPU
    assert_offers 'clusrun /inter' /interleaved
    assert_offers 'clusrun -w n1 ls --dry'
    assert_offers 'clusrun -d '
    assert_offers ''
    mkdir 'my lists'
    echo 'rack[1-2]' >'my lists/racks'
    assert_offers 'clusrun -I my\ lists -w r' rack1 rack2
}

# Each line is completed, and then run by a function that writes its words down.
type_with_tabs() {
    local keys
    terminal_type 'clusrun() { if [ "$1" = --complete ]; then "$CLUSRUN" "$@"; else echo "$*" >>typed; fi; }'
    touch some-file
    for keys in '-g GP' '/nodegroup:CP' '--nodes=n1,@GP' "-w '@CPU!n8" '--stdin some-f'; do
        terminal send-keys -t "$TERMINAL" -l "clusrun $keys"
        terminal_key Tab
        terminal_key Enter
    done
    terminal_type exit
    terminal_finish
    assert_file typed '-g GPU' /nodegroup:CPU --nodes=n1,@GPU '-w @CPU!n8' '--stdin some-file'
}

test_bash() {
    echo "PS1='ready> '; source '$TOP/clusrun/install/completion.bash'" >rc
    terminal_start bash --rcfile rc
    terminal_wait 'ready>'
    type_with_tabs
}

test_zsh() {
    cp "$TOP/clusrun/install/completion.zsh" "$HOME/_clusrun"
    echo "PS1='ready> '; fpath=(~ \$fpath); autoload compinit; compinit -u" >"$HOME/.zshrc"
    terminal_start zsh -d
    terminal_wait 'ready>'
    type_with_tabs
}
