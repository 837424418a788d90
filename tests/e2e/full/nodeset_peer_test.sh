# The link named nodeset beside the real one. SEED and CASES choose the random calls.
export APT_PACKAGES=clustershell DNF_PACKAGES=clustershell TIME_LIMIT=600

# shellcheck source=tests/e2e/compat/clush.sh
source "$TOP/tests/e2e/compat/clush.sh"

# Each line of stdin is the arguments of one call, split at blanks.
all_alike() {
    local words
    while read -ra words; do
        assert_like_peer nodeset "${words[@]}"
    done
}

test_sets() {
    set_up_clustershell
    all_alike <<'END'
-f n3 n1 n2 n10 n09 n010 login a1 a-1 a1b a.b 10.0.0.1 10.0.0.2
-e n[8-11] n[08-11] b a r[1-2]n[9-10]
-c n[1-100/7] n1
-f n[1-9]!n5&n[2-8]^n[8-10]
-f n[1-9] -x n2 -i n[1-5] -X n[5-6] n20
--fold n[1-9] --exclude n2 --intersection n[1-5] --xor n7
-f n1 -x n1
-e n1 -x n1
-c n1 -x n1
-e -S \n n[1-3]
-e --separator=,\t n[1-3]
-e -O %s-ib n[1-3]
-f -O %s-ib0 n[1-3]
-f --split=3 n[1-10] a
-e --split 4 n[1-2]
-c --split 3 n[1-10]
-f -I 0,2-3,50 n[5-20] a
-f r[1-2]n[1-4]!r1n2
-f n[1-2]0 n1[1-2]
-f n[3-1]
-f n[1-
-f -e n1
n1
END
}

test_stdin() {
    set_up_clustershell
    printf 'n1 n2 # n9\r\n\n\tn[4-6],a\n' >input
    INPUT=input all_alike <<'END'
-f
-f -x n5
-f -x n5 -i n[4-9]
-f n[1-9] -x -
-e n7 -
END
    assert_like_peer nodeset -f $'n1\nn2'
    assert_like_peer nodeset -f
}

test_groups() {
    set_up_clustershell
    all_alike <<'END'
-f @web
-f @Web @rack[2,10]
-f @both!@web
-f @unknown
-f @roles:web
-f @roles:far
-f -s roles @web
-f -a
-f -a -s roles -x n1
-f @roles:*
-f @@
-e @@roles
-f n[1-2]* *8
-f N*
-f @broken:a
-f @nowhere:a
-f -s nowhere n1
-l
-ll
-lll
-l -s roles
-ll -s roles -G
-l n1
-lll n[2-3]
-ll -s back n[1-2]
-LL
-r n[1-7]
-r n[1-2,5-6,8] x
-r -s roles n[1-2,7]
-r -G -s roles n[1-7]
-r -s back n[1-3]
-r x
END
    NORMALIZE="sort" assert_like_peer nodeset --list-sources
}

# Sets $SET to a random term. Each shape has one number that varies.
random_term() {
    local shapes=('n%s' 'n%s' 'n%s' 'n%s-ib' 'node%s' 'r1c%s' 'n%s.lab' 'N%s' '10.0.0.%s')
    local shape=${shapes[RANDOM % ${#shapes[@]}]} ranges=() count first width range
    for ((count = RANDOM % 3; count >= 0; count--)); do
        first=$((RANDOM % 4 ? RANDOM % 20 : 90 + RANDOM % 20))
        width=$((RANDOM % 4 ? 1 : 3))
        [[ $shape != 10.* ]] || width=1
        printf -v range '%0*d-%0*d' "$width" "$first" "$width" $((first + RANDOM % 15))
        ((RANDOM % 5)) || range+=/$((2 + RANDOM % 3))
        ranges+=("$range")
    done
    SET=${shape/\%s/[$(IFS=, && echo "${ranges[*]}")]}
}

test_random_calls() {
    set_up_clustershell
    RANDOM=${SEED:-1}
    local commands=(-f -f -f -e -c '-f --split=3' '-e --split=2' '-f -I 1-5,9')
    local joints=(',' ',' ' ' ' ' '!' '&' '^' ' -x ' ' -i ' ' -X ') call cases terms
    for ((cases = ${CASES:-60}; cases > 0; cases--)); do
        random_term
        call="${commands[RANDOM % ${#commands[@]}]} $SET"
        for ((terms = RANDOM % 6; terms > 0; terms--)); do
            random_term
            call+=${joints[RANDOM % ${#joints[@]}]}$SET
        done
        all_alike <<<"$call"
    done
}

# Names in which two or three numbers vary, and which fill no grid.
test_random_grids() {
    set_up_clustershell
    RANDOM=${SEED:-1}
    local commands=(-f -f -e '-f --split=3' '-e --split=2' '-f -I 1-5,9') cases count text
    for ((cases = ${CASES:-60} / 2; cases > 0; cases--)); do
        text="r[1-$((2 + RANDOM % 9))]n[1-12]!r$((RANDOM % 4))n[$((RANDOM % 6))-9]"
        text+="^r[2-$((2 + RANDOM % 12))]n$((RANDOM % 14))"
        for ((count = RANDOM % 60; count > 0; count--)); do
            text+=",c$((8 + RANDOM % 4))s0$((RANDOM % 4))b$((RANDOM % 4))"
            text+=",10.0.$((RANDOM % 12)).$((RANDOM % 12))"
        done
        all_alike <<<"${commands[RANDOM % ${#commands[@]}]} $text"
    done
}
