/*
 * An Ansible inventory as its INI and YAML files state it. It is gathered first, since a host's
 * variables depend on groups that may be defined later. No error shows a variable's value, unless
 * that is one of the few with a meaning here.
 */
#ifndef HOSTLISTS_READERS_ANSIBLE_H
#define HOSTLISTS_READERS_ANSIBLE_H

#include "common/buffer.h"
#include "hostlists/nodeset.h"

#define ANSIBLE_VAULT_MARK "$ANSIBLE_VAULT"

struct ansible;
struct ansible_group;
struct inventory;
struct json_t;

/* From weakest to strongest. */
enum ansible_level {
    ANSIBLE_GROUP_INLINE,
    ANSIBLE_GROUP_FILE,
    ANSIBLE_HOST_INLINE,
    ANSIBLE_HOST_FILE
};

/* Whom variables are for: `group` at the first two levels, else `hosts`. */
struct ansible_owner {
    enum ansible_level level;
    struct ansible_group *group;
    const struct nodeset *hosts;
};

struct ansible *ansible_new(struct inventory *inventory);
void ansible_free(struct ansible *ansible);

/* Where the statements that follow come from. `line` is 0 where there are none. */
void ansible_at(struct ansible *ansible, const char *path, unsigned line);

/* A group that is mentioned but never defined is an error in the end. */
struct ansible_group *ansible_group(struct ansible *ansible, const char *name, bool defines);
struct ansible_group *ansible_find_group(const struct ansible *ansible, const char *name);
const struct nodeset *ansible_find_host(struct ansible *ansible, const char *name); /* or NULL */
const struct nodeset *ansible_hosts(const struct ansible *ansible);
void ansible_add_child(struct ansible_group *parent, struct ansible_group *child);

/* Adds hosts written like `gpu[01:08]:2222`. They belong to `ansible`; NULL on failure. */
const struct nodeset *ansible_add_hosts(struct ansible *ansible, struct ansible_group *group,
                                        const char *pattern, struct error *err);

void ansible_add_variable(struct ansible *ansible, const struct ansible_owner *owner,
                          const char *name, const char *value);

/*
 * For a fault of the inventory (inventory_build.h). A spoiled group has unknown members, as have
 * its parents. A doubted group's hosts have unknown variables.
 */
void ansible_spoil_group(struct ansible_group *group, const char *fault);
void ansible_spoil_every_group(struct ansible *ansible, const char *fault);
void ansible_doubt_group(struct ansible_group *group, const char *fault);

/* Both turn `err` into such a fault. Call the first once all the folder's files are read. */
bool ansible_note_bad_file(struct ansible *ansible, struct inventory *inventory, const char *path,
                           struct error *err);
bool ansible_note_bad_variables(struct ansible *ansible, const struct ansible_owner *owner,
                                struct error *err);

/* Writes groups and attributes into the inventory. */
bool ansible_finish(struct ansible *ansible, bool is_folder, struct error *err);

/* The names of a pattern, to free, and its port or 0. NULL on failure. */
struct nodeset *ansible_expand(const char *pattern, unsigned *port, struct error *err);

bool ansible_read_ini(struct ansible *ansible, const char *path, const struct buffer *text,
                      struct error *err);
bool ansible_read_yaml(struct ansible *ansible, const char *path, const struct buffer *text,
                       struct error *err);

/* What `--list` prints. `name` is for messages. */
bool ansible_read_json(struct ansible *ansible, const char *name, struct json_t *list,
                       struct error *err);
bool ansible_read_script(struct ansible *ansible, struct inventory *inventory, const char *path,
                         struct error *err);

/* Reads group_vars and host_vars in `folder`. */
bool ansible_read_variable_folders(struct ansible *ansible, const char *folder, struct error *err);

#endif
