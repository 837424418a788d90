# ClusterShell's config, for the links named clush and nodeset and for the real tools.
# shellcheck source=tests/e2e/compat/helpers.sh
source "$TOP/tests/e2e/compat/helpers.sh"

# Makes the links and a config. The default source, `site`, is commands that log to $SCRATCH/asked.
set_up_clustershell() {
    make_links
    export CLUSTERSHELL_CFGDIR=$SCRATCH/etc
    (umask 022 && write_clustershell_config)
}

write_clustershell_config() {
    mkdir -p etc/groups.d etc/groups.conf.d etc/clush.conf.d
    cat >etc/clush.conf <<END
[Main]
confdir: \$CFGDIR/clush.conf.d
ssh_options: -F $SSH_CONFIG
fanout: 64
color: auto
maxrc: no
node_count: yes
verbosity: 1
END
    cat >etc/groups.conf <<'END'
[Main]
default: site
confdir: $CFGDIR/groups.conf.d
autodir: $CFGDIR/groups.d
END
    : >etc/groups.d/local.cfg # for the source that /etc/clustershell may add
    cat >etc/site <<'END'
web: n[1-2]
rack10: n[5-6]
rack2: n3 n4
Web: n8
both: @web,@rack2
none:
END
    cat >etc/groups.conf.d/sources.conf <<END
[site]
map: echo \$GROUP >>$SCRATCH/asked; sed -n 's/^\$GROUP://p' ../site
list: cut -d: -f1 ../site
[broken]
map: echo n1; exit 1
[back]
map: test \$GROUP = odd && echo n1 n3 || echo n2 n4
reverse: case \$NODE in *[13]) echo odd;; *) echo even;; esac
END
    cat >etc/groups.d/roles.yaml <<'END'
roles:
  db: n7
  web: '@db,n6'
  far: '@site:web'
  all: n[1-7]
END
}
