#include "clusrun/config/profile.h"
#include "clusrun/config/template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct yaml_file *file = yaml_file_from("config.yaml", data, size, &err);
    struct profile *top = file ? profile_read(yaml_file_root(file), "/etc", &err) : NULL;
    yaml_file_close(file);
    for (size_t i = 0; top && i < top->child_count; i++) {
        struct options *options = options_new();
        options_inherit(options, top->children[i]->defaults, FOR_RUN);
        options_inherit(options, top->defaults, FOR_RUN);
        (void)template_enforce(top->children[i], options, 100, &err);
        options_free(options);
    }
    profile_free(top);
    return 0;
}
