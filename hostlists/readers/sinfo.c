/* Slurm's nodes as they are now, from `sinfo`. */
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/text.h"
#include "hostlists/readers/reader.h"
#include "hostlists/readers/slurm.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT "--format=%N|%o|%c|%m|%G|%R|%T|%f|%X|%Y|%Z"

enum field {
    FIELD_NAME,
    FIELD_ADDRESS,
    FIELD_CPUS,
    FIELD_MEMORY,
    FIELD_GRES,
    FIELD_PARTITION,
    FIELD_STATE,
    FIELD_FEATURES,
    FIELD_SOCKETS,
    FIELD_CORES,
    FIELD_THREADS,
    FIELD_COUNT
};

/* `idle*` becomes `idle,not_responding`. */
static char *spell_state(const char *state)
{
    static const char marks[] = "*~#!%$@^-+";
    static const char *const meanings[] = {
        "not_responding", "powered_down",     "powering_up",   "power_down", "powering_down",
        "maint",          "reboot_requested", "reboot_issued", "planned",    "completing"};
    size_t length = strlen(state);
    while (length && strchr(marks, state[length - 1]))
        length--;
    struct buffer words = {0};
    buffer_add(&words, state, length);
    for (const char *mark = state + length; *mark; mark++)
        buffer_format(&words, ",%s", meanings[strchr(marks, *mark) - marks]);
    return text_lower(buffer_take(&words));
}

static bool is_given(const char *field)
{
    return *field && strcmp(field, "(null)") != 0;
}

static bool add_cpus(struct inventory *inventory, const struct nodeset *node, char **fields,
                     struct error *err)
{
    static const enum field numeric[] = {FIELD_CPUS, FIELD_SOCKETS, FIELD_CORES, FIELD_THREADS};
    uint64_t counts[FIELD_COUNT] = {0};
    for (size_t i = 0; i < COUNT_OF(numeric); i++)
        if (!number_parse(fields[numeric[i]], 0, UINT32_MAX, &counts[numeric[i]], err))
            return error_wrap(err, "the CPUs of %s", fields[FIELD_NAME]);
    return slurm_add_cpus(inventory, node, counts[FIELD_CPUS],
                          counts[FIELD_SOCKETS] * counts[FIELD_CORES], counts[FIELD_THREADS], err);
}

static bool add_node(struct inventory *inventory, const struct nodeset *node, char **fields,
                     struct error *err)
{
    const char *address = fields[FIELD_ADDRESS];
    char *state = spell_state(fields[FIELD_STATE]);
    bool ok = inventory_add(inventory, NULL, node, err) &&
              (!is_given(address) || strcmp(address, fields[FIELD_NAME]) == 0 ||
               inventory_set(inventory, node, "addr", address, err)) &&
              add_cpus(inventory, node, fields, err) &&
              inventory_set(inventory, node, "memory", fields[FIELD_MEMORY], err) &&
              inventory_set(inventory, node, "state", state, err) &&
              slurm_add_gres(inventory, node, fields[FIELD_GRES], err) &&
              reader_add_kinds(inventory, "partition", fields[FIELD_PARTITION], node, err) &&
              (!is_given(fields[FIELD_FEATURES]) ||
               reader_add_kinds(inventory, "feature", fields[FIELD_FEATURES], node, err));
    free(state);
    return ok;
}

static bool read_line(void *inventory, char *line, struct error *err)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!line)
            return error_set(err, "expected the fields of %s", FORMAT);
        fields[i] = text_trim(strsep(&line, "|"));
    }
    struct nodeset *node = reader_one_node(fields[FIELD_NAME], err);
    bool ok = node && add_node(inventory, node, fields, err);
    nodeset_free(node);
    return ok;
}

bool read_sinfo(struct inventory *inventory, struct error *err)
{
    struct strlist environment = {0};
    strlist_add(&environment, "LC_ALL=C");
    struct spawn_request request = {
        .arguments = (const char *[]){"sinfo", "--noheader", "--Node", "--all", FORMAT, NULL},
        .environment = &environment,
        .withheld = "SINFO_", /* a user's SINFO_PARTITION and the like would hide nodes */
    };
    const struct buffer *output =
        command_output(inventory_outputs(inventory), "sinfo", request, err);
    strlist_free(&environment);
    if (!output) {
        struct error cause = *err;
        return error_set(err, "%s (slurm:PATH reads a slurm.conf instead)", cause.text);
    }
    return reader_each_of(inventory, lines_from("sinfo", output->data, output->size, err),
                          read_line, inventory, err);
}
