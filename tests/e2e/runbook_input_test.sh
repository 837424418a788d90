# Runbooks that are wrong, or saved in an odd way.

# refused LINE CAUSE: for the runbook on stdin, whose first step would leave a trace.
refused() {
    cat >book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_status 2
    assert_has "$ERR" "book.yaml:$1: "
    assert_has "$ERR" "$2"
    assert not test -e ran
}

# refused_step STEP CAUSE
refused_step() {
    refused 3 "$2" < <(printf 'steps:\n  - {name: first, local: touch ran}\n  - %s\n' "$1")
}

test_a_bad_step_gets_its_line_and_cause_and_nothing_runs() {
    refused_step '{name: x}' 'needs one of run, script, local, put, get or check'
    refused_step 'uptime' "write it as '- run: COMMAND'"
    refused_step '{run: a, local: b}' "this step has 'run' already"
    refused_step '{run: a, timout: 1}' "did you mean 'timeout'"
    refused_step '{run: a, timeout: soon}' 'soon'
    refused_step '{run: a, retry_for: -1}' 'retry_for'
    refused_step '{run: a, sudo: maybe}' 'neither true nor false'
    refused_step '{run: a, canary: 1}' 'for the whole run'
    refused_step '{run: }' 'the value is empty'
    refused_step '{run: echo a, b c d}' 'quote the command'
    refused_step 'run: [ -e /etc/x ]' 'quote a command that begins with a bracket'
    refused_step '{run: a, if: [ -e x ]}' 'quote it'
    refused_step 'run: ! grep x y' 'YAML drops a leading !'
    refused_step '{name: First, run: a}' "also named"
    refused_step '{name: "a\nb", run: a}' 'one line'
    refused_step '{put: a}' "needs 'to'"
    refused_step '{run: a, to: b}' "has no 'to'"
    refused_step '{put: book.yaml, to: b, reboot: true}' "a 'put' step has no such option"
    refused_step '{put: absent, to: b}' 'absent'
    refused_step '{script: absent.sh}' 'absent.sh'
    refused_step '{check: absent}' 'absent'
    refused_step '{run: a, stdin: /dev/zero}' 'not a regular file'
    refused_step '{local: a, raw: true}' 'which node it is for'
    refused_step '{run: a, raw: true, sudo: true}' 'cannot be used with'
}

test_a_bad_top_level_is_refused() {
    refused 1 'has no steps' <<<'steps: []'
    refused 1 "put the line 'steps:'" <<<'- local: touch ran'
    refused 2 'unknown key' <<<$'steps: [{local: touch ran}]\nhandlers: []'
    refused 2 "did you mean 'canary'" <<<$'steps: [{local: touch ran}]\noptions: {canry: 1}'
    refused 2 'command line only' <<<$'steps: [{local: touch ran}]\noptions: {all: true}'
    refused 2 'limit of 200 steps' < <(echo steps: && printf '  - local: touch ran\n%.0s' {0..200})
}

test_what_cannot_go_with_a_runbook_is_refused() {
    local words
    echo 'steps: [{local: touch ran}]' >book.yaml
    for words in uptime '--script book.yaml' '--verify true' --reboot --local '--before true' \
        '--sweep 2' '--every 1' '--runbook other.yaml'; do
        # shellcheck disable=SC2086 # split into words
        run clusrun -w n1 --runbook book.yaml $words
        assert_status 2
    done
    run clusrun -w n1 --runbook <(cat book.yaml)
    assert_has "$ERR" 'give a regular file'
    assert not test -e ran
}

test_a_runbook_saved_on_windows_is_the_same() {
    printf '\xef\xbb\xbfSteps:\r\n\r\n  - Name: a\r\n    LOCAL: |\r\n      echo one >log\r\n' >book.yaml
    printf '      echo two >>log\r\n    Retry-For: 1s\r\nON-FAILURE:\r\n' >>book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_status 0
    assert_file log one two
}
