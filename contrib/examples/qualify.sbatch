#!/bin/bash
# sbatch --nodes=256 --export=ALL,LINK_RATE=200Gb/s qualify.sbatch
# If the job runs out of time, submit it again on the same nodes: it goes on where it stopped.
#SBATCH --job-name=qualify --exclusive --ntasks-per-node=1 --time=4:00:00
set -eu
options=()
[ ! -e /etc/slurm/topology.conf ] || options+=(--topology /etc/slurm/topology.conf)
[ ! -e qualify.json ] || options+=(--resume qualify.json)

# MPI stays on the management network, so that a bad link of the fabric costs only its own cases.
management=${MANAGEMENT_INTERFACE:-eth0}
exec mpirun --map-by ppr:1:node --bind-to none --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include "$management" --mca oob_tcp_if_include "$management" \
    perftest run qualify --pairs all --link-rate "$LINK_RATE" "${options[@]}" \
    --json qualify.json --html qualify.html --drain drain.txt "$@"
