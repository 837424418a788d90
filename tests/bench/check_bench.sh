# Twenty checks beside one command. The aim is at most 1.5 times its controller CPU.

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}

on_nodes() {
    "$CLUSRUN" "$1" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" "${@:2}"
}

bench() {
    local round before name
    echo 'KexAlgorithms curve25519-sha256' | cat - "$SSH_CONFIG" >ssh_config
    echo checks: >twenty.yaml
    for round in 1 2 3 4; do
        cat >>twenty.yaml <<END
  - {name: kernel$round, run: uname -r, same: true}
  - {name: system$round, run: uname -s, equals: Linux}
  - {name: files$round, run: ulimit -n, min: 64, max: unlimited}
  - {name: mounts$round, run: grep -m1 ' / ' /proc/mounts, match: ' r[wo][, ]'}
  - {name: cpus$round, run: getconf _NPROCESSORS_ONLN, outlier: 25%}
END
    done

    for ((round = 0; round < ROUNDS; round++)); do
        before=$(logins)
        measure command on_nodes run true
        measure nagios on_nodes check twenty.yaml
        measure prometheus on_nodes check --format prometheus --output twenty.prom twenty.yaml
        expect logins $(($(logins) - before)) $((3 * NODES))
        expect 'the status line' "$(sed 's/ |.*//; q' nagios.out)" "CHECK OK: 20 checks passed on $NODES nodes"
        expect 'passing series' "$(grep -c '^clusrun_check_status.* 0$' twenty.prom)" $((20 * NODES))
    done

    printf 'check: %s nodes, fanout %s, medians of %s rounds\n\n' "$NODES" "$FANOUT" "$ROUNDS"
    local -A titles=([command]='"true"' [nagios]='20 checks' [prometheus]='20 checks into a Prometheus file')
    table Work 'Wall, s' 'Controller CPU, s' "CPU / one command's"
    for name in command nagios prometheus; do
        row "${titles[$name]}" "$(calculate %.2f "$(median $name.wall)")" \
            "$(calculate %.2f "$(median $name.cpu)")" \
            "$(calculate %.2f "$(median $name.cpu) / $(median command.cpu)")"
    done
}
