/* A simulated fleet, behind the interface through which rank 0 controls a real one. It has a
 * virtual clock, so the real planner, scheduler and judge meet a fleet in milliseconds. */
#pragma once

#include "perf/cli/commands.h"

#define GBPS (1e9 / 8)
/* What is left of a healthy link's rate for data. */
#define EFFICIENCY 0.96

struct sim_port {
    struct device device; /* as its host lists it */
    size_t rail;          /* only ports of one rail reach each other */
    double send, receive; /* in bytes per second; 0 if nothing gets through */
    double latency;       /* its part of a one-way trip, in seconds */
    enum cause obstacle;  /* that a probe meets, and on which a flow hangs */
    double loss;          /* the share of its packets */
    const char *rising;   /* a counter that goes up with each burst */
    int64_t slow_ns[2];   /* between these times it has a quarter of its rate */
    double second_member; /* of a bond: what that one carries, if less than the port; or 0 */
    bool idle_member;     /* it is up, and carries nothing */
    double queue;         /* of its switch port, in seconds, when background traffic fills it */
    size_t crowd;         /* connections of such traffic that it receives now */
    int64_t bursts;
};

struct sim_host {
    const char *name;
    LIST_OF(struct sim_port) ports;
    struct device_list listed[TRANSPORT_COUNT]; /* where empty, it follows from the ports */
    int64_t cpus;
    double memory, storage; /* in bytes per second */
    double slot;            /* what all its ports can send together; 0 for no limit */
    double cpu_rate;        /* likewise for its CPUs, which then are busy */
    double thread_rate;     /* likewise for each thread */
    bool scratch_is_full;
    double mpi_slowness; /* collectives with it take so much longer; INFINITY if they hang */
    int64_t silent_ns;   /* from then on it answers nothing; 0 for never */
    size_t leaf;         /* its switch, on every rail */
    struct setting_list env;
    double drag[TRANSPORT_COUNT]; /* how much more time its software takes; 0.5 for half again */
};

/* Each leaf has a link to each spine, at the rate of a port. */
struct sim_spines {
    size_t count;
    struct sim_slow_link {
        size_t rail, leaf, spine;
        bool both_ways; /* or only upward */
        double rate;    /* 0 if there is no such link */
    } slow;
    bool silent; /* no router answers a trace */
};

#define LEAVES_MAX 64

struct sim {
    struct control control;
    LIST_OF(struct sim_host) hosts; /* with one rank each */
    double uplinks[LEAVES_MAX];     /* of each leaf, each way and on each rail; 0 for no limit */
    struct {
        size_t hosts[2];
        double rate; /* 0 if there is no such pair */
    } slow_pair;
    struct sim_spines spines;
    bool background_stalls;
    struct sim_tree *tree;      /* or nullptr; see fat_tree.h */
    int64_t slow_uplinks_ns[2]; /* if set, `uplinks` are a limit only between these times */
    double noise;               /* of each burst, as a standard deviation */
    double spikes;              /* the share of bursts that something slows by up to a third */
    uint64_t random;

    int64_t now_ns;       /* from 0 at the start of each command */
    int64_t interrupt_ns; /* when a signal comes; 0 for never */
    int64_t kill_ns;      /* when this process is killed; likewise */
    int64_t suspend_ns;   /* when the job stands still for a minute; likewise */
    /* Called with each request to open links, if it is set. */
    void (*on_open)(struct sim *sim, const struct sim_host *host, const struct request *request);

    /* Of the last command. */
    struct result result; /* without its cases */
    char *output;         /* stdout and stderr */
    size_t worlds;        /* of MPI, that started */

    struct sim_state *state;
};

/* Healthy hosts n1, n2 and so on, without ports. */
struct sim *sim_new(size_t hosts, uint64_t seed);
void sim_free(struct sim *sim);

/* Gives a host a healthy port, which takes over the device and has its rate. */
struct sim_port *sim_add_port(struct sim_host *host, size_t rail, struct device device);
/* Gives every host one more port: railN, or for RDMA mlx5_N:1. */
void sim_add_rail(struct sim *sim, enum device_kind kind, double rate);

/* Gives each leaf, or each host, a subnet of its own on every rail; RDMA ports become RoCE. */
void sim_route_rails(struct sim *sim, size_t spines, bool subnet_each);
/* That of one end of the link between a spine and a leaf. */
const char *sim_spine_address(size_t rail, size_t spine, size_t leaf, bool at_spine);
/* Makes a port a bond of eth0 and eth1. */
void sim_bond(struct sim_port *port, const char *bonding);

/* Runs a command line of perftest: run, ab, inventory, check or calibrate. */
enum status sim_run(struct sim *sim, const char *format, ...) PRINTF_LIKE(2);

/* A path under which the text can be read until the fleet is freed. */
const char *sim_file(struct sim *sim, const char *format, ...) PRINTF_LIKE(2);

double sim_uniform(uint64_t *state);
