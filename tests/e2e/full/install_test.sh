# Installing from a clone, the tarball and the packages, then using the result as an ordinary user.
# These take the committed state of the checkout.

export APT_PACKAGES="git dpkg-dev rpm binutils" DNF_PACKAGES="git rpm-build binutils" TIME_LIMIT=600

clone() {
    git -C "$TOP" rev-parse HEAD >/dev/null 2>&1 || skip "this is not a git checkout"
    git -c safe.directory='*' clone -q "file://$TOP" source
}

# run_main_job PROGRAM: with nothing of the checkout, and without root.
run_main_job() {
    local as_user=() home=$SCRATCH/user
    mkdir -p "$home/.config/clusrun/hostlists"
    echo 'n[1-4]' >"$home/.config/clusrun/hostlists/GPU"
    cp "$KEYS/id_ed25519" "$KNOWN_HOSTS" "$home"
    {
        printf '%s\n' "User $USER" "UserKnownHostsFile $home/known_hosts" "IdentityFile $home/id_ed25519"
        cat "$CLUSTER/hosts"
    } >"$home/ssh_config"
    if ((EUID == 0)); then
        chown -R nobody: "$home"
        as_user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    fi
    run env -i -C "$home" HOME="$home" PATH=/usr/bin:/bin "${as_user[@]}" \
        "$1" -F ssh_config -g GPU -d out 'echo on $TEST_NODE'
    assert_status 0
    assert_file "$home/out/n3.out" 'on n3'
    assert_json "$home/out/results.jsonl" 'select(.state == "ok") | .transport' "$NATIVE"{,,,}
}

# use_the_links PREFIX: with that one folder on the PATH, each name is the tool's.
use_the_links() {
    local folder=$1/lib/clusrun/compat
    assert_equal "$(ls "$folder")" \
        "$(grep -o '{"[a-z-]*"' "$TOP/clusrun/compat/tool.c" | tr -d '{"' | sort)"
    run env PATH="$folder:/bin" bash -c \
        'pdsh -R exec -w "$(nodeset -f n1 n2)" echo same | dshbak -c | sed -n 2p; command -v pdsh'
    assert_stdout 'n[1-2]' "$folder/pdsh"
}

test_install_from_the_tarball_of_a_clone_and_uninstall() {
    local stage="$SCRATCH/a stage"
    clone
    make -s -C source dist
    tar -xf source/build/clusrun-*.tar.gz
    rm -rf source
    make -s -C clusrun-* -j2 install DESTDIR="$stage" PREFIX=/opt/site >/dev/null
    assert test -f "$stage/opt/site/share/man/man5/clusrun-output.5"
    assert test -f "$stage/opt/site/share/zsh/site-functions/_clusrun"
    run "$stage/opt/site/bin/clusrun" nodes --format count -g big \
        -I "$stage/opt/site/share/clusrun/hostlists/big-small"
    assert_stdout 64
    assert_equal "$(ls "$stage/opt/site/share/clusrun/checks")" "$(printf '%s.yaml\n' base gpu mpi)"
    assert test -f "$stage/opt/site/share/clusrun/runbooks/config-change.yaml"
    assert test -f "$stage/opt/site/share/clusrun/cron/clusrun-health"
    run_main_job "$stage/opt/site/bin/clusrun"
    use_the_links "$stage/opt/site"

    touch "$stage/opt/site/bin/other"
    make -s -C clusrun-* uninstall DESTDIR="$stage" PREFIX=/opt/site
    assert_equal "$(find "$stage" -type f -o -name '*clusrun*')" "$stage/opt/site/bin/other"
}

test_install_from_the_deb() {
    need_command dpkg-shlibdeps
    clone
    make -s -C source deb >/dev/null
    mv source/build/clusrun_*.deb package.deb
    rm -rf source
    # A copy of the machine's package database lets dpkg check the dependencies.
    mkdir -p root/var/lib/dpkg/{info,updates}
    cp /var/lib/dpkg/status root/var/lib/dpkg/
    cp /var/lib/dpkg/info/format root/var/lib/dpkg/info/
    run env PATH="$PATH:/usr/sbin:/sbin" dpkg --root="$SCRATCH/root" --log=dpkg.log \
        --force-not-root --install package.deb
    assert_status 0
    assert test -f root/usr/share/man/man1/clusrun.1.gz
    assert test -f root/usr/share/clusrun/runbooks/slurm-upgrade.yaml
    assert_equal "$(dpkg-deb --field package.deb Maintainer)" 'clusrun maintainers'
    run readelf --dynamic --dyn-syms --wide root/usr/bin/clusrun
    assert_matches "$OUT" 'Flags: NOW PIE'
    assert_has "$OUT" __stack_chk_fail
    assert_matches "$OUT" 'printf_chk'
    run_main_job "$SCRATCH/root/usr/bin/clusrun"
    use_the_links "$SCRATCH/root/usr"
}

test_install_from_the_rpm() {
    local module modules package
    clone
    run make -s -C source rpm
    assert_status 0
    mv source/build/clusrun-*.rpm .
    rm -rf source
    package=$(compgen -G "clusrun-[0-9]*.$(uname -m).rpm")

    # Building needs the libraries that the Makefile names, and running needs them and ssh.
    run rpm -qp --requires clusrun-*.src.rpm
    read -ra modules < <(sed -n 's/^MODULES := //p' "$TOP/Makefile")
    assert test "${#modules[@]}" -ge 8
    for module in "${modules[@]}"; do
        assert_has "$OUT" "pkgconfig($module)"
    done
    run rpm -qp --requires "$package"
    assert_has "$OUT" libssh2.so.1
    assert_has "$OUT" openssh-clients
    run rpm -qp --queryformat '%{PACKAGER} %{URL}\n' "$package"
    assert_stdout '(none) (none)'

    mkdir root
    rpm2archive - <"$package" | tar -C root -xzf -
    # Compressing the pages is up to rpm, and on Debian 12 it does not.
    assert compgen -G "root/usr/share/man/man1/clusrun.1*"
    assert test -f root/usr/share/clusrun/checks/base.yaml
    assert test -f root/usr/share/clusrun/runbooks/rolling-reboot.yaml
    run readelf --dynamic root/usr/bin/clusrun
    assert_matches "$OUT" 'Flags: NOW PIE'
    run_main_job "$SCRATCH/root/usr/bin/clusrun"
    use_the_links "$SCRATCH/root/usr"
}
