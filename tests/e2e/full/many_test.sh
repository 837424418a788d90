# Many short commands.

export TRANSPORTS="native openssh" TIME_LIMIT=600

test_none_of_500_stalls() {
    run clusrun -w 'm[1-500]' -f 8 -u 60 true
    assert_status 0
    assert_has "$ERR" '500 ok'
}
