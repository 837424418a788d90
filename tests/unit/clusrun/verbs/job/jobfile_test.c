#include "tests/unit/unit.h"

#include "clusrun/verbs/job/placement.h"
#include "common/alloc.h"
#include "common/buffer.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAM "<Executable>x</Executable>"
#define JSDL(kind, program, resources)                                                             \
    "<JobDefinition><JobDescription><Application><" kind ">" program "</" kind "></Application>"   \
    "<Resources>" resources "</Resources></JobDescription></JobDefinition>"
#define SIZED(resources) JSDL("POSIXApplication", PROGRAM, resources)
#define SPMD(program, resources) JSDL("SPMDApplication", PROGRAM program, resources)
#define IN(name, text) "<" name ">" text "</" name ">"
#define CPUS(range) IN("TotalCPUCount", range)
#define HOSTS(range) IN("TotalResourceCount", range)
#define EACH(range) IN("IndividualCPUCount", range)
#define EXACT(count) IN("Exact", #count)
#define RANGE(least, most) IN("Range", IN("LowerBound", #least) IN("UpperBound", #most))
#define PBS(options) "#PBS " options "\ntrue\n"

static const struct attribute plain[] = {{"cores", "4"}, {"cpu", "old"}};
static const struct attribute rich[] = {{"cores", "8"}, {"gpus", "2"}, {"gpu", "h100"}};
static const struct node site[] = {{"a", "a", NULL, NULL, 0, rich, 3},
                                   {"b", "b", NULL, NULL, 0, plain, 2},
                                   {"c", "c", NULL, NULL, 0, plain, 2},
                                   {"d", "d", NULL, NULL, 0, plain, 2}};

/* The slots as `a4 b4`, the wall time and the notices; or the error. To free(). */
static char *outcome(const char *text, size_t size, const struct node *nodes, size_t count)
{
    struct error err;
    struct jobfile file;
    struct allocation held = {0};
    struct buffer out = {0};
    if (!jobfile_parse(&file, "f", text, size, &err) ||
        !placement_find(&file, &(struct offer){.nodes = nodes, .count = count}, &held, &err))
        buffer_format(&out, "! %s", err.text);
    for (size_t i = 0; i < held.count; i++) {
        const struct share *share = &held.shares[i];
        buffer_format(&out, "%s%s%ju", i ? " " : "", share->node.name, (uintmax_t)share->slots);
        if (share->processes != share->slots)
            buffer_format(&out, "/%ju", (uintmax_t)share->processes);
        if (share->gpus)
            buffer_format(&out, "+%ju", (uintmax_t)share->gpus);
    }
    if (held.count && file.wall_seconds)
        buffer_format(&out, " %jus", (uintmax_t)file.wall_seconds);
    for (size_t i = 0; held.count && i < file.notices.count; i++)
        buffer_format(&out, "; %s", strstr(file.notices.items[i], "on: ") + strlen("on: "));
    free(held.shares);
    jobfile_release(&file);
    return buffer_take(&out);
}

/* A wanted text that starts with ! is a part of the error. */
static void check(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *wanted = cases[i][1];
        char *got = outcome(cases[i][0], strlen(cases[i][0]), site, COUNT_OF(site));
        if (*wanted == '!' ? *got != '!' || !strstr(got, wanted + 1) : strcmp(got, wanted) != 0)
            fail_msg("%s\ngave:   %s\nwanted: %s", cases[i][0], got, wanted);
        free(got);
    }
}

static void test_pbs(void **state)
{
    static const char *const cases[][2] = {
        {PBS("-N x"), "a1"},
        {PBS("-lnodes=2:ppn=3 # two"), "a3 b3"},
        {PBS("-l procs=10"), "a8 b2"},
        {PBS("-l ncpus=6"), "a6/1"},
        {PBS("-l nodes=2:OLD"), "b1 c1"},
        {PBS("-l nodes=3:ppn=2+1:gpus=2"), "b2 c2 d2 a1+2"},
        {PBS("-l nodes=1+C:ppn=2+a"), "b1 c2 a1"},
        {PBS("-l select=3:ncpus=4:mpiprocs=1:mem=1gb"), "a8/2 b4/1; -l mem=1gb"},
        {PBS("-l select=3:ncpus=4 -l place=scatter:excl"), "a4/1 b4/1 c4/1; -l place=excl"},
        {PBS("-l select=2:ncpus=4+1:ncpus=8"), "b4/1 c4/1 a8/1"},
        {PBS("-l select=2:ncpus=4:mpiprocs=2:ompthreads=2"), "a8/4"},
        {PBS("-l nodes=2#excl,walltime=90"), "a1 b1 90s; -l #excl"},
        {PBS("-l walltime=1:02:03:04"), "a1 93784s"},
        {PBS("-l walltime=100:00:00 -V -m abe"), "a1 360000s; -V; -m abe"},
        {PBS("-l nodes=1\n#PBS -l nodes=2"), "a1 b1; -l nodes, which line 2 replaces"},
        {PBS("-l nodes=2,\\\n walltime=5"), "a1 b1 5s"},
        {"\xef\xbb\xbf\r\n#!/bin/sh\r\n\t#pbs\t-l\tNODES=2:PPN=2 \r\n# PBS -l x\r\ntrue", "a2 b2"},
        {PBS("-l nodes=2 \\\n#  -l walltime=5"), "a1 b1 5s"},
        {PBS("-l host=c,ncpus=2"), "c2/1"},
        {PBS("-l hostlist=d+b -l procs=6"), "b4 d2"},
        {PBS("-l host=c,nodes=2"), "!can give only 1"},
        {PBS("-l host=z"), "!none of the hosts that the job names"},
        {PBS("-l host=b -l host=c"), "!given already"},
        {PBS("-l host"), "!needs = and a value"},
        {PBS("-v \"A='x\""), "!quote is not closed"},
        {PBS("-l nodes=0"), "!f:1: -l nodes=0: "},
        {PBS("-l nodes=2:ppn=x"), "!f:1: -l nodes=2:ppn=x: "},
        {PBS("-l nodes=2+"), "!must start with a count or a host"},
        {PBS("-l nodes=2,ppn=8"), "!with a colon"},
        {PBS("-l nodes = 2"), "!with no blanks"},
        {PBS("-l nodes=2, walltime=5"), "!'walltime=5' is not an option"},
        {PBS("-l nodes=2,procs=4"), "!keep one of the two"},
        {PBS("-l nodes=1000000:ppn=2"), "!past the limit"},
        {PBS("-l nodes=1:ppn=9"), "!needs 1 node with 9 slots"},
        {PBS("-l nodes=2:h100"),
         "!the property h100, but the 4 nodes that it may use can give only 1"},
        {PBS("-l nodes=b:ppn=3+b:ppn=2"), "!cannot give another 2 slots"},
        {PBS("-l walltime=1h"), "!MINUTES"},
        {PBS("-l walltime=0:00"), "!from a second"},
        {PBS("-t 1-10"), "!an array"},
        {PBS("-v 'a;b=1'"), "!cannot name a variable"},
        {PBS("-N 'open"), "!quote is not closed"},
        {PBS("-o"), "!-o needs a value"},
        {"#PBS -l nodes=2\rtrue\r", "a1 b1"},
        {"#PBS -N x\n", "!no command to run"},
    };
    (void)state;
    check(cases, COUNT_OF(cases));
}

static void test_script_keeps_its_lines_and_its_data(void **state)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf#PBS -V\r\ntr -d '\r'\r\n", "#PBS -V\ntr -d '\r'\n"},
        {"#PBS -V\ra\rb", "#PBS -V\na\nb"},
        {"#!/bin/sh\n#PBS -V \\\n -N x\na \\\nb\n", "#!/bin/sh\n#PBS -V \\\n# -N x\na \\\nb\n"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jobfile file;
        assert_true(
            jobfile_parse(&file, "f", cases[i][0], strlen(cases[i][0]), &(struct error){0}));
        assert_string_equal(file.script, cases[i][1]);
        jobfile_release(&file);
    }
}

static void test_quotes_hold_a_list_or_a_value(void **state)
{
    static const char *const cases[][2] = {
        {PBS("-v \"A=1 2,B=3\""), "A=1 2|B=3"},
        {PBS("-v A='1,B=2',C=\"it's\""), "A=1,B=2|C=it's"},
        {PBS("-v a=10,\"A='x,y'\",'B=\"z\"'"), "a=10|A=x,y|B=z"},
        {PBS("-v \"A=it's,B=\""), "A=it's|B="},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jobfile file;
        assert_true(
            jobfile_parse(&file, "f", cases[i][0], strlen(cases[i][0]), &(struct error){0}));
        char *all = strlist_join(&file.environment, "|");
        assert_string_equal(all, cases[i][1]);
        free(all);
        jobfile_release(&file);
    }
}

static void test_jsdl(void **state)
{
    static const char *const cases[][2] = {
        {"\n" SIZED(""), "a1"},
        {SIZED("10"), "a1; the loose text in Resources"},
        {JSDL("SPMDApplication", IN("Executable", "mpirun") IN("NumberOfProcesses", "2"),
              CPUS(EXACT(4))),
         "a4; NumberOfProcesses, as mpirun is started as it stands"},
        {SIZED(CPUS(EXACT(10.0))), "a8 b2"},
        {SIZED(CPUS(RANGE(4, 14))), "a8 b4 c2"},
        {SIZED(CPUS(RANGE(4, 2147483647))), "a8 b4 c4 d4"},
        {SIZED(CPUS("<LowerBoundedRange exclusiveBound='true'>8</LowerBoundedRange>")), "a8 b1"},
        {SIZED(CPUS(IN("UpperBoundedRange", "3"))), "a3"},
        {SIZED(CPUS(EXACT(2) EXACT(4))), "a2; Exact"},
        {SIZED(HOSTS(EXACT(3)) EACH(EXACT(2))), "a2 b2 c2"},
        {SIZED(HOSTS(EXACT(3)) CPUS(EXACT(10))), "a4 b3 c3"},
        {SIZED(EACH(EXACT(4)) CPUS(EXACT(10))), "a4 b4 c2"},
        {SIZED(IN("CandidateHosts", IN("HostName", "D") IN("HostName", "b")) CPUS(EXACT(5))),
         "b4 d1"},
        {SIZED(IN("TotalPhysicalMemory", EXACT(1))), "a1; TotalPhysicalMemory"},
        {JSDL("POSIXApplication", PROGRAM "<Input filesystemName='HOME'>i</Input>", ""),
         "a1; the attribute filesystemName of Input"},
        {SPMD(IN("NumberOfProcesses", "10"), CPUS(RANGE(1, 12))), "a8 b2"},
        {SPMD(IN("NumberOfProcesses", "5") IN("ProcessesPerHost", "2"), ""), "a2 b2 c1"},
        {SPMD("<NumberOfProcesses xsi:nil='true' actualtotalcpucount='true'/>", CPUS(EXACT(3))),
         "a3"},
        {SPMD(IN("NumberOfProcesses", "5"), CPUS(EXACT(4))), "!allows only 4"},
        {SPMD(IN("SPMDVariation", "PVM"), ""), "!only kinds of MPI"},
        {SIZED(HOSTS(EXACT(3)) EACH(EXACT(2)) CPUS(EXACT(7))), "!does not agree"},
        {SIZED(CPUS(EXACT(21))),
         "!needs 21 slots, but the 4 nodes that it may use can give only 20"},
        {SIZED(CPUS(EXACT(2.5))), "!f:1: Exact: '2.5' is not a whole number"},
        {SIZED(CPUS(EXACT(NaN))), "!not a whole number"},
        {SIZED(CPUS(EXACT(0))), "!1 at least"},
        {SIZED(CPUS(RANGE(4, 2))), "!above its upper bound"},
        {SIZED(CPUS(EXACT(1)) CPUS(EXACT(2))), "!given twice"},
        {SIZED(IN("CandidateHosts", IN("HostName", "z"))), "!none of the hosts that the job names"},
        {JSDL("POSIXApplication", "", ""), "!no Executable"},
        {JSDL("Other", "", ""), "!nothing to run"},
        {"<Job/>", "!not JSDL"},
        {"\n<JobDefinition>\n</Job>", "!f:3: malformed XML: mismatched tag"},
        {SIZED("&x;"), "!undefined entity"},
        {"<!DOCTYPE a [<!ENTITY x 'xx'><!ENTITY y '&x;&x;'>]>" SIZED("&y;"), "!never read"},
        {"<!DOCTYPE a SYSTEM 'absent.dtd'>" SIZED("&y;"), "!never read"},
    };
    (void)state;
    check(cases, COUNT_OF(cases));
}

static void test_xml_in_utf16_and_past_its_depth(void **state)
{
    struct buffer text = {0};
    (void)state;
    buffer_add_text(&text, "\xff\xfe");
    for (const char *at = SIZED(CPUS(EXACT(3))); *at; at++)
        buffer_add(&text, (char[]){*at, '\0'}, 2);
    char *got = outcome(text.data, text.size, site, COUNT_OF(site));
    assert_string_equal(got, "a3");
    free(got);
    buffer_truncate(&text, 0);
    for (size_t i = 0; i < 100000; i++)
        buffer_add_text(&text, "<a>");
    check((const char *const[][2]){{text.data, "!nested past the limit"}}, 1);
    buffer_free(&text);
}

enum {
    NODES = 6,
    PARTS = 5
};

/* Tries every way to give each part a node of its own. */
static bool can_place(size_t wanted[][2], size_t parts, size_t has[][2], unsigned taken)
{
    if (!parts)
        return true;
    for (size_t i = 0; i < NODES; i++)
        if (!(taken >> i & 1) && has[i][0] >= wanted[0][0] && has[i][1] >= wanted[0][1] &&
            can_place(wanted + 1, parts - 1, has, taken | 1U << i))
            return true;
    return false;
}

static void test_request_is_met_whenever_it_can_be(void **state)
{
    static const char *const digits[] = {"0", "1", "2", "3", "4"};
    static const char *const names[NODES] = {"a", "b", "c", "d", "e", "f"};
    uint64_t seed = 8;
    size_t met = 0;
    (void)state;
    for (size_t round = 0; round < 3000; round++) {
        size_t has[NODES][2];
        size_t wanted[PARTS][2];
        struct attribute attributes[NODES][2];
        struct node nodes[NODES];
        for (size_t i = 0; i < NODES; i++) {
            has[i][0] = 1 + random_below(&seed, 4);
            has[i][1] = random_below(&seed, 4);
            attributes[i][0] = (struct attribute){"cores", digits[has[i][0]]};
            attributes[i][1] = (struct attribute){"gpus", digits[has[i][1]]};
            nodes[i] = (struct node){names[i], names[i], NULL, NULL, 0, attributes[i], 2};
        }
        struct buffer text = {0};
        for (size_t i = 0; i < PARTS; i++) {
            wanted[i][0] = 1 + random_below(&seed, 3);
            wanted[i][1] = random_below(&seed, 3);
            buffer_format(&text, "%s1:ppn=%zu:gpus=%zu", i ? "+" : "#PBS -l nodes=", wanted[i][0],
                          wanted[i][1]);
        }
        buffer_add_text(&text, "\ntrue");
        char *got = outcome(text.data, text.size, nodes, NODES);
        assert_int_equal(*got != '!', can_place(wanted, PARTS, has, 0));
        const char *word = got;
        for (size_t i = 0; *got != '!' && i < PARTS; i++, word += strcspn(word, " ") + 1) {
            assert_int_equal(word[1] - '0', wanted[i][0]);
            assert_true(has[*word - 'a'][0] >= wanted[i][0] && has[*word - 'a'][1] >= wanted[i][1]);
        }
        met += *got != '!';
        free(got);
        buffer_free(&text);
    }
    assert_in_range(met, 500, 2500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pbs),
        cmocka_unit_test(test_script_keeps_its_lines_and_its_data),
        cmocka_unit_test(test_quotes_hold_a_list_or_a_value),
        cmocka_unit_test(test_jsdl),
        cmocka_unit_test(test_xml_in_utf16_and_past_its_depth),
        cmocka_unit_test(test_request_is_met_whenever_it_can_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
