# Trees to copy, and judges of copies.

ODD_NAMES=($'new\nline' $'ends\n' 'back\slash' "it's \"quoted\"" '-rf' '$(touch pwned)' '*' '[a]'
    $'\xff\x81\x01' $'cr\r' ' space ' '..dots' 'größe' "$(printf 'long%.0s' {1..60})")

# make_tree DIR: files of every kind, name and mode.
make_tree() {
    local name
    mkdir -p "$1"/{empty,.hidden/deep} "$1/odd"$'\n dir'
    head -c 300000 /dev/urandom >"$1/data"
    echo 'echo run' >"$1/.hidden/deep/program"
    : >"$1/nothing"
    for name in "${ODD_NAMES[@]}"; do
        echo "$name" | tee "$1/$name" >"$1/odd"$'\n dir'"/$name"
    done
    ln -s data "$1/link"
    ln -s /no/such/place "$1/dangling"
    ln -s .hidden "$1/link_to_directory"
    chmod 751 "$1/.hidden/deep/program" "$1/empty"
    chmod 600 "$1/data"
    chmod 2775 "$1/.hidden/deep"
    touch -d '2001-02-03 04:05:06' "$1/data" "$1/.hidden" "$1"
}

describe_tree() {
    (cd "$1" && find . -type l -printf '%p -> %l\0' -o -printf '%p %y %#m %Ts\0' | sort -z |
        sed -z 's/ d 0[2]/ d 0/' | tr '\0' '\n' | cat -v)
}

# assert_copy ORIGINAL COPY: the same names, bytes, links, modes and times.
assert_copy() {
    assert diff -r --no-dereference "$1" "$2"
    assert_equal "$(describe_tree "$2")" "$(describe_tree "$1")"
}

# Prints what a copy or a script has left behind.
leftovers() {
    find "$@" -name '.clusrun-*'
}

# assert_errors 'NODE STATE: ERROR'...: of a run with --format json.
assert_errors() {
    assert_json "$OUT" '"\(.node) \(.state): \(.error)"' "$@"
}

# stand_in NAME: makes stdin the node's program NAME, for `clusrun -R local`.
stand_in() {
    mkdir -p "$TMPDIR/bin"
    { echo '#!/bin/bash' && echo "PATH=${PATH#"$TMPDIR/bin:"}" && cat; } >"$TMPDIR/bin/$1"
    chmod +x "$TMPDIR/bin/$1"
    [[ $PATH == "$TMPDIR/bin:"* ]] || PATH=$TMPDIR/bin:$PATH
}

# Leaves the node only BusyBox's tools.
use_busybox() {
    local name
    mkdir tools
    for name in $(busybox --list); do
        ln -s "$(command -v busybox)" "tools/$name"
    done
    stand_in node_shell <<<"PATH=$SCRATCH/tools exec /bin/sh \"\$@\""
    export SHELL=$TMPDIR/bin/node_shell
}
