/* The hops of a ProxyJump list: [ssh://][user@]host[:port], joined by commas. */
#include "clusrun/ssh/config.h"

#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

#include <string.h>

#define SCHEME "ssh://"

enum {
    MOST_HOPS = 32
};

/* Cuts `hop` into the request's strings. */
static bool split_hop(char *hop, struct ssh_request *request)
{
    if (text_starts_with(hop, SCHEME)) {
        hop += strlen(SCHEME);
        char *slash = strrchr(hop, '/');
        if (slash && !slash[1])
            *slash = '\0';
    }
    char *at = strrchr(hop, '@');
    if (at) {
        *at = '\0';
        request->user = hop;
        hop = at + 1;
    }
    bool bracketed = *hop == '[';
    request->host = hop + bracketed;
    char *end = hop + strcspn(hop, bracketed ? "]" : ":");
    if (bracketed && !*end)
        return false;
    if (bracketed)
        *end++ = '\0';
    if (*end && *end != ':')
        return false;

    uint64_t port = 0;
    struct error unused;
    if (*end && end[1] && !number_parse(end + 1, 1, UINT16_MAX, &port, &unused))
        return false;
    *end = '\0';
    request->port = (unsigned)port;
    return *request->host && !strchr(request->host, '/') && (!request->user || *request->user);
}

bool ssh_jump_request(const char *hops, struct ssh_request *request, struct strlist *storage,
                      struct error *err)
{
    const char *last = hops;
    size_t count = 1;
    for (const char *comma = strchr(hops, ','); comma; comma = strchr(last, ',')) {
        last = comma + 1;
        count++;
    }
    if (count > MOST_HOPS)
        return error_set(err, "more than %d jump hosts in a row", MOST_HOPS);
    *request = (struct ssh_request){.is_jump_host = true};
    char *copy = alloc_text(hops);
    strlist_adopt(storage, copy);
    if (last != hops) {
        copy[last - 1 - hops] = '\0';
        request->jump = copy;
    }
    if (!split_hop(copy + (last - hops), request))
        return error_set(err, "the jump host \"%s\" is not [user@]host[:port]", last);
    return true;
}
