# Under ulimit -v and -u: fewer threads, or an error that names the limit.

# shellcheck source=native.sh
source "$TOP/tests/e2e/native.sh"

need_plain_build() {
    [[ -z ${SANITIZER:-} ]] || skip "a sanitizer needs threads and address space of its own"
}

# Sets AS_STRANGER to the words that run clusrun for a user who has no other processes, since the
# limit counts them all, and does not hold for root. It goes on to read root's files.
become_stranger() {
    ((EUID == 0)) || skip "a user without processes needs root"
    need_native # ssh refuses a user who has no account
    AS_STRANGER=(setpriv --reuid $((2000000 + $$)) --inh-caps +dac_override
        --ambient-caps +dac_override "$CLUSRUN" -F "$SSH_CONFIG")
    echo "User root" >>"$SSH_CONFIG"
}

test_little_address_space_is_enough_for_many_threads_and_large_stacks() {
    need_plain_build
    (($(ulimit -Hs | sed s/unlimited/400000/) < 400000)) || ulimit -Ss 400000
    run prlimit --as=300000000 clusrun -w 'm[1-16]' --threads 16 --stdin <(echo data) cat
    assert_status 0
    assert_equal "$(grep -c ': data$' "$OUT")" 16
}

test_running_out_of_memory_is_said() {
    need_plain_build
    truncate -s 250M known
    run prlimit --as=200000000 --core=0 clusrun -w n1 -o "UserKnownHostsFile=$SCRATCH/known" true
    assert test "$STATUS" -ne 0
    assert_has "$ERR" 'out of memory (see ulimit -v)'
}

test_few_processes_mean_fewer_threads() {
    need_plain_build
    become_stranger
    run prlimit --nproc=12 "${AS_STRANGER[@]}" -w 'm[1-16]' --threads 16 echo hello
    assert_status 0
    assert_equal "$(grep -c ': hello$' "$OUT")" 16
    assert_has "$ERR" 'working with 1 of 16 threads'
}

test_each_thread_that_is_refused_names_the_limit() {
    need_plain_build
    become_stranger
    local limit
    echo hello >input
    for limit in {1..8}; do
        run prlimit --nproc="$limit" "${AS_STRANGER[@]}" -w n1 --stdin input cat
        if ((STATUS == 0)); then
            assert_stdout 'n1: hello'
        else
            assert test "$STATUS" -le 2
            assert_has "$ERR" 'ulimit -u'
        fi
    done
    assert_status 0

    run prlimit --nproc=1 "${AS_STRANGER[@]}" -w n1 true
    assert_status 1
    run prlimit --nproc=3 "${AS_STRANGER[@]}" -w n1 -R local true
    assert_status 1
    assert_has "$ERR" 'ulimit -u'
}
