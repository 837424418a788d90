/* Ansible's INI form: `[group]`, `[group:children]` and `[group:vars]` sections. */
#include "common/lines.h"
#include "common/text.h"
#include "hostlists/readers/ansible.h"
#include "hostlists/readers/reader.h"

#include <string.h>

enum section {
    SECTION_HOSTS,
    SECTION_CHILDREN,
    SECTION_VARIABLES
};

struct ansible_ini {
    struct ansible *ansible;
    struct ansible_group *group;
    enum section section;
};

/* `[a:c].example.org` and `[::1]:22` are hosts: more follows their bracket. */
static bool is_header(const char *line)
{
    if (*line != '[')
        return false;
    const char *rest = strchrnul(line, ']');
    rest += *rest ? 1 + strspn(rest + 1, " \t") : 0;
    return !*rest || *rest == '#' || *rest == ';';
}

static bool read_header(struct ansible_ini *ini, char *line, struct error *err)
{
    char *kind = line + 1;
    char *close = strchr(line, ']');
    if (!close)
        return error_set(err, "a '[' lacks its ']'");
    *close = '\0';
    const char *name = text_trim(strsep(&kind, ":"));
    if (!kind || strcmp(kind, "hosts") == 0)
        ini->section = SECTION_HOSTS;
    else if (strcmp(kind, "children") == 0)
        ini->section = SECTION_CHILDREN;
    else if (strcmp(kind, "vars") == 0)
        ini->section = SECTION_VARIABLES;
    else
        return error_set(err, "a section is [NAME], [NAME:children] or [NAME:vars], not ':%s'",
                         kind);
    ini->group = ansible_group(ini->ansible, name, ini->section != SECTION_VARIABLES);
    return true;
}

static bool read_variable(const struct ansible_ini *ini, char *line, struct error *err)
{
    char *value = text_cut(line, '=');
    if (!value)
        return error_set(err, "expected NAME=VALUE");
    value = text_trim(value);
    char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (end) {
        *end = '\0';
        value++;
    } else {
        /* Ansible keeps a comment after text, but `role=head # note` must not hide the head. */
        value[strcspn(value, "#")] = '\0';
        value = text_trim(value);
    }
    struct ansible_owner owner = {ANSIBLE_GROUP_INLINE, ini->group, NULL};
    ansible_add_variable(ini->ansible, &owner, text_trim(line), value);
    return true;
}

static bool read_words(const struct ansible_ini *ini, const struct strlist *words,
                       struct error *err)
{
    size_t count = 0;
    while (count < words->count && *words->items[count] != ';')
        count++;
    if (!count)
        return true;
    if (strchr(words->items[0], '='))
        return error_set(err, "a variable stands alone; put it after a host or under [NAME:vars]");
    if (ini->section == SECTION_CHILDREN) {
        ansible_add_child(ini->group, ansible_group(ini->ansible, words->items[0], false));
        return count == 1 || error_set(err, "expected one group's name a line");
    }
    struct ansible_owner owner = {
        ANSIBLE_HOST_INLINE, NULL,
        ansible_add_hosts(ini->ansible, ini->group, words->items[0], err)};
    for (size_t i = 1; owner.hosts && i < count; i++) {
        const char *value = text_cut(words->items[i], '=');
        if (!value || !*words->items[i])
            return error_set(err,
                             "word %zu is not NAME=VALUE; write one host a line, and quote a "
                             "value with blanks",
                             i + 1);
        ansible_add_variable(ini->ansible, &owner, words->items[i], value);
    }
    return owner.hosts != NULL;
}

static bool read_line(struct ansible_ini *ini, char *line, struct error *err)
{
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (is_header(line))
        return read_header(ini, line, err);
    if (ini->section == SECTION_VARIABLES)
        return read_variable(ini, line, err);
    struct strlist words = {0};
    bool ok = reader_split_words(line, DIALECT_SHELL, &words, err) && read_words(ini, &words, err);
    strlist_free(&words);
    return ok;
}

bool ansible_read_ini(struct ansible *ansible, const char *path, const struct buffer *text,
                      struct error *err)
{
    struct ansible_ini ini = {ansible, ansible_find_group(ansible, "all"), SECTION_HOSTS};
    struct lines *lines = lines_from(path, text->data, text->size, err);
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));) {
        ansible_at(ansible, path, lines_number(lines));
        ok = read_line(&ini, text_trim(text_unpaste(line)), err) || lines_blame(lines, err);
    }
    lines_free(lines);
    return ok;
}
