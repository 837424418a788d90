/*
 * Every reader. An input's first line names the way in, and the rest is the file: FORMAT or
 * FORMAT.yaml as an inventory, `hostfile`, `sinfo` or `exec` for a command's output,
 * or a job's variable.
 */
#include "common/alloc.h"
#include "common/file.h"
#include "hostlists/listing.h"
#include "tests/fuzz/ranges.h"

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const ways[] = {
    "plain",        "genders",  "clustershell", "clustershell.yaml", "ansible",
    "ansible.yaml", "slurm",    "torque",       "pbsnodes",          "pssh",
    "mpi",          "hostfile", "sinfo",        "CCP_NODES",         "SLURM_JOB_CPUS_PER_NODE",
    "exec"};

static void put(struct strlist *paths, const char *folder, const char *name, const char *text)
{
    struct error err;
    char *path = alloc_format("%s/%s", folder, name);
    /* An input must never be executable: as an Ansible inventory it would be run. */
    mode_t mode = strcmp(name, "sinfo") == 0 ? S_IRWXU : S_IRUSR | S_IWUSR;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    MUST(!file_write(fd, text, strlen(text), path, &err));
    close(fd);
    MUST(!(mode & S_IXUSR) && access(path, X_OK) == 0); /* some file systems ignore the mode */
    strlist_adopt(paths, path);
}

static void prepare(struct selection_request *request, const char *way, const char *text,
                    const char *folder, struct strlist *paths)
{
    put(paths, folder, way, text);
    if (strcmp(way, "hostfile") == 0) {
        put(paths, folder, "site", "n[1-4]\nG[1-2] gpus=1\n");
        strlist_add(&request->inventories, paths->items[1]);
        selection_request_add(request, SELECT_HOSTFILE, paths->items[0]);
    } else if (strcmp(way, "exec") == 0) {
        strlist_adopt(&request->inventories, alloc_format("exec:/bin/cat '%s'", paths->items[0]));
        selection_request_add(request, SELECT_NODES, "*");
    } else if (isupper((unsigned char)*way)) {
        setenv("SLURM_JOB_NODELIST", *way == 'S' ? "n[1-3]" : "", 1);
        strlist_add(&request->inventories, "/dev/null");
        selection_request_add(request, SELECT_NODES, "@job");
    } else {
        strlist_adopt(&request->inventories,
                      alloc_format("%.*s:%s", (int)strcspn(way, "."), way, paths->items[0]));
        selection_request_add(request, SELECT_NODES, "*");
    }
}

static void prepare_sinfo(struct selection_request *request, const char *text, const char *folder,
                          struct strlist *paths)
{
    put(paths, folder, "sinfo.out", text);
    put(paths, folder, "sinfo", "#!/bin/sh\nexec /bin/cat \"$0.out\"\n");
    strlist_add(&request->inventories, "slurm:");
    selection_request_add(request, SELECT_NODES, "*");
}

static void check(struct selection *selection)
{
    for (size_t i = 0; i < selection_count(selection); i++) {
        struct error err;
        const struct node *node = &selection_nodes(selection)[i];
        MUST(!target_check_host(node->address ? node->address : node->host, &err));
        MUST(node->user && !target_check_user(node->user, &err));
    }
    FILE *out = fopen("/dev/null", "we");
    MUST(!out);
    listing_nodes(out, selection, "json");
    (void)listing_groups(out, selection_inventory(selection), NULL, "table", &(struct error){0});
    fclose(out);
}

static void try_way(const char *way, const char *text)
{
    struct selection_request request = {0};
    struct strlist paths = {0};
    struct error err;
    char *search_path = alloc_text(getenv("PATH"));
    char *folder = alloc_format("%s/clusrun-fuzz.XXXXXX", file_temporary_directory());
    MUST(!mkdtemp(folder));
    unsetenv("PBS_NODEFILE");
    bool is_sinfo = strcmp(way, "sinfo") == 0;
    if (is_sinfo)
        prepare_sinfo(&request, text, folder, &paths);
    else
        prepare(&request, way, text, folder, &paths);
    /* setenv would keep every value for ever, and set off a search for leaks each time. */
    const char *variable = is_sinfo ? "PATH" : way;
    char *setting = alloc_format("%s=%s", variable, is_sinfo ? folder : text);
    MUST(putenv(setting));

    struct selection *selection = selection_resolve(&request, &err);
    if (selection)
        check(selection);
    selection_free(selection);

    unsetenv(variable);
    free(setting);
    if (search_path)
        setenv("PATH", search_path, 1);
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.items[i]);
    rmdir(folder);
    free(folder);
    free(search_path);
    strlist_free(&paths);
    selection_request_free(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *way = alloc_bytes(data, size);
    char *text = way;
    strsep(&text, "\n");
    bool may_leave_folder = text && strcasestr(text, "include") && strchr(text, '/');
    for (size_t i = 0; text && !may_leave_folder && i < COUNT_OF(ways); i++)
        if (strcmp(way, ways[i]) == 0 && ranges_are_small(text))
            try_way(way, text);
    free(way);
    return 0;
}
