#include "clusrun/cli/rounds.h"

#include "common/clock.h"

bool rounds_check(const struct options *options, struct error *err)
{
    return !options_has(options, OPTION_ROUNDS) || options_has(options, OPTION_EVERY) ||
           error_set(err, "--count needs --every, which sets the time between the rounds");
}

struct run_end rounds_repeat(struct engine *engine, const struct options *options,
                             struct run_end (*round)(void *context, size_t number), void *context)
{
    uint64_t every = options_number(options, OPTION_EVERY, 0);
    uint64_t count = every ? options_number(options, OPTION_ROUNDS, 0) : 1;
    if (every)
        engine_keep(engine);
    uint64_t due = clock_steady_ms();
    for (size_t number = 1;; number++) {
        struct run_end end = round(context, number);
        if (end.signal || end.store_failed || number == count)
            return end;
        uint64_t now = clock_steady_ms();
        due = due + every > now ? due + every : now;
        end.signal = engine_rest(engine, -1, due);
        if (end.signal)
            return end;
    }
}
