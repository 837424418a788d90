#include "clusrun/verbs/usage/gcharge.h"

#include "common/alloc.h"
#include "common/quote.h"
#include "common/table.h"
#include "common/visible.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The nodes of one use that Gold can charge at one rate. */
struct gold_group {
    const char *first_node;
    const char *cpu;
    const char *gpu;
    size_t nodes;
    uint64_t slots;
    uint64_t gpus;
};

/* Control characters are spelled out, so that a line is always one whole command. */
static void add_option(struct buffer *out, char letter, const char *prefix, const char *value)
{
    if (!value)
        return;
    struct buffer word = {0};
    buffer_add_text(&word, prefix);
    visible_text(&word, value);
    buffer_format(out, " -%c ", letter);
    quote_word(out, buffer_text(&word));
    buffer_free(&word);
}

static void add_time(struct buffer *out, char letter, time_t seconds)
{
    char text[64];
    struct tm parts;
    if (localtime_r(&seconds, &parts) && strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts))
        add_option(out, letter, "", text);
}

static void add_line(struct buffer *out, const struct use *use, const struct gold_group *group,
                     const char *discount)
{
    struct buffer id = {0};
    buffer_format(&id, "%s.%s", use->run_id, group->first_node);
    if (use->attempt->has_index)
        buffer_format(&id, ".%" PRIu64, use->attempt->index);
    buffer_format(&id, ".%s%zu", use->attempt->kind, use->attempt->number);
    uint64_t seconds = (use->attempt->duration + 999) / 1000;

    buffer_add_text(out, "gcharge");
    add_option(out, 'J', "", id.data);
    add_option(out, 'u', "", use->user);
    add_option(out, 'p', "", use->project);
    add_option(out, 'm', "", use->machine);
    buffer_format(out, " -P %" PRIu64 " -N %zu -t %" PRIu64, group->slots, group->nodes, seconds);
    if (use->attempt->started) {
        add_time(out, 's', use->attempt->started / 1000);
        add_time(out, 'e', use->attempt->started / 1000 + (time_t)seconds);
    }
    buffer_format(out, " -X WallDuration=%" PRIu64, seconds);
    add_option(out, 'X', "CpuType=", group->cpu);
    if (group->gpus)
        buffer_format(out, " -X Gpus=%" PRIu64, group->gpus);
    add_option(out, 'X', "GpuType=", group->gpu);
    add_option(out, 'X', "Discount=", discount);
    buffer_add_byte(out, '\n');
    buffer_free(&id);
}

void gcharge_write(struct buffer *out, const struct use *use, const char *discount)
{
    struct table *groups = table_new();
    for (size_t i = 0; i < use->share_count; i++) {
        const struct share *share = &use->shares[i];
        const char *cpu = node_attribute(&share->node, "cpu");
        const char *gpu = share->gpus ? node_attribute(&share->node, "gpu") : NULL;
        char *key = alloc_format("%s\n%s", cpu ? cpu : "", gpu ? gpu : "");
        struct gold_group *group = table_ensure(groups, key, strlen(key), sizeof *group);
        free(key);
        if (!group->nodes)
            *group = (struct gold_group){.first_node = share->node.name, .cpu = cpu, .gpu = gpu};
        group->nodes++;
        group->slots += share->slots;
        group->gpus += share->gpus;
    }
    for (size_t i = 0; i < table_count(groups); i++)
        add_line(out, use, table_value_at(groups, i), discount);
    table_free(groups, free);
}
