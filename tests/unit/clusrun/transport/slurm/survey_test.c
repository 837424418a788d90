#include "clusrun/transport/slurm/survey.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void test_states_and_partitions(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"n1|a|up|idle|none\nn1|b*|up|idle|none\nn1|c|up|idle|none", "b idle"},
        {"n1|a*|down|mixed|none\nn1|b|up|mixed|none", "b mixed"},
        {"CLUSTER: east\nn1|a|up|completing|none", "a idle"},
        {"n1|a|up|idle~|none", "a idle~"},
        {"n1|a|inact|idle|none", "its partition a is not up; it needs SSH"},
        {"n1|a|up|idle*|none", "Slurm has it as idle and not responding; it needs SSH"},
        {"n1|a|up|draining@|fan|psu", "Slurm has it as draining (fan|psu); it needs SSH"},
        {"N1|a|up|idle|none", "Slurm has no node of this name in a partition that is open to you"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slurm_survey *survey = survey_new(NULL, NULL);
        struct strlist lines = {0};
        struct node_class node_class;
        struct error verdict;
        strlist_split(&lines, cases[i][0], "\n");
        for (size_t line = 0; line < lines.count; line++)
            survey_read_sinfo(survey, lines.items[line]);
        if (survey_classify(survey, "n1", &node_class, &verdict))
            error_set(&verdict, "%s %s", node_class.partition, node_class.state);
        assert_string_equal(verdict.text, cases[i][1]);
        strlist_free(&lines);
        survey_free(survey);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_states_and_partitions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
