#include "hostlists/target.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <string.h>

static bool is_name_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ||
           (byte >= 'A' && byte <= 'Z') || byte == '-' || byte == '.' || byte == '_' || byte == '+';
}

static bool check_bytes(const char *what, const char *text, const char *extra, struct error *err)
{
    if (!*text)
        return error_set(err, "the %s is empty", what);
    if (strlen(text) >= NODE_NAME_SIZE)
        return error_set(err, "the %s '%.40s...' is longer than the limit of %d bytes", what, text,
                         NODE_NAME_SIZE - 1);
    if (strchr("-.+", *text))
        return error_set(err, "the %s '%s' starts with '%c'; start it with a letter or a digit",
                         what, text, *text);
    for (const char *at = text; *at; at++) {
        if (is_name_byte(*at) || strchr(extra, *at))
            continue;
        unsigned char byte = (unsigned char)*at;
        char quoted[] = {'\'', *at, '\'', '\0'};
        return error_set(err, "the %s '%s' holds %s; use letters, digits, '.', '-' and '_'", what,
                         text,
                         byte > 0x7f                  ? "a character outside ASCII"
                         : byte < ' ' || byte == 0x7f ? "a control character"
                                                      : quoted);
    }
    return true;
}

static bool check_ipv6(const char *host, struct error *err)
{
    char address[INET6_ADDRSTRLEN] = "";
    struct in6_addr parsed;
    size_t length = strcspn(host, "%");
    if (length < sizeof address)
        memcpy(address, host, length);
    if (inet_pton(AF_INET6, address, &parsed) != 1)
        return error_set(err, "'%s' is neither a host name nor an IPv6 address", host);
    if (strlen(host) >= NODE_NAME_SIZE)
        return error_set(err, "the network interface in '%.60s...' is too long", host);
    return !host[length] || check_bytes("network interface", host + length + 1, "", err);
}

bool target_check_host(const char *host, struct error *err)
{
    if (strchr(host, ':'))
        return check_ipv6(host, err);
    if (!check_bytes("node name", host, "", err))
        return false;
    /* The resolver reads `0` as this machine, and 10.0.0.010 as 10.0.0.8. */
    struct in_addr parsed;
    if (!host[strspn(host, "0123456789.")] && inet_pton(AF_INET, host, &parsed) != 1)
        return error_set(err,
                         "'%s' is neither a node name nor an IPv4 address, which is four numbers "
                         "up to 255 without leading zeros",
                         host);
    return true;
}

bool target_check_user(const char *user, struct error *err)
{
    /* Directory accounts are spelled user@realm or DOMAIN\user. */
    if (!check_bytes("user name", user, "@\\", err))
        return false;
    if (strchr("@\\", *user) || strchr("@\\", user[strlen(user) - 1]))
        return error_set(err, "the user name '%s' starts or ends with '@' or '\\'", user);
    return true;
}

static bool parse_port(const char *name, const char *text, unsigned *port, struct error *err)
{
    uint64_t value = 0;
    if (*text == '0' || !number_parse(text, 1, 65535, &value, err))
        return error_set(err, "the port in '%s' must be from 1 to 65535, without leading zeros",
                         name);
    *port = (unsigned)value;
    return true;
}

static void copy_part(char *to, const char *from, const char *end)
{
    memcpy(to, from, (size_t)(end - from));
    to[end - from] = '\0';
}

bool target_parse(const char *name, struct target *target, struct error *err)
{
    target->user[0] = target->host[0] = '\0';
    target->port = 0;
    if (strlen(name) >= NODE_NAME_SIZE)
        return check_bytes("node name", name, "", err);

    const char *host = name;
    const char *at = strrchr(name, '@');
    if (at) {
        copy_part(target->user, name, at);
        if (!target_check_user(target->user, err))
            return false;
        host = at + 1;
    }

    const char *rest = strchrnul(host, ':');
    if (*host == '[') {
        const char *close = strchr(host, ']');
        if (!close || rest > close || (close[1] && close[1] != ':'))
            return error_set(err, "'%s' is not of the form [IPv6]:PORT", name);
        copy_part(target->host, host + 1, close);
        rest = close + 1;
    } else {
        if (*rest && strchr(rest + 1, ':'))
            rest += strlen(rest);
        copy_part(target->host, host, rest);
    }
    return target_check_host(target->host, err) &&
           (!*rest || parse_port(name, rest + 1, &target->port, err));
}

void target_split_lower(const char *name, struct target *target)
{
    struct error unused;
    MUST(!target_parse(name, target, &unused));
    text_lower(target->host);
}

char *target_format(const struct target *target)
{
    struct buffer name = {0};
    if (*target->user)
        buffer_format(&name, "%s@", target->user);
    if (!target->port)
        buffer_add_text(&name, target->host);
    else if (strchr(target->host, ':'))
        buffer_format(&name, "[%s]:%u", target->host, target->port);
    else
        buffer_format(&name, "%s:%u", target->host, target->port);
    return buffer_take(&name);
}
