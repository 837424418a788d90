#include "hostlists/selection.h"

#include "tests/unit/hostlists/site.h"

/* Each word is a letter and its value: `gGPU xg1`. */
static void add_word(struct selection_request *request, const char *word)
{
    static const char selectors[] = "agwf";
    static const char listed[] = "IxXs?";
    struct strlist *lists[] = {&request->inventories, &request->excludes, &request->exclude_groups,
                               &request->states, &request->where};
    const char *value = word + 1;
    if (strchr(selectors, *word))
        selection_request_add(request, (enum selector_kind)(strchr(selectors, *word) - selectors),
                              *value ? value : NULL);
    else if (strchr(listed, *word))
        strlist_add(lists[strchr(listed, *word) - listed], value);
    request->intersect |= *word == '&';
    request->ready |= *word == 'r';
    request->pick = *word == 'p' ? strtoul(value, NULL, 10) : request->pick;
    request->network = *word == 'n' ? value : request->network;
    request->limit = *word == 'l' ? value : request->limit;
}

/* Each node as `NAME`, with `>ADDRESS` and `*SLOTS` where it has them. */
static char *show(struct selection *selection)
{
    struct buffer out = {0};
    for (size_t i = 0; i < selection_count(selection); i++) {
        const struct node *node = &selection_nodes(selection)[i];
        buffer_format(&out, "%s%s", i ? " " : "", node->name);
        if (node->address)
            buffer_format(&out, ">%s", node->address);
        if (node_attribute(node, "slots"))
            buffer_format(&out, "*%s", node_attribute(node, "slots"));
    }
    return buffer_take(&out);
}

static void assert_selects(const char *text, const char *wanted)
{
    struct selection_request request = {0};
    struct strlist words = {0};
    struct error err;
    strlist_split(&words, text, " ");
    for (size_t i = 0; i < words.count; i++)
        add_word(&request, words.items[i]);
    if (!request.inventories.count)
        strlist_add(&request.inventories, "site");
    struct selection *selection = selection_resolve(&request, &err);
    char *got = selection ? show(selection) : NULL;
    assert_outcome(text, got, &err, wanted);
    free(got);
    selection_free(selection);
    selection_request_free(&request);
    strlist_free(&words);
}

static void assert_each(const struct sample *samples, size_t count)
{
    put_tree("site/compute", "c[1-3] cores=8 cpu=Genoa\ng[1-2] cores=32 gpus=4 addr.ib=%n-ib\n"
                             "c1 state=idle rack=a3\nc2 state=down,offline\ng2 state=draining\n");
    put_tree("site/login", "head role=head addr=10.0.0.1 bmc_password=hunter2\n");
    for (size_t i = 0; i < count; i++)
        assert_selects(samples[i].text, samples[i].wanted);
}

static void selectors(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"a", "c1 c2 c3 g1 g2"},
        {"ggpu wc3,g1,x9 gCPU", "g1 g2 c3 x9 c1 c2"},
        {"gGPU,@login", "g1 g2 head>10.0.0.1"},
        {"w@compute!@GPU&c[2-9]", "c2 c3"},
        {"w?1", "c1 g1"},
        {"w@*", "c1 c2 c3 g1 g2"},
        {"grack=a3", "c1"},
        {"wHEAD,head,ops@Head:22", "head>10.0.0.1 ops@head:22>10.0.0.1"},
        {"& gCPU wc[3-4],g1", "c3"},
        {"lc[1-2]", "c1 c2"},
        {"l@GPU wops@g1", "ops@g1"},

        {"gcompute glgoin", "error: unknown group 'lgoin'; did you mean 'login'?"},
        {"grack", "error: for the attribute, say --where rack"},
        {"grack=z", "error: no node has that"},
        {"wc1,z*", "error: the pattern 'z*' matches no node"},
        {"wc1!c1", "error: no nodes are selected"},
        {"& gCPU gGPU", "error: must match every selector"},
        {"l@GPU wg1,c[1-2]", "error: leave out c[1-2]"},
    };
    assert_each(samples, COUNT_OF(samples));
}

static void queries(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"gcompute--GPU&&rack=a3", "c1"},
        {"gcompute--(GPU||rack=a3),login", "c2 c3 head>10.0.0.1"},
        {"g~@CPU", "g1 g2 head>10.0.0.1"},
        {"a X~GPU", "g1 g2"},
        {"ga--b", "x1"},
        {"gimage=v1--old", "x2"},

        {"gcompute--GUP", "error: unknown group 'GUP'"},
        {"a Xcompute&&rack=a4", "error: no node has that"},
        {"gGPU&&", "error: the query 'GPU&&' lacks a group at its end"},
        {"g(GPU", "error: lacks a ')' at its end"},
        {"gGPU)", "error: lacks a '(' before ')'"},
        {"g(GPU)CPU", "error: lacks ||, && or -- before 'CPU'"},
        {"g~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~GPU", "error: 64 deep"},
    };
    assert_each(samples, 4);
    put_tree("site/a--b", "x1\n");
    put_tree("site/old", "x2 image=v1--old\n");
    assert_each(samples + 4, COUNT_OF(samples) - 4);
}

static void a_value_that_is_bad_for_one_node(void **state)
{
    (void)state;
    put_file("list", "a,its-name-is-so-long-that-five-of-them-are-no-host-name addr=%n%n%n%n%n\n");
    assert_selects("Ilist w*", "error: attribute addr");
    assert_selects("Ilist w*,z[1-3]", "error: attribute addr");
    assert_selects("Ilist wa,z[1-2]", "a>aaaaa z1 z2");
}

static void exclusions(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"xc2 a XGPU", "c1 c3"},
        {"a xc*", "g1 g2"},
        {"a xC1,G[1-9]", "c2 c3"},
        {"gGPU xc1", "g1 g2"},
        {"wops@c1:2201,c2 xc1", "c2"},
        {"wc1:2201,c1:2202 xc1:2202", "c1:2201"},

        {"a xc01", "error: 'c01' is to be left out but matches no node, while 'c1' is selected"},
        {"a xc1.site.org", "error: while 'c1' is selected"},
        {"w@all!c01", "error: while 'c1' is selected"},
        {"glogin,GPU x10.0.0.1", "error: while 'head' is selected"},
        {"a xcc1", "error: is neither selected nor in the inventory"},
        {"a Xlgoin", "error: unknown group"},
        {"a Xcompute", "error: no nodes are left after the exclusions"},
    };
    assert_each(samples, COUNT_OF(samples));
}

static void filters(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"a r", "c1 c3 g1"},
        {"a sOnline", "c1 c3 g1"},
        {"a soffline sidle", "c1 c2"},
        {"a sdrain,down", "c2 g2"},
        {"a ?gpus>0", "g1 g2"},
        {"a ?gpus=0", "c1 c2 c3"},
        {"a ?cores>=9", "g1 g2"},
        {"a ?cores<=8 ?rack!=a3", "c2 c3"},
        {"a ?CPU==gen*", "c1 c2 c3"},
        {"a ?state=offline", "c2"},
        {"a ?rack", "c1"},
        {"w* ?bmc_password=hunter2", "head>10.0.0.1"},
        {"a xc1 r p2", "c3 g1"},
        {"gGPU p9", "g1 g2"},
        {"gGPU nIB", "g1>g1-ib g2>g2-ib"},

        {"a sidel", "error: unknown state 'idel'; did you mean 'idle'?"},
        {"a smaint", "error: no nodes are left after asking for the state maint"},
        {"a ?gpsu>0", "error: did you mean 'gpus'?"},
        {"a ?gpus>many", "error: 'many' is not a number"},
        {"a ?cpu>1", "error: the cpu of c1 is not a number"},
        {"a ?gpus>0&&cores>1", "error: repeat --where"},
        {"a ?gpus>4", "error: no nodes are left after --where gpus>4"},
        {"a nib", "error: c1 has no address on the network 'ib'"},
    };
    assert_each(samples, COUNT_OF(samples));
}

static void host_files(void **state)
{
    (void)state;
    put_file("mixed", "x1\n@GPU\nc1\n");
    put_file("minus", "g[1-4]!@GPU\n");
    put_file("flat", "a: g[1-3]!@GPU\n");
    put_file("flat_all", "all: x1\nb: @GPU\n");
    put_file("ranks", "C2:4\nhead\n");
    put_file("heads", "x1\nx2 role=head\n");
    put_file("empty", "# none\n");
    static const struct sample samples[] = {
        {"fmixed", "x1 g1 g2 c1"},
        {"fminus", "g3 g4"},
        {"fclustershell:flat", "g3"},
        {"fclustershell:flat_all", "x1"},
        {"fmpi:ranks", "c2*4 head>10.0.0.1*1"},
        {"fheads", "x1"},
        {"fmixed gCPU", "x1 g1 g2 c1 c2 c3"},
        {"fempty", "error: 'empty' is empty"},
    };
    assert_each(samples, COUNT_OF(samples));
}

static void ambiguous_groups(void **state)
{
    (void)state;
    put_file("hosts", "[Web]\nn1\n[web]\nn2\n[db]\nn3\n");
    put_file("slurm.conf", "NodeName=n1 Feature=x,Y\nNodeName=n2 Feature=y\n"
                           "PartitionName=x Nodes=n2\n");
    static const struct sample samples[] = {
        {"Iansible:hosts gweb", "error: 'Web' and 'web' of ansible:hosts differ only in case"},
        {"Iansible:hosts gDB", "n3"},
        {"Islurm.conf gx", "error: say feature:x or partition:x"},
        {"Islurm.conf gpartition:x", "n2"},
        {"Islurm.conf a Xy", "error: differ only in case"},
    };
    assert_each(samples, COUNT_OF(samples));
}

static void job(void **state)
{
    (void)state;
    static const char *const variables[] = {"SLURM_JOB_NODELIST", "SLURM_JOB_CPUS_PER_NODE",
                                            "PBS_NODEFILE", "CCP_NODES"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    assert_each(&(struct sample){"w@job", "error: works only inside a job"}, 1);

    setenv("CCP_NODES", "2 C1 8 C2 4", 1);
    assert_selects("w@job", "c1*8 c2*4");
    setenv("CCP_NODES", "3 C1 8 C2 4", 1);
    assert_selects("w@job", "error: $CCP_NODES: expected a count");

    setenv("PBS_NODEFILE", "nodefile", 1);
    assert_selects("w@job", "error: $PBS_NODEFILE");
    put_file("nodefile", "c3\nc3\ng1\n");
    assert_selects("gjob", "c3*2 g1*1");

    setenv("SLURM_JOB_NODELIST", "c[1-2],g1", 1);
    assert_selects("a x@job", "c3 g2");
    setenv("SLURM_JOB_CPUS_PER_NODE", "8(x2),4", 1);
    assert_selects("w@job!c2", "c1*8 g1*4");
    setenv("SLURM_JOB_CPUS_PER_NODE", "8(x2)", 1);
    assert_selects("w@job", "error: does not fit these nodes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        site_test(selectors),  site_test(queries),
        site_test(exclusions), site_test(filters),
        site_test(host_files), site_test(ambiguous_groups),
        site_test(job),        site_test(a_value_that_is_bad_for_one_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
