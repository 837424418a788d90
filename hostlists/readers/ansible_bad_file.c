/*
 * Any file of an Ansible folder can add to any group and set any host's variables, but only those
 * that it names. So the words of a file that cannot be parsed tell what is left unknown.
 */
#include "common/file.h"
#include "common/text.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/reader.h"

#include <string.h>
#include <unistd.h>

#define GAPS " \t\r\n\"',{}\xc2\xa0\xef\xbb\xbf" /* with a no-break space and a byte order mark */

/* False when a word looks like a range but is none, so that its hosts are unknown. */
static bool collect_hosts(const char *text, struct nodeset *hosts)
{
    struct strlist words = {0};
    bool are_known = true;
    strlist_split(&words, text, GAPS);
    for (size_t i = 0; are_known && i < words.count; i++) {
        char *word = words.items[i];
        if (word[strlen(word) - 1] == ':')
            word[strlen(word) - 1] = '\0';
        struct error no_host;
        struct nodeset *named = *word ? ansible_expand(word, &(unsigned){0}, &no_host) : NULL;
        if (named)
            nodeset_unite(hosts, named);
        are_known = named ? nodeset_count(hosts) <= NODESET_LIMIT : strrchr(word, '[') <= word;
        nodeset_free(named);
    }
    strlist_free(&words);
    return are_known;
}

static void spoil_named_groups(struct ansible *ansible, const char *text, const char *fault)
{
    struct strlist words = {0};
    strlist_split(&words, text, GAPS "[]:");
    bool sets_variables = strlist_has(&words, "vars");
    for (size_t i = 0; i < words.count; i++) {
        struct ansible_group *group = ansible_find_group(ansible, words.items[i]);
        if (group)
            ansible_spoil_group(group, fault);
        /* It may have been made the child of a group with variables, which `all` cannot be. */
        if (group && (sets_variables || strcmp(words.items[i], "all") != 0))
            ansible_doubt_group(group, fault);
    }
    strlist_free(&words);
}

bool ansible_note_bad_file(struct ansible *ansible, struct inventory *inventory, const char *path,
                           struct error *err)
{
    struct buffer content = {0};
    struct error unreadable;
    bool is_text = file_read(path, READER_FILE_LIMIT, &content, &unreadable) &&
                   strlen(buffer_text(&content)) == content.size;
    const char *text = buffer_text(&content);
    bool is_script = text_starts_with(text, "#!");
    /* Ansible runs a script only if it is executable, and then it can give anything. */
    bool is_unknown = is_script ? access(path, X_OK) == 0
                                : !is_text || strstr(text, "plugin:") ||
                                      text_starts_with(text, ANSIBLE_VAULT_MARK);
    struct nodeset *hosts = nodeset_new();
    bool has_known_hosts = !is_unknown && (is_script || collect_hosts(text, hosts));
    const char *fault =
        inventory_add_fault(inventory, has_known_hosts ? REACH_NAMED : REACH_UNKNOWN, err);
    if (fault && is_unknown)
        ansible_spoil_every_group(ansible, fault);
    else if (fault && !is_script)
        spoil_named_groups(ansible, text, fault);
    if (fault && !is_script)
        ansible_spoil_group(ansible_group(ansible, "ungrouped", true), fault);
    bool ok = fault && inventory_doubt_nodes(inventory, hosts, fault, err);
    nodeset_free(hosts);
    buffer_free(&content);
    return ok;
}
