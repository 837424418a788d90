#include "clusrun/model/meter.h"

#include "common/alloc.h"

#include <stdatomic.h>
#include <stdlib.h>

struct meter {
    _Atomic uint64_t expected;
    _Atomic uint64_t done;
    _Atomic uint64_t withdrawn;
};

struct meter *meter_new(void)
{
    return alloc_zeroed(1, sizeof(struct meter));
}

void meter_free(struct meter *meter)
{
    free(meter);
}

void meter_expect(struct meter *meter, uint64_t bytes)
{
    if (meter)
        atomic_fetch_add(&meter->expected, bytes);
}

void meter_advance(struct meter *meter, uint64_t bytes)
{
    if (meter)
        atomic_fetch_add(&meter->done, bytes);
}

void meter_withdraw(struct meter *meter, uint64_t bytes)
{
    if (meter)
        atomic_fetch_add(&meter->withdrawn, bytes);
}

struct meter_reading meter_read(const struct meter *meter)
{
    if (!meter)
        return (struct meter_reading){0};
    uint64_t done = atomic_load(&meter->done);
    uint64_t withdrawn = atomic_load(&meter->withdrawn);
    uint64_t expected = atomic_load(&meter->expected);
    /* A file may grow while it is copied. */
    return (struct meter_reading){done, expected > done + withdrawn ? expected - withdrawn : done};
}
