#include "clusrun/cli/values.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"
#include "hostlists/attribute.h"
#include "hostlists/command_line.h"
#include "hostlists/inventory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool check_choice(const struct option_spec *spec, const char *value, struct error *err)
{
    struct strlist choices = {0};
    strlist_split(&choices, spec->value, "|");
    bool ok = strlist_has(&choices, value);
    if (!ok) {
        char *listed = strlist_join(&choices, ", ");
        error_set(err, "'%s' is not one of %s", value, listed);
        free(listed);
    }
    strlist_free(&choices);
    return ok;
}

static bool read_number(const struct option_spec *spec, const char *value, uint64_t *number,
                        struct error *err)
{
    if (spec->kind != VALUE_DURATION)
        return number_parse(value, spec->least, spec->most, number, err);
    if (!duration_parse(value, number, err))
        return false;
    return *number >= spec->least || error_set(err, "the time must be longer than 0");
}

static bool read_amount(const struct option_spec *spec, const char *value, struct amount *amount,
                        struct error *err)
{
    size_t length = strlen(value);
    bool percent = value[length - 1] == '%';
    char *digits = alloc_bytes(value, percent ? length - 1 : length);
    uint64_t number = 0;
    bool ok = number_parse(digits, spec->least, percent ? 100 : spec->most, &number, err);
    free(digits);
    *amount = (struct amount){.given = true, .percent = percent, .value = (size_t)number};
    return ok || error_set(err, "'%s' is neither a number of nodes from %u, nor %u%% to 100%%",
                           value, (unsigned)spec->least, (unsigned)spec->least);
}

static bool read_exit_codes(const char *value, bool codes[256], struct error *err)
{
    struct strlist words = {0};
    strlist_split(&words, value, ", ");
    bool ok = words.count > 0 || error_set(err, "give exit statuses, like 0,100");
    for (size_t i = 0; ok && i < words.count; i++) {
        uint64_t code = 0;
        ok = number_parse(words.items[i], 0, 255, &code, err);
        codes[code] = ok;
    }
    strlist_free(&words);
    return ok;
}

/* The value may be a secret, so no message repeats it. */
static bool check_variable(const char *value, struct error *err)
{
    size_t length = strcspn(value, "=");
    if (!value[length])
        return error_set(err, "write it as NAME=VALUE");
    if (!length || isdigit((unsigned char)*value) || strspn(value, LETTERS_AND_DIGITS "_") < length)
        return error_set(err, "'%.*s' is not a variable's name: use letters, digits and _",
                         (int)length, value);
    return true;
}

static bool check_per_attribute(const struct option_spec *spec, const char *value,
                                struct error *err)
{
    char *name = alloc_text(value);
    const char *count = text_cut(name, '=');
    bool ok = count && attribute_is_name(name)
                  ? read_number(spec, count, &(uint64_t){0}, err) || error_wrap(err, "%s", name)
                  : error_set(err, "'%s' is not an attribute and a number, like rack=1", value);
    free(name);
    return ok;
}

/* As in ssh, a space may stand for the `=`. */
static bool check_ssh_option(const char *value, struct error *err)
{
    size_t key = strspn(value, LETTERS_AND_DIGITS);
    size_t gap = strspn(value + key, "= \t");
    return (key && gap && value[key + gap]) ||
           error_set(err, "'%s' is not KEY=VALUE, like ConnectTimeout=5", value);
}

bool value_check(const struct option_spec *spec, const char *value, struct error *err)
{
    if (spec->kind == VALUE_NONE)
        return !value || error_set(err, "it takes no value");
    if (!value || text_is_blank(value))
        return error_set(err, "the value is empty; give %s, or leave the option out", spec->value);

    switch (spec->kind) {
    case VALUE_CHOICE:
        return check_choice(spec, value, err);
    case VALUE_NUMBER:
    case VALUE_DURATION:
        return read_number(spec, value, &(uint64_t){0}, err);
    case VALUE_AMOUNT:
        return read_amount(spec, value, &(struct amount){0}, err);
    case VALUE_VARIABLE:
        return check_variable(value, err);
    case VALUE_PER_ATTRIBUTE:
        return check_per_attribute(spec, value, err);
    case VALUE_SSH_OPTION:
        return check_ssh_option(value, err);
    case VALUE_EXIT_CODES:
        return read_exit_codes(value, (bool[256]){0}, err);
    default:
        return true;
    }
}

uint64_t value_number(const struct option_spec *spec, const char *value)
{
    uint64_t number = 0;
    (void)read_number(spec, value, &number, &(struct error){0});
    return number;
}

struct amount value_amount(const struct option_spec *spec, const char *value)
{
    struct amount amount = {0};
    (void)read_amount(spec, value, &amount, &(struct error){0});
    return amount;
}

void value_exit_codes(const char *value, bool codes[256])
{
    (void)read_exit_codes(value, codes, &(struct error){0});
}

/* The length of the `FORMAT:` that a source begins with, or 0. */
static size_t format_length(const struct option_spec *spec, const char *value)
{
    size_t length = strspn(value, LETTERS_AND_DIGITS);
    return spec->kind == VALUE_SOURCE && length && value[length] == ':' ? length + 1 : 0;
}

const char *value_path(enum option_id id, const char *value)
{
    const struct option_spec *spec = option_spec(id);
    return spec->kind == VALUE_PATH ||
                   (spec->kind == VALUE_SOURCE && !inventory_source_command(value))
               ? value + format_length(spec, value)
               : NULL;
}

static bool is_relative_path(enum option_id id, const char *path)
{
    if (!path || !*path || *path == '/')
        return false;
    if (id == OPTION_STDIN || id == OPTION_SCRIPT || id == OPTION_HOSTFILE)
        return strcmp(path, "-") != 0;
    if (id == OPTION_SSH_CONFIG)
        return strcasecmp(path, "none") != 0;
    if (id == OPTION_IDENTITY)
        return *path != '~' && *path != '%'; /* expanded as in ssh_config */
    return !(id == OPTION_OUTPUTDIR && *path == '\\');
}

char *value_anchor(enum option_id id, const char *value, const char *directory, struct error *err)
{
    const char *command =
        option_spec(id)->kind == VALUE_SOURCE ? inventory_source_command(value) : NULL;
    if (command && directory) {
        char *line = command_line_in_directory(command, directory);
        char *source = alloc_format(INVENTORY_EXEC "%s", line);
        free(line);
        return source;
    }
    const char *path = value_path(id, value);
    if (!is_relative_path(id, path))
        return alloc_text(value);

    int format = (int)(path - value);
    bool is_at_home = text_starts_with(path, "~/");
    const char *base = is_at_home ? getenv("HOME") : directory;
    if (base && *base)
        return alloc_format("%.*s%s/%s", format, value, base, is_at_home ? path + 2 : path);
    error_set(err, "there is no telling where '%s' is; give the whole path", path);
    return NULL;
}
