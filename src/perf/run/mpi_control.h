/* Control over MPI. */
#pragma once

#include "perf/run/control.h"

/* On rank 0. With a size of 1, it needs no MPI. Until it ends, the other ranks get heartbeats,
 * whatever rank 0 is busy with. */
struct control *mpi_control_start(int size);

/* Ends every rank with `status`. Does not return if the fleet is `broken`. */
void mpi_control_finish(struct control *control, int status, bool broken);

/* What every other rank does: serves rank 0 until told to exit. Returns the exit status. */
int mpi_control_serve(void);
