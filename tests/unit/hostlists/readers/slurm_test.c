#include "tests/unit/hostlists/site.h"

static void nodes(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"SlurmctldHost=h\nMailProg=/bin/it's\nnodename = n1\tcpus=4 Port=7001 State=UNKNOWN\n",
         "n1(cores=4)"},
        {"NodeName=DEFAULT Sockets=2\nNodeName=default CoresPerSocket=4\nNodeName=n1\n"
         "NodeName=n2 ThreadsPerCore=2\nNodeName=n3 Boards=2 SocketsPerBoard=3\n",
         "n1(cores=8) n2(cores=16 physical_cores=8) n3(cores=24)"},
        {"NodeName=DEFAULT ThreadsPerCore=2\nNodeName=a CPUs=64\nNodeName=b CPUs=8 Sockets=2 "
         "CoresPerSocket=4\n"
         "NodeName=c CPUs=40 CoresPerSocket=10\nNodeName=d CPUs=5 CoresPerSocket=5\n",
         "a(cores=64 physical_cores=32) b(cores=8) c(cores=40 physical_cores=20) d(cores=5)"},
        {"NodeName=n[3,1],m NodeAddr=10.0.0.[8-9],e\nNodeName=o NodeHostname=p\n",
         "n3(addr=10.0.0.8) n1(addr=10.0.0.9) m(addr=e) o(addr=p)"},
        {"NodeName=n[1-2] NodeAddr=127.0.0.1\n", "n1(addr=127.0.0.1) n2(addr=127.0.0.1)"},
        {"NodeName=a Gres=gpu:v100:2,mps:100,gpu:2080:1\nNodeName=b Gres=gpu\n"
         "NodeName=c Gres=bandwidth:lustre:no_consume:4G\n",
         "a(gpus=3 gpu=v100,2080) b(gpus=1) c @GPU=a,b"},
        {"NodeName=n1 \\\n  RealMemory=9 \\ # more\n  Feature=\"ib,big\"\n",
         "n1(memory=9) @ib=n1 @big=n1"},
        {"NodeName=n1 Reason=won't State=DRAIN Comment=can't\n", "n1(state=drain)"},
        {"NodeName=n1 Reason=\"case \\#7\" State=DOWN\nNodeName=n2 Reason=\\#8 State=DOWN\n",
         "n1(state=down) n2(state=down)"},

        {"NodeName=n[1-3] NodeAddr=a[1-2]\n", "error: f:1: 3 nodes have only 2 addresses"},
        {"NodeName=n[1-2]\nNodeName=n2\n", "error: f:2: n2 is defined twice"},
        {"NodeName=n1, n2\n", "error: f:1: 'n2' is not KEY=VALUE"},
        {"NodeName=n1 Gres=gpu:a:two\n", "error: f:1: Gres gpu:a:two"},
        {"n1 n2\n", "error: f:1: expected KEY=VALUE"},
        {"NodeName=n1 \\\n", "error: ends in a backslash"},
    };
    assert_samples("slurm:f", samples, COUNT_OF(samples));
}

static void groups(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"PartitionName=b Nodes=ALL State=DOWN\nNodeName=n[1-2]\n", "n1 n2 @b=n[1-2]"},
        {"NodeName=n[1-2]\nPartitionName=DEFAULT Nodes=n1\nPartitionName=a\n"
         "PartitionName=b Nodes=\"\"\n",
         "n1 n2 @a=n1 @b="},
        {"NodeName=n[1-2]\nNodeName=n3 Feature=x\nNodeSet=s Feature=x Nodes=n1\n"
         "PartitionName=p Nodes=s,n2\n",
         "n1 n2 n3 @x=n3 @s=n[1,3] @p=n[1-3]"},
        {"NodeName=n1\nPartitionName=b\xc2\xa0Nodes=ALL\n", "n1 @b=n1"},
        {"NodeName=n[1-2]\nDownNodes=n1 Reason=\"no power\"\n", "n1(state=down) n2"},
        {"NodeName=n1 Feature=x\nNodeName=n2\nPartitionName=x Nodes=n2\n",
         "n1 n2 @feature:x=n1 @partition:x=n2"},

        {"NodeName=n1\nPartitionName=p Nodes=n[1-3]\n",
         "error: f:2: no NodeName line defines n[2-3]"},
        {"NodeName=n1 Feature=x\nNodeName=n2 Feature=X\nNodeSet=s Feature=x\n",
         "error: f:3: the groups 'feature:x' and 'feature:X' of slurm:f differ only in case"},
    };
    assert_samples("slurm:f", samples, COUNT_OF(samples));
}

static void includes(void **state)
{
    (void)state;
    put_tree("etc/slurm.conf", "ClusterName=East\nNodeName=DEFAULT CPUs=2\ninclude %c.conf\n");
    assert_site("etc/slurm.conf", "error: etc/slurm.conf:3: ");
    put_tree("etc/east.conf", "NodeName=n1\n");
    assert_site("etc/slurm.conf", "n1(cores=2)");
    put_tree("etc/east.conf", "Include east.conf\n");
    assert_site("etc/slurm.conf", "error: includes form a cycle");
}

static void assert_sinfo(const char *script, const char *wanted)
{
    char *program = alloc_format("#!/bin/sh\n%s\n", script);
    char *path = alloc_text(getenv("PATH"));
    put_file("sinfo", program);
    assert_int_equal(chmod("sinfo", S_IRWXU), 0);
    setenv("PATH", ".", 1);
    assert_reads(script, "slurm:", wanted);
    setenv("PATH", path, 1);
    free(path);
    free(program);
}

static void sinfo(void **state)
{
    (void)state;
    assert_sinfo("echo 'n1|n1|4|9|(null)|a|idle*|(null)|1|4|2'; echo "
                 "'n1|n1|4|9|(null)|b|idle*|(null)|1|4|2'\n"
                 "echo 'g1|10.0.0.1|8|9|gpu:h100:4(S:0,1)|b|mixed|ib|2|2|2'",
                 "n1(cores=4 memory=9 state=idle,not_responding) "
                 "g1(addr=10.0.0.1 cores=8 physical_cores=4 memory=9 state=mixed gpus=4 gpu=h100) "
                 "@GPU=g1 @a=n1 @b=g1,n1 @ib=g1");
    setenv("SINFO_PARTITION", "a", 1);
    assert_sinfo("echo \"n$SINFO_PARTITION||1|1|||idle~||1|1|1\"",
                 "n(cores=1 memory=1 state=idle,powered_down)");
    assert_sinfo("echo 'n1|n1|4|9|(null)|a|idle|(null)|4|1|1'; exit 1", "error: sinfo failed");
    assert_sinfo("echo 'CLUSTER: east'", "error: sinfo:1: expected the fields");
}

int main(void)
{
    const struct CMUnitTest tests[] = {site_test(nodes), site_test(groups), site_test(includes),
                                       site_test(sinfo)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
