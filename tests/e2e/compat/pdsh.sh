# What the tests of the links named pdsh, pdcp and rpdcp share.

# shellcheck source=tests/e2e/compat/helpers.sh
source "$TOP/tests/e2e/compat/helpers.sh"

# Makes the links, host files and a genders file, and points pdsh and its links at the cluster.
prepare_pdsh() {
    make_links
    unset WCOLL FANOUT DSHPATH PDSH_SSH_ARGS SLURM_JOBID
    export DSHGROUP_PATH=$SCRATCH/groups
    export PDSH_RCMD_TYPE=ssh PDSH_SSH_ARGS_APPEND="-F $SSH_CONFIG" PDSH_GENDERS_DIR=$SCRATCH
    mkdir lists
    printf '%s\n' '# racks' 'n[1-2] # first' '' '#include more' '  n5,n6' >lists/hosts
    printf '%s\n' n4 '#include ./last' >lists/more
    echo n8 >last
    printf '%s\n' 'n[1-3] compute,altname=m%n,rack=1' 'n10 compute,GPU,rack=2' 'n4 all,gpu,rack=2' \
        'admin pdsh_all_skip,gpus=4 # no GPU group' 'z' >genders
}
