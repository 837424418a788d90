#include "clusrun/engine/station.h"

#include "clusrun/engine/signals.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct station {
    struct workload workload;
    bool lasting;
    bool has_noted_detour;
    struct crew *crew;
    struct signals *signals;
    int alarm;

    pthread_mutex_t lock; /* a stop and its undoing are each done in one piece */
    atomic_int signal;
};

void station_end_prompts(struct station *station)
{
    MUST(pthread_mutex_lock(&station->lock));
    vault_stop_asking(station->workload.vault);
    if (station->lasting && !atomic_load(&station->signal))
        vault_ask_again(station->workload.vault);
    MUST(pthread_mutex_unlock(&station->lock));
}

void station_stop(struct station *station, int signal)
{
    MUST(pthread_mutex_lock(&station->lock));
    if (!atomic_load(&station->signal)) {
        atomic_store(&station->signal, signal);
        crew_cancel(station->crew, signal == SIGINT    ? "interrupted"
                                   : signal == SIGTERM ? "stopped by SIGTERM"
                                   : signal == SIGHUP
                                       ? "stopped by SIGHUP"
                                       : "stopped, as the reader of the output left");
        /* The agent stays in use, since stopping a task may take a new login. */
        vault_stop_asking(station->workload.vault);
        mailbox_interrupt(station->workload.mailbox);
        MUST(eventfd_write(station->alarm, 1));
    } else if (signal == SIGHUP) {
        atomic_store(&station->signal, signal); /* or going on after Ctrl-C would forget it */
    }
    MUST(pthread_mutex_unlock(&station->lock));
}

int station_signal(struct station *station)
{
    return atomic_load(&station->signal);
}

int station_go_on(struct station *station)
{
    MUST(pthread_mutex_lock(&station->lock));
    int signal = atomic_load(&station->signal);
    if (signal == SIGINT) {
        eventfd_t rings = 0;
        MUST(eventfd_read(station->alarm, &rings));
        atomic_store(&station->signal, 0);
        crew_cancel(station->crew, NULL);
        vault_ask_again(station->workload.vault);
        signals_forgive(station->signals);
    }
    MUST(pthread_mutex_unlock(&station->lock));
    return signal;
}

static void on_signal(void *self, int signal)
{
    station_stop(self, signal);
}

static void nudge(void *self)
{
    const struct station *station = self;
    crew_nudge(station->crew);
}

/* A nudge also resumes output. If there is no room for that, another comes when there is. */
static void on_more_input(void *self)
{
    const struct station *station = self;
    if (!mailbox_is_full(station->workload.mailbox))
        nudge(self);
}

struct station *station_open(struct workload workload, size_t threads, bool lasting,
                             struct error *err)
{
    struct station *station = alloc_zeroed(1, sizeof *station);
    station->workload = workload;
    station->workload.mailbox = mailbox_new(nudge, station);
    station->lasting = lasting;
    MUST(pthread_mutex_init(&station->lock, NULL));
    station->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (station->alarm < 0)
        error_system(err, errno, "cannot watch for signals");
    else
        station->crew = crew_start(&station->workload, threads, err);
    if (station->crew)
        station->signals = signals_catch(on_signal, station, err);
    if (!station->signals) {
        station_close(station);
        return NULL;
    }
    if (workload.input)
        input_start(workload.input, on_more_input, station);
    return station;
}

void station_close(struct station *station)
{
    if (!station)
        return;
    if (station->signals && station->workload.input)
        input_stop(station->workload.input);
    signals_release(station->signals);
    transport_stop(station->workload.transport);
    crew_join(station->crew);
    mailbox_free(station->workload.mailbox);
    if (station->alarm >= 0)
        close(station->alarm);
    MUST(pthread_mutex_destroy(&station->lock));
    free(station);
}

void station_note_detour(struct station *station, const char *node, const char *cause)
{
    if (!station->has_noted_detour)
        notice("%s goes through ssh, which is slower: %s; -v names every such node, and -R openssh "
               "hides this",
               node, cause);
    station->has_noted_detour = true;
}

const struct workload *station_workload(const struct station *station)
{
    return &station->workload;
}

struct crew *station_crew(const struct station *station)
{
    return station->crew;
}

int station_alarm(const struct station *station)
{
    return station->alarm;
}
