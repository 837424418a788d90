#include "clusrun/compat/ssh_arguments.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/notice.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define LETTERS_WITH_VALUE "BDEFIJLOPQRSWbceilmopw"

/* The flags that stand for a line of ssh_config. One may have several rows. */
static const struct ssh_flag {
    char letter;
    bool first_wins; /* as with -o; the other flags replace whatever came before them */
    const char *keyword;
    const char *value; /* NULL for the flag's own */
} ssh_flags[] = {
    {'2', true, "Protocol", "2"},
    {'4', false, "AddressFamily", "inet"},
    {'6', false, "AddressFamily", "inet6"},
    {'A', false, "ForwardAgent", "yes"},
    {'a', false, "ForwardAgent", "no"},
    {'B', false, "BindInterface", NULL},
    {'b', false, "BindAddress", NULL},
    {'C', false, "Compression", "yes"},
    {'c', false, "Ciphers", NULL},
    {'D', true, "DynamicForward", NULL},
    {'e', false, "EscapeChar", NULL},
    {'g', false, "GatewayPorts", "yes"},
    {'I', false, "PKCS11Provider", NULL},
    {'K', false, "GSSAPIAuthentication", "yes"},
    {'K', false, "GSSAPIDelegateCredentials", "yes"},
    {'k', false, "GSSAPIDelegateCredentials", "no"},
    {'l', true, "User", NULL},
    {'m', false, "MACs", NULL},
    {'n', false, "StdinNull", "yes"},
    {'p', true, "Port", NULL},
    {'q', false, "LogLevel", "QUIET"},
    {'S', false, "ControlPath", NULL},
    {'T', false, "RequestTTY", "no"},
    {'X', false, "ForwardX11", "yes"},
    {'x', false, "ForwardX11", "no"},
    {'Y', false, "ForwardX11", "yes"},
};

/* A run reads past these in ssh_config. Given for this one call, they are surely wanted. */
static const char *const forwarding_keywords[] = {"DynamicForward", "LocalForward", "RemoteForward",
                                                  NULL};
static const char *const unsupported_keywords[] = {
    "ForkAfterAuthentication", "LocalCommand", "RemoteCommand", "SessionType", "Tunnel", NULL};

static const char *const negative_values[] = {"no", "false", "none", "default", NULL};

struct ssh_call {
    struct options *options;
    struct strlist settings; /* KEYWORD=VALUE, the strongest first */
    bool has_jump;
};

/* Returns where the word ends, or NULL when a quote or a backslash is left open. */
static const char *take_word(const char *at, struct buffer *word)
{
    char quote = '\0';
    for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == '\\' && (!quote || (quote == '"' && (at[1] == '"' || at[1] == '\\')))) {
            if (!*++at)
                return NULL;
            buffer_add_byte(word, *at);
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? '\0' : *at);
        } else {
            buffer_add_byte(word, *at);
        }
    }
    return quote ? NULL : at;
}

bool ssh_arguments_split(const char *text, struct strlist *words, struct error *err)
{
    for (const char *at = text; *(at += strspn(at, TEXT_BLANKS "\r\n"));) {
        struct buffer word = {0};
        at = take_word(at, &word);
        strlist_adopt(words, buffer_take(&word));
        if (!at)
            return error_set(err, "ssh arguments '%s': a quote or a backslash is left open", text);
    }
    return true;
}

const char *ssh_arguments_value(const char *setting, const char *keyword)
{
    setting += strspn(setting, " \t");
    size_t length = strcspn(setting, "= \t");
    if (length != strlen(keyword) || strncasecmp(setting, keyword, length) != 0)
        return NULL;
    return setting + length + strspn(setting + length, "= \t");
}

static const char *find_setting(const struct ssh_call *call, const char *keyword)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < call->settings.count; i++)
        value = ssh_arguments_value(call->settings.items[i], keyword);
    return value;
}

static bool is_switched_on(const struct ssh_call *call, const char *keyword)
{
    const char *value = find_setting(call, keyword);
    return value && !text_is_one_of(value, negative_values);
}

static void add_setting(struct ssh_call *call, const struct ssh_flag *flag, const char *value)
{
    char *setting = alloc_format("%s=%s", flag->keyword, flag->value ? flag->value : value);
    struct strlist *settings = &call->settings;
    strlist_adopt(settings, setting);
    if (!flag->first_wins) {
        memmove(settings->items + 1, settings->items, (settings->count - 1) * sizeof(char *));
        settings->items[0] = setting;
    }
}

/* One -t gives a terminal only if ssh's stdin is one, which it never is in these tools. */
static void ask_for_terminal(struct ssh_call *call)
{
    const char *so_far = find_setting(call, "RequestTTY");
    add_setting(call, &(struct ssh_flag){.keyword = "RequestTTY"},
                so_far && strcasecmp(so_far, "yes") == 0 ? "force" : "yes");
}

/* ssh only warns of a key that is missing, so a script that names one has worked so far. */
static bool take_identity(struct ssh_call *call, const char *path, struct error *err)
{
    if (*path == '~' || access(path, F_OK) == 0)
        return options_set(call->options, OPTION_IDENTITY, path, NULL, err);
    notice("ssh argument -i: there is no key %s; going on without it", path);
    return true;
}

/* ssh_config has a blank for one of the colons. `-R [ADDRESS:]PORT` names no destination. */
static void take_forwarding(struct ssh_call *call, char letter, const char *value)
{
    char *setting = alloc_format("%sForward=%s", letter == 'L' ? "Local" : "Remote", value);
    char *colon = strrchr(setting, ':');
    const char *past_address = *value == '[' ? value + strcspn(value, "]") : value;
    if (colon && (strchr(past_address, ':') != strrchr(value, ':') || strchr(value, '/')))
        *colon = ' ';
    strlist_adopt(&call->settings, setting);
}

static bool take_flag(struct ssh_call *call, char letter, const char *value, struct error *err)
{
    switch (letter) {
    case 'F':
        return options_set(call->options, OPTION_SSH_CONFIG, value, NULL, err);
    case 'i':
        return take_identity(call, value, err);
    case 'J':
        if (call->has_jump)
            return error_set(err, "it is given twice; join the jump hosts with commas");
        call->has_jump = true;
        return options_set(call->options, OPTION_JUMP, value, NULL, err);
    case 'L':
    case 'R':
        take_forwarding(call, letter, value);
        return true;
    case 'o':
        strlist_add(&call->settings, value + strspn(value, TEXT_BLANKS)); /* "-o A=b" as one word */
        return true;
    case 't':
        ask_for_terminal(call);
        return true;
    case 'v':
        return options_set(call->options, OPTION_VERBOSE, NULL, NULL, err);
    default:
        break;
    }
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(ssh_flags); i++)
        if (ssh_flags[i].letter == letter) {
            add_setting(call, &ssh_flags[i], value);
            is_known = true;
        }
    return is_known || error_set(err, "it is not supported");
}

/* Moves `*next` past the word, and past the following one if that is a flag's value. */
static bool take_flags(struct ssh_call *call, char ***next, struct error *err)
{
    const char *word = *(*next)++;
    if (word[0] != '-' || !word[1] || (word[1] == '-' && (word[2] || **next)))
        return error_set(err, "ssh argument '%s': it is not an option of ssh", word);
    for (const char *letter = word + 1 + (word[1] == '-'); *letter; letter++) {
        const char *value = "";
        bool takes_value = strchr(LETTERS_WITH_VALUE, *letter);
        if (takes_value)
            value = letter[1] ? letter + 1 : *(*next)++;
        if (takes_value && (!value || text_is_blank(value)))
            return error_set(err, "ssh argument -%c: it needs a value", *letter);
        if (!take_flag(call, *letter, value, err))
            return error_wrap(err, "ssh argument -%c", *letter);
        if (takes_value)
            break;
    }
    return true;
}

size_t ssh_arguments_command_start(const struct strlist *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (word[0] != '-')
            return i;
        if (strcmp(word, "--") == 0)
            return i + 1;
        const char *letter = strpbrk(word, LETTERS_WITH_VALUE);
        if (letter && !letter[1])
            i++;
    }
    return words->count;
}

static bool check_supported(const struct ssh_call *call, struct error *err)
{
    for (const char *const *keyword = unsupported_keywords; *keyword; keyword++)
        if (is_switched_on(call, *keyword))
            return error_set(err, "ssh argument -o %s: it is not supported", *keyword);
    /* ssh also goes on where X11 cannot be forwarded, and says nothing if there is no display. */
    if (is_switched_on(call, "ForwardX11") && text_from_environment("DISPLAY", NULL))
        notice("X11 forwarding is not supported; going on without it");
    return true;
}

/* Only an ssh of our own opens them, and not a master that the user has running. */
static void allow_forwardings(struct ssh_call *call)
{
    bool forwards = false;
    for (const char *const *keyword = forwarding_keywords; *keyword; keyword++)
        forwards |= is_switched_on(call, *keyword);
    if (!forwards || is_switched_on(call, "ClearAllForwardings"))
        return;
    add_setting(call, &(struct ssh_flag){.keyword = "ClearAllForwardings"}, "no");
    add_setting(call, &(struct ssh_flag){.keyword = "ControlPath"}, "none");
    struct error err;
    MUST(!options_set(call->options, OPTION_TRANSPORT, "openssh", NULL, &err));
}

static bool hand_over(const struct ssh_call *call, struct error *err)
{
    struct options *options = call->options;
    const char *user = find_setting(call, "User");
    const char *terminal = find_setting(call, "RequestTTY");
    bool ok = true;
    for (size_t i = 0; ok && i < call->settings.count; i++)
        ok = options_set(options, OPTION_SSH_OPTION, call->settings.items[i], NULL, err);
    /* With quotes or tokens in it, the user is left to the reader of ssh_config. */
    if (ok && user && !strpbrk(user, "\"'%$ \t") && !options_has(options, OPTION_USER))
        ok = options_set(options, OPTION_USER, user, NULL, err);
    if (ok && terminal && strcasecmp(terminal, "force") == 0)
        ok = options_set(options, OPTION_PTY, NULL, NULL, err);
    if (is_switched_on(call, "StdinNull"))
        options_switch_off(options, OPTION_STDIN);
    return ok || error_wrap(err, "ssh argument -o");
}

bool ssh_arguments_apply(const struct strlist *words, struct options *options, struct error *err)
{
    struct ssh_call call = {.options = options};
    bool ok = true;
    for (char **next = words->items; ok && next && *next;)
        ok = take_flags(&call, &next, err);
    allow_forwardings(&call);
    ok = ok && check_supported(&call, err) && hand_over(&call, err);
    strlist_free(&call.settings);
    return ok;
}
