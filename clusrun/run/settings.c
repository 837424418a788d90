#include "clusrun/run/settings.h"

#include "clusrun/cli/values.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A runbook can switch these on, so its record must also say which of them were switched off. */
static const struct {
    enum option_id id;
    const char *name;
} opposites[] = {{OPTION_DURABLE, "no-durable"},
                 {OPTION_SUDO, "no-sudo"},
                 {OPTION_PTY, "no-pty"},
                 {OPTION_RAW, "no-raw"},
                 {OPTION_KILL_ON_DISCONNECT, "no-kill-on-disconnect"}};

struct setting *settings_from_options(const struct options *options, size_t *count)
{
    struct setting *settings = NULL;
    size_t capacity = 0;
    *count = 0;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        const struct strlist *values = options_list(options, id);
        for (size_t i = 0; i < values->count && !(spec->traits & TRAIT_UNRECORDED); i++) {
            settings = alloc_grow(settings, &capacity, *count + 1, sizeof *settings);
            settings[(*count)++] = (struct setting){
                .name = spec->name,
                .value = spec->kind == VALUE_NONE ? NULL : values->items[i],
                .is_private = spec->traits & TRAIT_PRIVATE,
            };
        }
    }
    for (size_t i = 0; options_has(options, OPTION_RUNBOOK) && i < COUNT_OF(opposites); i++)
        if (options_is_switched_off(options, opposites[i].id))
            APPEND(settings, *count, capacity, (struct setting){.name = opposites[i].name});
    return settings;
}

static bool restore_one(const struct setting *setting, const char *directory, const char *origin,
                        struct options *options, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(opposites); i++) {
        if (strcmp(setting->name, opposites[i].name) == 0) {
            options_switch_off_from(options, opposites[i].id, origin);
            return true;
        }
    }
    enum option_id id = option_by_name(setting->name, FOR_RECORDED);
    /* To go on without it could run the command in some other way than was asked for. */
    if (id == OPTION_COUNT || option_spec(id)->traits & TRAIT_UNRECORDED)
        return error_set(err, "this version does not know that option");
    if (!setting->value)
        return options_set(options, id, NULL, origin, err);

    /* A resumed run can do without these: it has the nodes, and knows its own directory. */
    bool is_optional = option_spec(id)->kind == VALUE_SOURCE || id == OPTION_OUTPUTDIR;
    char *value = is_optional && !directory ? alloc_text(setting->value)
                                            : value_anchor(id, setting->value, directory, err);
    bool ok = value && options_set(options, id, value, origin, err);
    free(value);
    return ok;
}

bool settings_restore(const struct manifest *recorded, const char *directory,
                      struct options *options, struct error *err)
{
    char *origin = alloc_format(RECORDED_ORIGIN "%s", recorded->run_id);
    struct options *restored = options_new();
    bool ok = true;
    for (size_t i = 0; ok && i < recorded->setting_count; i++)
        if (!restore_one(&recorded->settings[i], directory, origin, restored, err))
            ok = error_wrap(err, "%s used --%s", origin, recorded->settings[i].name);
    if (ok)
        options_inherit(options, restored, FOR_RECORDED);
    options_free(restored);
    free(origin);
    return ok;
}

const char *settings_find(const struct manifest *recorded, enum option_id id)
{
    for (size_t i = 0; i < recorded->setting_count; i++)
        if (strcmp(recorded->settings[i].name, option_spec(id)->name) == 0)
            return recorded->settings[i].value;
    return NULL;
}

/* A pipe has been read, and /dev/stdin or /dev/fd/63 is something else in this process. */
bool settings_is_stream(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
        strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
        strncmp(path, "/proc/self/", strlen("/proc/self/")) == 0)
        return true;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}
