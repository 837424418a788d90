#include "clusrun/record/stop_request.h"

#include "clusrun/record/control.h"
#include "clusrun/record/history.h"
#include "clusrun/record/writer.h"
#include "common/alloc.h"

#include <signal.h>
#include <stdlib.h>

enum {
    LISTEN_MS = 250
};

struct stop_request {
    const char *run_id;
    struct folder *folders[COPY_COUNT]; /* NULL where there is no such copy of the user's own */
};

struct stop_request *stop_request_new(const struct past_run *run, struct error *err)
{
    struct error ignored;
    struct stop_request *request = alloc_zeroed(1, sizeof *request);
    request->run_id = past_run_manifest(run)->run_id;
    request->folders[COPY_HISTORY] = history_find(request->run_id, &ignored);
    if (run->directory.is_own)
        request->folders[COPY_DIRECTORY] = folder_again(run->directory.folder, &ignored);
    if (request->folders[COPY_HISTORY] || request->folders[COPY_DIRECTORY])
        return request;
    error_set(err,
              "run %s is not in your history, nor in a directory that is yours alone: %s can "
              "stop it on %s",
              request->run_id, past_run_origin(run)->user, past_run_origin(run)->host);
    free(request);
    return NULL;
}

void stop_request_free(struct stop_request *request)
{
    for (enum copy_place copy = 0; request && copy < COPY_COUNT; copy++)
        folder_free(request->folders[copy]);
    free(request);
}

bool stop_request_make(struct stop_request *request)
{
    bool is_heard = false;
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++) {
        struct folder *folder = request->folders[copy];
        if (folder && control_ask_to_stop(folder, request->run_id))
            is_heard = is_heard || control_is_listening(folder);
    }
    return is_heard;
}

static bool look_for_request(void *self)
{
    const struct record *record = self;
    if (!*record->catches_sigterm)
        return true;
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++) {
        const struct folder *folder = record->folders[copy];
        if (!folder || !control_is_asked_to_stop(folder, record->manifest->run_id))
            continue;
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, SIGTERM);
        MUST(pthread_sigmask(SIG_UNBLOCK, &only, NULL));
        MUST(raise(SIGTERM));
        return false;
    }
    return true;
}

struct ticker *stop_request_listen(struct record *record, const atomic_bool *is_caught)
{
    record->catches_sigterm = is_caught;
    bool is_listening = false;
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++)
        is_listening |= record->folders[copy] && control_listen(record->folders[copy]);
    return is_listening ? ticker_start(LISTEN_MS, look_for_request, record, &(struct error){0})
                        : NULL;
}
