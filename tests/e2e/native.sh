# For tests that need the native transport to log in to the shared cluster.

need_native() {
    run clusrun -R native -w n1 true
    ((STATUS == 0)) || skip "this libssh2 is too old for the cluster's keys"
}
