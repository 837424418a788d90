#include "clusrun/transport/openssh/arguments.h"

#include "clusrun/ssh/algorithms.h"
#include "common/alloc.h"

#include <ctype.h>
#include <string.h>

enum {
    MS_PER_SECOND = 1000,
    TIMEOUT_LIMIT_S = 1000000 /* ssh keeps it as milliseconds in an int */
};

static void add_flag(struct strlist *arguments, const char *flag, const char *value)
{
    if (value) {
        strlist_add(arguments, flag);
        strlist_add(arguments, value);
    }
}

__attribute__((format(printf, 2, 3))) static void add_option(struct strlist *arguments,
                                                             const char *format, ...)
{
    va_list values;
    va_start(values, format);
    strlist_add(arguments, "-o");
    strlist_adopt(arguments, alloc_vformat(format, values));
    va_end(values);
}

static bool check_host_text(const char *text, struct error *err)
{
    bool is_plain = !text || (text[0] && text[0] != '-');
    for (const char *next = text; is_plain && next && *next; next++)
        is_plain = !iscntrl((unsigned char)*next) && !strchr(" \"'`\\$;&|<>(){}#=@/*?", *next);
    return is_plain || error_set(err, "the name or address has characters that ssh cannot take");
}

/* ssh keeps the first value that it gets, so these beat -o and the files. */
static void add_master_options(struct strlist *arguments, const char *socket_path, bool is_old)
{
    static const char *const options[] = {
        "ControlMaster=yes", "ControlPersist=no", "PermitLocalCommand=no", "Tunnel=no",
        "VisualHostKey=no",  "UpdateHostKeys=no", /* hundreds of ssh would rewrite known_hosts at
                                                     once */
        "LogLevel=DEBUG1", /* tells how far the login got, and what was tried */
    };
    strlist_split(arguments, "ssh -N -T -x", " ");
    add_flag(arguments, "-S", socket_path);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        add_flag(arguments, "-o", options[i]);
    if (!is_old) {
        add_option(arguments, "ForkAfterAuthentication=no");
        add_option(arguments, "RemoteCommand=none");
    }
}

static void add_address(struct strlist *arguments, const char *address)
{
    struct buffer literal = {0};
    for (const char *next = address; *next; next++) {
        if (*next == '%')
            buffer_add_byte(&literal, '%');
        buffer_add_byte(&literal, *next);
    }
    add_option(arguments, "HostName=%s", buffer_text(&literal));
    buffer_free(&literal);
}

static void add_destination(struct strlist *arguments, const struct login *login)
{
    const struct ssh_request *request = login->request;
    add_flag(arguments, "-l", request->user);
    if (request->port)
        add_option(arguments, "Port=%u", request->port);
    if (request->address)
        add_address(arguments, request->address);

    const char *jump = request->is_jump_host ? request->jump : login->access->jump;
    if (login->fd >= 0) {
        add_option(arguments, "ProxyCommand=-");
        add_option(arguments, "ProxyUseFdpass=no");
    } else if (jump) {
        add_option(arguments, "ProxyJump=%s", jump);
    }
}

static void add_trust(struct strlist *arguments, const struct ssh_host *host)
{
    if (host->is_renamed && !strpbrk(host->known_as, "\"\\"))
        add_option(arguments, "HostKeyAlias=\"%s\"", host->known_as);
    /* Where ssh may read ssh_config differently, it is left to ask, and askpass answers no. */
    if (host->host_key_policy == HOST_KEYS_STRICT && !host->needs_ssh)
        add_option(arguments, "StrictHostKeyChecking=yes");
}

static void add_timeouts(struct strlist *arguments, const struct login *login)
{
    /* The owner has the deadline; ssh_config's must not come before it. */
    uint64_t seconds = login->access->connect_timeout / MS_PER_SECOND + 2;
    if (login->access->connect_timeout)
        add_option(arguments, "ConnectTimeout=%d",
                   seconds < TIMEOUT_LIMIT_S ? (int)seconds : TIMEOUT_LIMIT_S);
    if (login->host->alive_interval < 0)
        add_option(arguments, "ServerAliveInterval=%d", ALIVE_INTERVAL_S);
    if (login->host->alive_count < 0)
        add_option(arguments, "ServerAliveCountMax=%d", ALIVE_COUNT);
}

/*
 * Moves AES-GCM to the front of ssh's default list. It takes about half the CPU time of ssh's first
 * choice, at both ends.
 */
static void add_bulk_cipher(struct strlist *arguments, const struct login *login)
{
    const char *usual = algorithms_default(ALGORITHMS_CIPHER);
    if (login->is_bulk && !login->host->needs_ssh && strcmp(login->host->ciphers, usual) == 0)
        add_option(arguments, "Ciphers=aes128-gcm@openssh.com,%s", usual);
}

static void add_user_options(struct strlist *arguments, const struct access *access)
{
    for (size_t i = 0; i < access->identities.count; i++)
        add_flag(arguments, "-i", access->identities.items[i]);
    for (size_t i = 0; i < access->ssh_options.count; i++)
        add_flag(arguments, "-o", access->ssh_options.items[i]);
}

bool destination_arguments(const struct login *login, struct strlist *arguments, struct error *err)
{
    const struct ssh_request *request = login->request;
    if (!check_host_text(request->host, err) || !check_host_text(request->address, err))
        return false;
    add_flag(arguments, "-F", login->access->ssh_config);
    add_destination(arguments, login);
    add_trust(arguments, login->host);
    if (!request->is_jump_host)
        add_user_options(arguments, login->access);
    add_option(arguments, "ClearAllForwardings=yes"); /* this late, so that -o can undo it */
    add_bulk_cipher(arguments, login);
    add_flag(arguments, "--", request->host);
    return true;
}

bool master_arguments(const struct login *login, const char *socket_path, bool is_old,
                      struct strlist *arguments, struct error *err)
{
    add_master_options(arguments, socket_path, is_old);
    add_timeouts(arguments, login);
    if (!login->host->forwards_agent || login->request->is_jump_host)
        strlist_add(arguments, "-a");
    /* Askpass then gives the password, and asks the user for nothing. */
    if (login->host->batch_mode && vault_has_password(login->vault))
        add_option(arguments, "BatchMode=no");
    return destination_arguments(login, arguments, err);
}
