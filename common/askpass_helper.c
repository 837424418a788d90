/* The half of askpass that runs as a child of ssh. */
#include "common/askpass.h"

#include "common/askpass_protocol.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/trust.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

socklen_t askpass_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

/* The variables are not enough: a ProxyCommand or Match exec that runs this program has them too.
 */
bool askpass_is_helper(void)
{
    const char *program = getenv("SSH_ASKPASS");
    return program && getenv(ASKPASS_TOKEN_VARIABLE) &&
           strcmp(program, program_invocation_name) == 0;
}

static bool ask(int fd, const char *name, const char *token, const char *prompt)
{
    struct sockaddr_un address;
    socklen_t length = askpass_address(name, &address);
    char packet[ASKPASS_PACKET_LIMIT];
    (void)snprintf(packet, sizeof packet, "%s %ld %s", token, (long)getppid(), prompt);
    return connect(fd, (struct sockaddr *)&address, length) == 0 && trust_peer_is_us(fd) &&
           send(fd, packet, strlen(packet), MSG_NOSIGNAL) > 0;
}

static bool pass_on_reply(int fd)
{
    char reply[ASKPASS_PACKET_LIMIT];
    ssize_t size = recv(fd, reply, sizeof reply - 1, 0);
    bool answered = false;
    if (size > 0 && reply[0] == ASKPASS_SECRET) {
        struct error ignored;
        reply[size] = '\n';
        answered = file_write(STDOUT_FILENO, reply + 1, (size_t)size, "the answer", &ignored);
    } else if (size > 0 && reply[0] == ASKPASS_STUCK) {
        notice("there is no answer to the server's question");
        (void)recv(fd, reply, sizeof reply, 0);
    }
    explicit_bzero(reply, sizeof reply);
    return answered;
}

int askpass_helper(int argc, char **argv)
{
    const char *name = getenv(ASKPASS_SOCKET_VARIABLE);
    const char *token = getenv(ASKPASS_TOKEN_VARIABLE);
    if (argc != 2 || !name || !token)
        return EXIT_FAILURE;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return EXIT_FAILURE;
    bool answered = ask(fd, name, token, argv[1]) && pass_on_reply(fd);
    close(fd);
    return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}
