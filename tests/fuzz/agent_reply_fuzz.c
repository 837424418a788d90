#include "clusrun/ssh/agent.h"
#include "clusrun/ssh/identities.h"
#include "clusrun/ssh/public_key.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct buffer signature = {0};
    (void)agent_parse_signature(wire_of(data, size), "ssh-ed25519", &signature, &err);
    buffer_free(&signature);

    struct listed_agent agent = {.client = agent_new("unused", -1)};
    buffer_add(&agent.keys.reply, data, size);
    if (agent_parse_keys(&agent.keys, &err)) {
        char algorithms[] = "ssh-ed25519,ssh-ed25519-cert-v01@openssh.com,rsa-sha2-512,ssh-dss";
        struct ssh_host host = {.pubkey_algorithms = algorithms, .required_rsa_bits = 1024};
        struct identities *chosen =
            identities_choose(&host, &(struct key_sources){.agent = &agent});
        for (size_t i = 0; i < identities_count(chosen); i++) {
            struct public_key key;
            if (!public_key_parse(identity_blob(identities_at(chosen, i)), &key))
                abort();
        }
        identities_free(chosen);
    }
    agent_keys_free(&agent.keys);
    agent_free(agent.client);
    return 0;
}
