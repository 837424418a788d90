# Job files that were copied from a web page, with its no-break spaces.

SPACE=$'\xc2\xa0'

test_pbs_directive_is_read_and_the_body_is_kept() {
    local line
    for line in "#PBS$SPACE-l nodes=2" "#PBS -l${SPACE}nodes=2" "$SPACE#PBS -l nodes=2$SPACE"; do
        printf '%s\n' '#PBS -N pasted' "$line" "echo \$(wc -l <\$PBS_NODEFILE) 'a${SPACE}b' >$SCRATCH/seen" >job.pbs
        run clusrun job -R local -w 'n[1-2]' job.pbs
        assert_status 0
        assert_file seen "2 a${SPACE}b"
    done
}

test_jsdl_names_the_space_and_its_line() {
    printf '%s\n' '<JobDefinition>' "<JobDescription${SPACE}id='a'/>" '</JobDefinition>' >job.jsdl
    run clusrun job -R local -w n1 job.jsdl
    assert_status 2
    assert_has "$ERR" 'job.jsdl:2: a no-break space'
}
