/* What both a job and a tuning need in order to start MPI ranks. */
#ifndef MODEL_MPI_H
#define MODEL_MPI_H

#include "clusrun/model/allocation.h"
#include "common/error.h"

/*
 * Shell text that keeps Open MPI from binding a rank, with all its threads, to one core. It is
 * empty if `launch`, the user's text that starts the ranks, has options for their placement.
 */
const char *mpi_unbind(const char *launch);

/* In a format of hostlists/machinefile.h, with a slot for each process. To free(), or NULL. */
char *mpi_host_file(const struct allocation *held, const char *format, bool uses_addresses,
                    struct error *err);

#endif
