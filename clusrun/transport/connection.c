/* What the connections of all transports have in common. */
#include "clusrun/transport/type.h"

#include "common/alloc.h"

#include <stdlib.h>

static void close_with_link(struct connection *connection)
{
    connection->link->type->close(connection->link);
    free(connection);
}

struct connection *connection_of_link(struct link *link)
{
    struct connection *connection = alloc_zeroed(1, sizeof *connection);
    *connection =
        (struct connection){.close = close_with_link, .link = link, .transport = link->type->name};
    return connection;
}

struct link *connection_link(const struct connection *connection)
{
    return connection->link;
}

const char *connection_transport(const struct connection *connection)
{
    return connection->transport;
}

const char *connection_fallback(const struct connection *connection)
{
    return connection->fallback;
}

bool connection_fallback_is_news(const struct connection *connection)
{
    return connection->fallback_is_news;
}

const char *connection_warning(const struct connection *connection)
{
    return connection->warning;
}

void connection_close(struct connection *connection)
{
    if (connection)
        connection->close(connection);
}
