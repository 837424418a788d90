#include "clusrun/verbs/job/reader.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct demand *jobfile_demand(struct jobfile *file, uint64_t count, uint64_t slots)
{
    APPEND(file->demands, file->demand_count, file->demand_capacity,
           (struct demand){.count = count, .most = count, .slots = slots, .processes = slots});
    return &file->demands[file->demand_count - 1];
}

void jobfile_drop_demands(struct jobfile *file)
{
    for (size_t i = 0; i < file->demand_count; i++) {
        free(file->demands[i].host);
        strlist_free(&file->demands[i].properties);
    }
    file->demand_count = 0;
}

bool jobfile_set_variable(struct jobfile *file, const char *name, const char *value,
                          struct error *err)
{
    if (!strspn(name, NAME_START) || name[strspn(name, NAME_START "0123456789")])
        return error_set(err, "'%.100s' cannot name a variable; use letters, digits and _", name);
    strlist_adopt(&file->environment,
                  value ? alloc_format("%s=%s", name, value) : alloc_text(name));
    return true;
}

void jobfile_ignore(struct jobfile *file, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *what = alloc_vformat(format, arguments);
    va_end(arguments);
    strlist_adopt(&file->notices,
                  alloc_format("%s:%u: not acted on: %.300s", file->path, line, what));
    free(what);
}
