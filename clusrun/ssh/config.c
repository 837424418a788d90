#include "clusrun/ssh/config.h"

#include "clusrun/ssh/config_reader.h"
#include "clusrun/ssh/host.h"
#include "common/alloc.h"
#include "common/digest.h"
#include "common/trust.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_DIRECTORY "/etc/ssh"
#define SYSTEM_FILE SYSTEM_DIRECTORY "/ssh_config"
#define VENDOR_FILE                                                                                \
    "/usr/etc/ssh/ssh_config" /* openSUSE's ssh reads it where the other is missing */

struct ssh_config {
    struct account account;
    struct strlist file_names;
    struct strlist identities;
    struct rules *options;
    struct rules *files;
    bool wants_final_pass;
    struct digest digest;
    bool is_private;
};

static struct ssh_config *begin(struct config_reader *reader)
{
    struct ssh_config *config = alloc_zeroed(1, sizeof *config);
    account_load(&config->account);
    config->options = rules_new();
    config->files = rules_new();
    *reader = (struct config_reader){.account = &config->account, .names = &config->file_names};
    return config;
}

static void note_descriptor(struct ssh_config *config, const char *text, size_t size)
{
    static const char *const paths[] = {"/dev/fd/", "/dev/stdin", "/proc/self/"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        config->is_private |= memmem(text, size, paths[i], strlen(paths[i])) != NULL;
}

static void note_path(struct ssh_config *config, const char *path)
{
    struct stat status;
    note_descriptor(config, path, strlen(path));
    config->is_private |= stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static struct ssh_config *finish(struct ssh_config *config, struct config_reader *reader, bool ok)
{
    config->wants_final_pass = reader->wants_final_pass;
    const struct buffer *text = &reader->all_text;
    digest_bytes(buffer_text(text), text->size, &config->digest);
    note_descriptor(config, buffer_text(text), text->size);
    config_reader_finish(reader);
    if (ok)
        return config;
    ssh_config_free(config);
    return NULL;
}

static bool read_identities(struct ssh_config *config, const struct strlist *paths,
                            struct error *err)
{
    for (size_t i = 0; paths && i < paths->count; i++) {
        char *path = account_expand_home(&config->account, paths->items[i]);
        surroundings_make_absolute(config->account.surroundings, &path);
        strlist_adopt(&config->identities, path);
        note_path(config, path);
        if (access(path, R_OK) != 0)
            return error_system(err, errno, "cannot read the identity %s", path);
    }
    return true;
}

static bool read_options(struct ssh_config *config, struct config_reader *reader,
                         const struct strlist *options, const char *jump, struct error *err)
{
    bool ok = true;
    if (jump) {
        char *line = alloc_format("ProxyJump %s", jump);
        ok = config_read_option(reader, config->options, "-J", line, err);
        free(line);
    }
    for (size_t i = 0; ok && options && i < options->count; i++)
        ok = config_read_option(reader, config->options, "-o", options->items[i], err);
    return ok;
}

/* ssh does without a file that it cannot open, unless -F named it. */
static bool read_usual_files(struct ssh_config *config, struct config_reader *reader,
                             struct error *err)
{
    char *own = account_expand_home(&config->account, "~/.ssh/config");
    bool ok = access(own, R_OK) != 0 ||
              (trust_check_file(own, err) && config_read_file(reader, config->files, own, err));
    free(own);
    const char *system = access(SYSTEM_FILE, F_OK) == 0 ? SYSTEM_FILE : VENDOR_FILE;
    reader->system_directory = SYSTEM_DIRECTORY;
    return ok &&
           (access(system, R_OK) != 0 || config_read_file(reader, config->files, system, err));
}

struct ssh_config *ssh_config_load(const struct surroundings *surroundings, const char *path,
                                   const struct strlist *options, const struct strlist *identities,
                                   const char *jump, struct error *err)
{
    struct config_reader reader;
    struct ssh_config *config = begin(&reader);
    config->account.surroundings = surroundings;
    char *file = alloc_text(path);
    surroundings_make_absolute(surroundings, &file);
    if (file)
        note_path(config, file);
    bool ok = read_identities(config, identities, err) &&
              read_options(config, &reader, options, jump, err);
    if (ok && !path)
        ok = read_usual_files(config, &reader, err);
    else if (ok && strcasecmp(path, "none") != 0)
        ok = config_read_file(&reader, config->files, file, err);
    free(file);
    return finish(config, &reader, ok);
}

bool ssh_config_is_private(const struct ssh_config *config)
{
    return config->is_private;
}

const char *ssh_config_digest(const struct ssh_config *config)
{
    return config->digest.text;
}

struct ssh_config *ssh_config_parse(const char *name, const void *data, size_t size,
                                    struct error *err)
{
    struct config_reader reader;
    struct ssh_config *config = begin(&reader);
    reader.is_sealed = true;
    struct lines *lines = lines_from(name, data, size, err);
    bool ok = lines && config_read_lines(&reader, config->files, lines, err);
    lines_free(lines);
    return finish(config, &reader, ok);
}

void ssh_config_free(struct ssh_config *config)
{
    if (!config)
        return;
    rules_free(config->options);
    rules_free(config->files);
    strlist_free(&config->file_names);
    strlist_free(&config->identities);
    account_free(&config->account);
    free(config);
}

/* ssh hands these names to a shell in Match exec and the like, and older releases do not check. */
static bool check_name(const char *noun, const char *name, const char *forbidden, struct error *err)
{
    if (!name)
        return true;
    bool ok = *name && *name != '-' && !strpbrk(name, forbidden) && !strstr(name, " -");
    for (const char *next = name; ok && *next; next++)
        ok = (unsigned char)*next >= ' ' && *next != '\x7f';
    return ok || error_set(err, "\"%s\" is not a usable %s name", name, noun);
}

static bool check_request(const struct ssh_request *request, struct error *err)
{
    const char *not_in_host = "'`\"$\\;&<>|(){}, ";
    return check_name("host", request->host, not_in_host, err) &&
           check_name("host", request->address, not_in_host, err) &&
           check_name("user", request->user, "'`\";&<>|(){}", err);
}

struct ssh_host *ssh_config_resolve(const struct ssh_config *config,
                                    const struct ssh_request *request, struct error *err)
{
    if (!check_request(request, err))
        return NULL;
    struct rule_selection selection;
    selection_begin(&selection, request, &config->account);
    if (!request->is_jump_host)
        selection_apply(&selection, config->options);
    selection_apply(&selection, config->files);
    selection_settle_hostname(&selection);
    if (config->wants_final_pass)
        selection_apply(&selection, config->files);

    const struct strlist none = {0};
    struct ssh_host *host =
        host_build(&selection, request->is_jump_host ? &none : &config->identities, err);
    rule_selection_free(&selection);
    return host;
}
