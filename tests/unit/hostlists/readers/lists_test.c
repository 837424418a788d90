/* The formats of a line a node: plain, genders, Torque, pbsnodes, pssh and MPI. */
#include "tests/unit/hostlists/site.h"

static void plain(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"", " @f="},
        {"# n\xc5\x93uds\n\ncn[1-2],cn5\tcn7 # it's spare\n", "cn1 cn2 cn5 cn7 @f=cn[1-2,5,7]"},
        {"n1, n2,\nn3\n", "n1 n2 n3 @f=n[1-3]"},
        {"n1 n[1-3]!n1\n", "n1 n2 n3 @f=n[1-3]"},
        {"alpha beta\n", "alpha beta @f=alpha,beta"},
        {"n[1, 2] Cores=4\nn2 cores=8\n", "n1(cores=4) n2(cores=8) @f=n[1-2]"},
        {"n1 note=\"fan #2\" addr=%n-ib load=5%%\n", "n1(note=fan #2 addr=n1-ib load=5%) @f=n1"},
        {"n1 note=[old addr=10.0.0.1\n", "n1(note=[old addr=10.0.0.1) @f=n1"},
        {"n1 gpus=2\nn2 gpus=0\nh role=Head gpus=1\n",
         "n1(gpus=2) n2(gpus=0) h(role=Head gpus=1) @all=n[1-2] @GPU=n1 @f=h,n[1-2]"},
        {"n1 ipmi_password=hunter2\n", "n1 @f=n1"},
        {"ops@n1:2201 n2:22\n", "ops@n1:2201 n2:22 @f=n2:22,ops@n1:2201"},
        {"# include the spares\n #include x\nn1\n", "n1 @f=n1"},

        {"n1\nn[3-2]\n", "error: f:2: n[3-2]: the range 3-2 runs backwards"},
        {"n[1-3] !n2\n", "error: f:1: a node set cannot start with '!'"},
        {"n1 cores=many\n", "error: f:1: attribute cores"},
        {"n1 addr=-oProxyCommand\n", "error: f:1: attribute addr"},
        {"n1 port=0\n", "error: f:1: attribute port"},
        {"n1 max_sessions=0\n", "error: f:1: attribute max_sessions"},
        {"n1 note=\"open\n", "error: f:1: a quote is not closed"},
        {"#include f\n", "error: includes form a cycle"},
        {"#include gone\n", "error: gone"},
        {"n1:4\n", "error: say mpi:f"},
        {"n1 4\n", "error: say mpi:f"},
        {"n1 compute,rack=a3\n", "error: say genders:f"},
        {"n1 root\nn2 root\n", "error: say genders:f (or pssh:)"},
        {"n1 np=8\n", "error: say torque:f"},
        {"compute: n1\n", "error: say clustershell:f"},
        {"[web]\nn1\n", "error: say ansible:f"},
        {"n1 ansible_password=hunter2\n", "error: 'ansible_password=' does not belong"},
        {"n1 password=a,b=c\n", "error: 'password=' does not belong"},
        {"NodeName=n1\n", "error: say slurm:f"},
        {"n1\n  state = free\n", "error: say pbsnodes:f"},
    };
    assert_samples("plain:f", samples, COUNT_OF(samples));

    put_tree("in/outer", "n1\n#include inner\nn3\n");
    put_tree("in/inner", "n2\n");
    assert_site("in/outer", "n1 n2 n3 @outer=n[1-3]");
    put_bytes("wide", "\xff\xfen\0001\0", 6);
    assert_site("wide", "error: UTF-16");
}

static void genders(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"cn[1-2]\tcompute,rack=a3 # new\ncn2 big\nspare\n",
         "cn1(rack=a3) cn2(rack=a3) spare @compute=cn[1-2] @big=cn2"},
        {"n1 altname=e%n,image=nfs://s/os:9=x\n",
         "n1(addr.alt=en1 altname=en1 image=nfs://s/os:9=x)"},
        {"n1 gpus=2, big ,rack = a\n", "n1(gpus=2 rack=a) @GPU=n1 @big=n1"},
        {"n1 ib=hdr\nn2 ib\nn3\n", "n1(ib=hdr) n2 n3 @ib=n[1-2]"},
        {"n[1-2]\nn2 pdsh_all_skip\n", "n1 n2 @all=n1 @pdsh_all_skip=n2"},
        {"n[1-2] all\nn2 pdsh_all_skip\n", "n1 n2 @all=n1 @pdsh_all_skip=n2"},
        {"n1 9k=yes\n", "n1"},

        {"n1 a b\n", "error: f:1: a blank stands among the attributes"},
        {"n1 rack=a\nn1 rack=b\n", "error: f:2: n1 has another rack here than at f:1"},
        {"n1 a,\\\n  b\n", "error: f:1: '\\' cannot name a group"},
        {"n1 =x\n", "error: f:1: '' cannot name an attribute"},
        {"n* a\n", "error: no groups or patterns"},
    };
    assert_samples("genders:f", samples, COUNT_OF(samples));
}

static void torque(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"cn1:ts np=16 gpus=2 bigmem\ncn2\tNP = 8 bigmem mom_service_port=15002 # old\n",
         "cn1(cores=16 gpus=2) cn2(cores=8) @GPU=cn1 @bigmem=cn[1-2]"},
        {"cn[1-2] np=4\n", "cn1(cores=4) cn2(cores=4)"},

        {"cn1:4\n", "error: f:1: only ':ts' may follow"},
        {"cn1 np=lots\n", "error: f:1: attribute cores"},
        {"cn1 np=4\ncn1 np=8\n", "error: f:2: cn1 has another cores here than at f:1"},
        {"cn1 np=4 \\\n bigmem\n", "error: f:1: '\\' cannot name a group"},
    };
    assert_samples("torque:f", samples, COUNT_OF(samples));
}

static void pbsnodes(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"cn1\n  state = down, offline\n  np = 16\n  properties = big,ib\n"
         "  status = state=free,ncpus=32\n  gpus = 2\n\ncn2\n\tstate = free\n",
         "cn1(state=down,offline cores=16 gpus=2) cn2(state=free) @GPU=cn1 @big=cn1 @ib=cn1"},
        {"cn1\n Mom = cn1.site\n Port = 15002\n state = free\n queue = long\n"
         "cn2\n Mom = other.site\n state = free\n",
         "cn1(state=free) cn2(addr=other.site state=free) @long=cn1"},
        {"cn1\n state = free\n resources_available.ncpus = 0\n"
         "cn1[0]\n state = job-busy\n resources_available.ncpus = 32\n"
         "cn1[1]\n state = free\n resources_available.ncpus = 32\n resources_available.ngpus = 1\n",
         "cn1(state=free cores=64 gpus=1) @GPU=cn1"},

        {" state = free\n", "error: f:1: a node's name must come before"},
        {"cn1\ncn2\n", "error: f:2: cn1 has no 'state =' line"},
        {"cn1\n np = 4\n", "error: f: cn1 has no 'state =' line"},
        {"cn1     down,offline\n", "error: f:1: the node name"},
        {"cn1\n state = free\n np = x\n", "error: f:3: the cores of cn1"},
    };
    assert_samples("pbsnodes:f", samples, COUNT_OF(samples));
}

static void pssh(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"ops@10.0.0.7:2222\n[2001:db8::5]:22\tops # v6\nweb\nweb\n",
         "10.0.0.7(user=ops port=2222) 2001:db8::5(user=ops port=22) web"},
        {"a:4\nb c\n", "a(port=4) b(user=c)"},
        {"gate:2201\ngate:2202\n", "gate:2201(port=2201) gate:2202(port=2202)"},

        {"a b c\n", "error: f:1: expected [USER@]HOST[:PORT]"},
        {"a\nops@b root\n", "error: f:2: the user of b is given twice"},
        {"a 4\n", "error: say mpi:"},
        {"a -oX\n", "error: starts with '-'"},
        {"a:ssh\n", "error: the port in 'a:ssh'"},
    };
    assert_samples("pssh:f", samples, COUNT_OF(samples));
}

static void mpi(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"a slots=8 max_slots=16\nb:4\nc\t2 # old\n",
         "a(slots=8 cores=8) b(slots=4 cores=4) c(slots=2 cores=2)"},
        {"a\nb\na\na:2\n", "a(slots=4 cores=4) b(slots=1)"},
        {"a max-slots = 3\n", "a(slots=3 cores=3)"},
        {"ops@a port=2201\nb:2 ifhn=b-ib user=root\n",
         "a(user=ops port=2201 slots=1) b(user=root slots=2 cores=2)"},
        {"fd00::4 slots=2\n", "fd00::4(slots=2 cores=2)"},

        {"a b\n", "error: f:1: 'b' is not expected"},
        {"a\nb:2 slots=2\n", "error: f:2: the slots of b are given twice"},
        {"a slots=-1\n", "error: f:1: the slots of a"},
        {"a:600000\na:600000\n", "error: f:2: a has more than the limit"},
        {"^a\n", "error: holds '^'"},
    };
    assert_samples("mpi:f", samples, COUNT_OF(samples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        site_test(plain),    site_test(genders), site_test(torque),
        site_test(pbsnodes), site_test(pssh),    site_test(mpi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
