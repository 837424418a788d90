/* ssh's log, which has a server's banner in it. */
#include "clusrun/transport/openssh/diagnosis.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct diagnosis *diagnosis = diagnosis_new("n1");
    diagnosis_read(diagnosis, (const char *)data, size);
    struct link_failure failure = diagnosis_failure(diagnosis, NULL, false);
    bool was_never_sent = failure.state == STATE_UNREACHABLE || failure.state == STATE_UNTRUSTED ||
                          failure.state == STATE_DENIED;
    if (!was_never_sent || !*failure.cause || strchr(failure.cause, '\n') ||
        !*diagnosis_loss(diagnosis))
        abort();
    diagnosis_free(diagnosis);
    return 0;
}
