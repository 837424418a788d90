/* A check file, then a NUL, then what a node answers to it, with # as the mark. */
#include "clusrun/verbs/check/peers.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ANSWERS = 8
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void judge(const struct check *check, const char *stream, size_t size)
{
    struct finding findings[MOST_ANSWERS] = {0};
    struct finding *sound[MOST_ANSWERS];
    size_t count = 0;
    size_t sound_count = 0;
    struct frames frames = {.mark = "#"};
    struct check_answer answer;
    frames_add(&frames, stream, size);
    bool has_begun = frames_next(&frames, &answer) == FRAME_BEGIN;
    while (has_begun && count < MOST_ANSWERS && frames_next(&frames, &answer) == FRAME_ANSWER) {
        struct finding *finding = &findings[count++];
        finding_judge(finding, check, &answer, (struct time_span){answer.started, answer.ended});
        if (answer.status != 0 && !finding->problem)
            abort();
        if (finding->is_comparable)
            sound[sound_count++] = finding;
    }
    peers_judge(check, sound, sound_count);
    for (size_t i = 0; i < count; i++)
        finding_clear(&findings[i]);
    frames_reset(&frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    size_t length = size ? strnlen(text, size) : 0;
    struct error err;
    struct yaml_file *file = yaml_file_from("checks.yaml", text, length, &err);
    struct suite *suite = suite_new();
    if (file && suite_add(suite, "checks", file, &err)) {
        free(script_text(suite, "mark"));
        for (size_t i = 0; i < suite_count(suite); i++)
            judge(suite_check(suite, i), text + length, size - length);
    }
    suite_free(suite);
    return 0;
}
