# The rounds of an hour of `--every 1s`, back to back: neither memory nor descriptors may grow.

NODES=${NODES:-4}
REPEATS=${REPEATS:-3600}

# Reads results, and after each looks at the process whose id is in `pid`. Prints the number of good
# results, then its anonymous memory (KB) and its descriptors in the second tenth of the run and in
# the last. Each figure is the least seen, which leaves out what a round holds while it runs.
watch_results() {
    perl -e '
        my ($total, $good, $pid, %least) = @ARGV;
        while (<STDIN>) {
            $good += /"state":"ok"/;
            my $tenth = int(10 * ($. - 1) / $total);
            next unless ($tenth == 1 || $tenth == 9) && $. < 0.97 * $total;
            $pid ||= 0 + `cat pid`;
            open my $status, "<", "/proc/$pid/status" or next;
            my ($memory) = map /^RssAnon:\s*(\d+)/, <$status> or next;
            my %now = (memory => $memory, descriptors => scalar(() = glob "/proc/$pid/fd/*"));
            for (grep $now{$_}, keys %now) {
                $least{$_}{$tenth} = $now{$_} if $now{$_} < ($least{$_}{$tenth} // 1e18);
            }
        }
        print join(" ", $good + 0, map @{$least{$_}}{1, 9}, qw(memory descriptors)), "\n"' "$1"
}

repeat() {
    sh -c 'echo $$ >pid; exec "$@"' - "$CLUSRUN" -F "$SSH_CONFIG" -R "$1" -t 120 -w "m[1-$NODES]" \
        --format json --every 1ms --count "$REPEATS" 'echo $$' | watch_results $((NODES * REPEATS))
}

bench() {
    local transport before good early late early_fds late_fds
    printf 'endurance: %s rounds on %s nodes, with new output in each\n\n' "$REPEATS" "$NODES"
    table Transport 'Wall, s' 'Memory early, KB' 'Late, KB' 'Descriptors early' Late
    for transport in native openssh; do
        before=$(logins)
        measure "$transport" repeat "$transport"
        read -r good early late early_fds late_fds <"$transport.out"
        expect "results on $transport" "$good" $((NODES * REPEATS))
        expect "logins on $transport" $(($(logins) - before)) "$NODES"
        [[ $late_fds ]] || die "The run on $transport ended before it could be looked at"
        row "$transport" "$(calculate %.1f "$(<"$transport.wall")")" "$early" "$late" \
            "$early_fds" "$late_fds"
    done
}
