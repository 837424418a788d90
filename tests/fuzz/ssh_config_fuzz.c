#include "clusrun/ssh/config.h"
#include "common/alloc.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct ssh_request requests[] = {
        {.host = "n1"},
        {.host = "GPU7.site", .address = "::1", .user = "ops", .port = 2201},
        {.host = "gate", .is_jump_host = true, .jump = "a@outer:22"},
    };
    struct error err;
    struct ssh_config *config = ssh_config_parse("config", data, size, &err);
    for (size_t i = 0; config && i < COUNT_OF(requests); i++) {
        struct ssh_host *host = ssh_config_resolve(config, &requests[i], &err);
        if (host && (!host->port || !*host->known_as || (host->proxy_jump && host->proxy_command)))
            abort();
        ssh_host_free(host);
    }
    ssh_config_free(config);
    return 0;
}
