#include "clusrun/transport/kept/query.h"

#include "clusrun/transport/kept/frames.h"
#include "clusrun/transport/kept/socket.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    ANSWER_LIMIT_MS = 10000,
    READ_SIZE = 65536
};

/* A keeper that hangs up without an answer was just ending, so it has no connections. */
static json_t *read_listing(int fd, struct error *err)
{
    struct buffer input = {0};
    struct frame frame;
    json_t *listing = NULL;
    bool is_whole = false;
    while (!listing && !is_whole &&
           poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_LIMIT_MS) > 0) {
        ssize_t got = recv(fd, buffer_reserve(&input, READ_SIZE), READ_SIZE, 0);
        buffer_commit(&input, got > 0 ? (size_t)got : 0);
        struct wire bytes = wire_of(input.data, input.size);
        is_whole = frame_take(&bytes, &frame);
        if (is_whole)
            listing = json_loadb((const char *)frame.body.data, frame.body.size, 0, NULL);
        else if (got <= 0 && !input.size)
            listing = json_array();
        else if (got <= 0)
            break;
    }
    buffer_free(&input);
    if (!listing)
        error_set(err, "the keeper does not answer; end the process named clusrun-keeper");
    return listing;
}

json_t *keeper_query(bool closes, struct error *err)
{
    int fd = keeper_connect(false, err);
    if (fd < 0)
        return err->code == ENOENT && error_dismiss(err) ? json_array() : NULL;
    struct buffer request = {0};
    frame_add(&request,
              (struct frame){closes ? MESSAGE_RETIRE : MESSAGE_LIST, .body = wire_of("", 0)});
    (void)send(fd, request.data, request.size, MSG_NOSIGNAL);
    buffer_free(&request);
    json_t *listing = read_listing(fd, err);
    close(fd);
    return listing;
}
