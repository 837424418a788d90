/* An Ansible inventory: one file or a folder of them, with the variable files beside. */
#include "hostlists/readers/ansible.h"

#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/command.h"
#include "hostlists/readers/reader.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

/* Ansible takes both forms under a name with no ending. No INI file can start like YAML. */
static bool starts_like_yaml(struct lines *lines)
{
    for (char *line; (line = lines_next(lines));) {
        line[strcspn(line, "#")] = '\0';
        line = text_trim(line);
        if (*line)
            return strcmp(line, "---") == 0 ||
                   (*line != ';' && text_ends_with(line, ":") && !strpbrk(line, "= \t") &&
                    !text_ends_with(line, "::"));
    }
    return false;
}

static bool read_file(struct ansible *ansible, struct inventory *inventory, const char *path,
                      struct error *err)
{
    struct buffer text = {0};
    bool ok = reader_load(inventory, path, &text, err);
    bool is_yaml = text_ends_with(path, ".yml") || text_ends_with(path, ".yaml") ||
                   text_ends_with(path, ".json");
    if (ok && text_starts_with(buffer_text(&text), "#!"))
        ok = error_set(err,
                       "%s is a script, which is not run unless it is executable and named by "
                       "itself: -I ansible:%s",
                       path, path);
    if (ok && !is_yaml) {
        struct lines *lines = lines_from(path, text.data, text.size, err);
        ok = lines != NULL;
        is_yaml = ok && starts_like_yaml(lines);
        lines_free(lines);
    }
    ok = ok && (is_yaml ? ansible_read_yaml : ansible_read_ini)(ansible, path, &text, err);
    buffer_free(&text);
    return ok;
}

static bool read_folder(struct ansible *ansible, struct inventory *inventory, const char *folder,
                        struct error *err)
{
    static const char *const skipped[] = {"group_vars", "host_vars", "vars_plugins", NULL};
    struct strlist paths = {0};
    struct strlist bad_paths = {0};
    struct strlist causes = {0};
    bool ok = reader_list_tree(folder, skipped, &paths, err);
    for (size_t i = 0; ok && i < paths.count; i++) {
        if (text_ends_with(paths.items[i], ".cfg") || text_ends_with(paths.items[i], ".txt") ||
            read_file(ansible, inventory, paths.items[i], err))
            continue;
        strlist_add(&bad_paths, paths.items[i]);
        strlist_add(&causes, err->text);
        ok = inventory_is_sole_source(inventory);
    }
    for (size_t i = 0; ok && i < bad_paths.count; i++) {
        error_set(err, "%s", causes.items[i]);
        ok = ansible_note_bad_file(ansible, inventory, bad_paths.items[i], err);
    }
    strlist_free(&causes);
    strlist_free(&bad_paths);
    strlist_free(&paths);
    return ok;
}

bool read_ansible(struct inventory *inventory, const char *path, struct error *err)
{
    struct ansible *ansible = ansible_new(inventory);
    bool is_folder = reader_is_folder(path);
    char *copy = alloc_text(path);
    bool (*read_source)(struct ansible *, struct inventory *, const char *, struct error *) =
        is_folder                                                  ? read_folder
        : inventory_may_run(inventory) && command_is_program(path) ? ansible_read_script
                                                                   : read_file;
    bool ok = read_source(ansible, inventory, path, err) &&
              (strcmp(path, "-") == 0 ||
               ansible_read_variable_folders(ansible, is_folder ? path : dirname(copy), err)) &&
              ansible_finish(ansible, is_folder, err);
    free(copy);
    ansible_free(ansible);
    return ok;
}
