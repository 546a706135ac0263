#!/bin/bash
# sbatch --nodes=256 --export=ALL,SITE=site.yaml qualify.sbatch
# `perftest inventory` drafts that file. If one rate is the contract of every network, LINK_RATE=200Gb/s will do.
# If the job runs out of time, submit it again on the same nodes: it goes on where it stopped.
# Once it has ended, submitting it again measures everything afresh.
#SBATCH --job-name=qualify --exclusive --ntasks-per-node=1 --time=4:00:00
set -eu
options=()
[ -z "${SITE:-}" ] || options+=(--site "$SITE")
[ -z "${LINK_RATE:-}" ] || options+=(--link-rate "$LINK_RATE")
: "${options[0]:?set SITE or LINK_RATE}"
[ ! -e /etc/slurm/topology.conf ] || options+=(--topology /etc/slurm/topology.conf)
[ ! -e qualify.json ] || options+=(--resume qualify.json)

# MPI stays on the management network, so that a bad link of the fabric costs only its own cases.
management=${MANAGEMENT_INTERFACE:-eth0}
exec mpirun --map-by ppr:1:node --bind-to none --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include "$management" --mca oob_tcp_if_include "$management" \
    perftest run qualify --pairs all "${options[@]}" \
    --json qualify.json --html qualify.html --drain drain.txt "$@"
