/* Everything that crosses a file or process boundary. The tables in the .def files make each
 * struct, and its description for perf/base/record.h and for the result's schema:
 *
 *   RECORD(name) ... END(name)               struct name, name_record(), and a list: struct
 * name_list FIELD(member, kind, presence, help)      see enum member_kind and enum presence
 *   KEYED(member, "key", kind, presence, help)
 *   CHOICE(member, enum, presence, help)     written as one of enum_names
 *   NESTED(member, kind, record, presence, help)
 */
#pragma once

#include "perf/base/record.h"
#include "perf/spec/test.h"

#define RESULT_VERSION 1
#define RESULT_TOOL "perftest"
#define UNKNOWN_HOP "*"
/* The worker that makes background traffic, after those of the two sides. */
#define BACKGROUND_SLOT 2
/* A path is slow if it was so in this many runs. */
#define RUNS_TO_CONFIRM 3
/* With this many connections for each of some parallel links, any one link is missed 1 time in
 * 3,000. */
#define PATHS_PER_LINK 8
#define LEAF_LINKS_MIN 8
/* Changes whenever a supervisor and a worker of different builds would misread each other. */
#define PROTOCOL_VERSION 3
/* How the names of Open MPI's parameters start in the environment. */
#define MCA "OMPI_MCA_"

/* The names of these enums' values are in model.c. */
enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_INCONCLUSIVE,
    VERDICT_UNJUDGED,
    VERDICT_KNOWN, /* a failure that the user has accepted */
    VERDICT_SKIP,
    VERDICT_ERROR,
    VERDICT_COUNT,
};
enum known_state { KNOWN_STANDS, KNOWN_EXPIRED, KNOWN_PASSES };
/* The gravest first. */
enum change_state {
    CHANGE_STANDS,
    CHANGE_KNOWN,
    CHANGE_GONE,
    CHANGE_TOLERATED,
    CHANGE_RECOVERED,
    CHANGE_FASTER
};
enum device_kind { DEVICE_ANY, DEVICE_SHM, DEVICE_IP, DEVICE_RDMA, DEVICE_GPU, DEVICE_NUMA };
enum port_state {
    PORT_UP,
    PORT_DOWN,       /* switched off or, for all that we can tell, not cabled */
    PORT_NO_ADDRESS, /* this and those above are how an unused port looks */
    PORT_NO_CARRIER,
    PORT_INACTIVE, /* cabled, but not brought up by a subnet manager */
};
enum link_kind { LINK_PHYSICAL, LINK_SIDE, LINK_ANY, LINK_VIRTUAL };
enum pairing {
    PAIRING_NEIGHBOURS,
    PAIRING_COVER,
    PAIRING_ALL,
    PAIRING_RANDOM,
    PAIRING_BISECTION,
    PAIRING_INCAST,
    PAIRING_HOST,
    PAIRING_FILE,
};
/* What an envelope's entry can match on. */
enum match {
    MATCH_NAME,
    MATCH_ARCH,
    MATCH_CPU,
    MATCH_TRANSPORT,
    MATCH_OP,
    MATCH_LAYOUT,
    MATCH_TL,
    MATCH_DEVICE,
    MATCH_FABRIC,
    MATCH_HOST,
    MATCH_MTU,
    MATCH_METRIC,
    MATCH_WAIT,
    MATCH_SAME_HOST, /* "true" or "false" */
    MATCH_LOCAL,     /* likewise */
    MATCH_SIZE,
    MATCH_COUNT,
};
/* What is wrong with a port. */
enum cause {
    CAUSE_NONE,
    CAUSE_ABSENT,
    CAUSE_DOWN,
    CAUSE_LINK_LAYER,
    CAUSE_ADDRESS,
    CAUSE_NO_ROUTE,
    CAUSE_NO_ANSWER,
    CAUSE_BLOCKED,
    CAUSE_ARP,
    CAUSE_PATH_MTU,
    CAUSE_LOSS, /* those above keep a port from being measured; this and those below fail it */
    CAUSE_FLAP,
    CAUSE_ERRORS,
    CAUSE_RATE,
    CAUSE_MTU,
    CAUSE_FIRMWARE,
    CAUSE_PORT_COUNT,
};
enum suspect_kind {
    SUSPECT_NODE,
    SUSPECT_DIRECTION,
    SUSPECT_DEVICE,
    SUSPECT_PAIR,
    SUSPECT_SWITCH,
    SUSPECT_UPLINK,
    SUSPECT_CABLE,
    SUSPECT_PATH,
    SUSPECT_SOFTWARE,
};
enum phase {
    PHASE_DESCRIBE,
    PHASE_DISCOVER,
    PHASE_PORTS,
    PHASE_LISTEN,
    PHASE_PROBE,
    PHASE_HOST,  /* starts a host's PMIx server for an MPI world */
    PHASE_JOIN,  /* starts a rank of that world; a host's first may answer with a fence instead */
    PHASE_FENCE, /* ends that fence, and is answered in the same way */
    PHASE_OPEN,
    PHASE_CONNECT,
    PHASE_PRIME, /* all of a run that comes before its clock starts */
    PHASE_RUN,
    PHASE_LOAD, /* starts background traffic, or reads how far it has come */
    PHASE_REST,
    PHASE_CLOSE,
    PHASE_STOP, /* ends the worker; this and those below are the supervisor's own */
    PHASE_PING,
    PHASE_CANCEL, /* hastens the reply that is owed; this and those below have none of their own */
    PHASE_HEARTBEAT,
    PHASE_EXIT,
};
enum weight { WEIGHT_CANCELLED, WEIGHT_TIMEOUT, WEIGHT_REPORTED, WEIGHT_GONE };

/* Each ends with nullptr. */
extern const char *const known_state_names[], *const change_state_names[];
extern const char *const verdict_names[], *const device_kind_names[], *const port_state_names[];
extern const char *const link_kind_names[], *const pairing_names[], *const match_names[];
extern const char *const cause_names[], *const suspect_kind_names[], *const phase_names[];
extern const char *const weight_names[], *const dimension_names[], *const notation_names[];

#define C_TYPE_NAME const char *
#define C_TYPE_TEXT char *
#define C_TYPE_FLAG bool
#define C_TYPE_INT int64_t
#define C_TYPE_REAL double
#define C_TYPE_FIGURE double
#define C_TYPE_MAYBE_INT struct optional
#define C_TYPE_MAYBE_FLAG struct optional
#define C_TYPE_INTERVAL struct interval
#define C_TYPE_JSON json_t *
#define C_TYPE_NAMES struct names
#define C_TYPE_INTS struct ints
#define C_TYPE_REALS struct reals
#define C_TYPE_POINTS struct reals
#define C_TYPE_RECORD(type) struct type
#define C_TYPE_INLINE(type) struct type
#define C_TYPE_LIST(type) struct type##_list
#define C_TYPE_MAP(type) struct type##_list
#define C_TYPE_VALUES(type) struct type##_list

/* clang-format off */
#define RECORD(name) struct name {
#define FIELD(member, kind, ...) C_TYPE_##kind member;
#define KEYED(member, key, kind, ...) C_TYPE_##kind member;
#define CHOICE(member, type, ...) enum type member;
#define NESTED(member, kind, type, ...) C_TYPE_##kind(type) member;
#define END(name) }; \
    struct name##_list { struct name *at; size_t count; }; \
    const struct record_type *name##_record(void); \
    static inline void name##_clear(struct name *it) { record_free(name##_record(), it); } \
    static inline void name##_list_clear(struct name##_list *list) { \
        EACH(it, *list) name##_clear(it); \
        free(list->at); \
        *list = (struct name##_list){}; \
    }
/* clang-format on */
#include "perf/model/tables.def"

/* The value of a setting, or nullptr. */
const char *setting_of(struct setting_list settings, const char *name);
/* Adds a setting, or replaces its value. */
void setting_put(struct setting_list *settings, const char *name, const char *value);

/* Signs and dates a result that has no verdict yet, for this reason. */
void result_begin(struct result *result, const char *scope);

/* A host's listing for a transport, and its port of some name; nullptr where there is none. */
const struct listing *host_listing(const struct host *host, enum transport transport);
const struct device *host_port(const struct host *host, const char *name);
/* That listing's devices, and why it could not be made, or nullptr. */
struct device_list host_devices(const struct host *host, enum transport transport);
const char *host_listing_error(const struct host *host, enum transport transport);

/* Such as "leaf1 port 5 - spine2 port 1", as a name. */
const char *cable_text(const struct cable *cable);

/* The time of day, as results give it. */
const char *timestamp(void);
/* From seconds since 1970, and back; the text is a name, and gives 0 if it is no such time. */
const char *timestamp_of(int64_t seconds);
int64_t timestamp_seconds(const char *text);
/* The day of such a time, as 2027-03-31. */
const char *day_of(const char *time);
