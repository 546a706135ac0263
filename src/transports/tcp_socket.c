#include "transports/tcp_socket.h"

#include "perf/base/alloc.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct endpoint {
    char host[INET6_ADDRSTRLEN];
    char port[8];
};

static struct endpoint endpoint_of(const struct sockaddr_storage *address, socklen_t length)
{
    struct endpoint endpoint = {"", ""};
    getnameinfo((const struct sockaddr *)address, length, endpoint.host, sizeof endpoint.host,
                endpoint.port, sizeof endpoint.port, NI_NUMERICHOST | NI_NUMERICSERV);
    return endpoint;
}

static struct addrinfo *resolve(const char *host, const char *port, struct err *err)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, port, &hints, &found) == 0)
        return found;
    err_set(err, "\"%s\" is not an IP address", host);
    return NULL;
}

static int get_option(int fd, int level, int name)
{
    int value = 0;
    getsockopt(fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

/* The kernel caps a buffer without a word, and then reports twice what it granted. */
static bool set_buffer(int fd, int name, uint64_t bytes, struct err *err)
{
    if (bytes == 0)
        return true;
    setsockopt(fd, SOL_SOCKET, name, &(int){(int)bytes}, sizeof(int));
    const uint64_t granted = (uint64_t)get_option(fd, SOL_SOCKET, name) / 2;
    return granted >= bytes ||
           fail(err, "the kernel grants a socket buffer of only %s; raise net.core.%cmem_max",
                format_size(granted).text, name == SO_SNDBUF ? 'w' : 'r');
}

/* Accepted sockets inherit all of this from the listener. */
static bool configure(int fd, const struct link *link)
{
    const struct test *test = link->test;
    const char *device = get_text(link->end, "device");
    /* Where two interfaces share a subnet, an address alone does not choose between them. Before
     * Linux 5.7 this takes privilege. */
    if (setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, strcspn(device, ":")) != 0 &&
        errno != EPERM)
        return fail(link->err, "cannot bind to interface %s: %m", device);
    if (test->congestion && setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, test->congestion,
                                       strlen(test->congestion)) != 0)
        return fail(link->err,
                    "cannot use congestion control \"%s\"; see "
                    "net.ipv4.tcp_allowed_congestion_control",
                    test->congestion);
    return set_buffer(fd, SO_SNDBUF, test->sndbuf, link->err) &&
           set_buffer(fd, SO_RCVBUF, test->rcvbuf, link->err);
}

static bool open_socket(int *fd, struct link *link, json_t *ports)
{
    const char *host = get_text(link->end, "address");
    struct addrinfo *local = resolve(host, "0", link->err);
    if (!local)
        return false;
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    *fd = socket(local->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = *fd >= 0 ? configure(*fd, link) : fail(link->err, "cannot make a socket: %m");
    if (ok && (bind(*fd, local->ai_addr, local->ai_addrlen) != 0 ||
               getsockname(*fd, (struct sockaddr *)&bound, &length) != 0))
        ok = fail(link->err, "cannot bind %s: %m", host);
    freeaddrinfo(local);
    if (ok)
        json_array_append_new(ports, json_string(endpoint_of(&bound, length).port));
    return ok;
}

bool connections_open(struct connections *connections, struct link *link, json_t *address)
{
    json_t *ports = json_array();
    json_object_set_new(address, "ports", ports);
    json_object_set(address, "host", json_object_get(link->end, "address"));
    connections->count = (unsigned)link->test->streams;
    connections->listener = -1;
    memset(connections->fds, -1, sizeof connections->fds);
    if (!link->initiator)
        return open_socket(&connections->listener, link, ports) &&
               (listen(connections->listener, SOMAXCONN) == 0 ||
                fail(link->err, "cannot listen: %m"));
    for (unsigned i = 0; i < connections->count; i++)
        if (!open_socket(&connections->fds[i], link, ports))
            return false;
    return true;
}

static bool dial(struct connections *connections, const char *host, const char *port,
                 struct err *err)
{
    struct addrinfo *peer = resolve(host, port, err);
    if (!peer)
        return false;
    bool ok = true;
    for (unsigned i = 0; ok && i < connections->count; i++)
        if (connect(connections->fds[i], peer->ai_addr, peer->ai_addrlen) != 0)
            ok = fail(err, "cannot connect to %s port %s: %m", host, port);
    freeaddrinfo(peer);
    return ok;
}

static bool answer(struct connections *connections, const char *host, const json_t *ports,
                   struct err *err)
{
    for (unsigned missing = connections->count; missing > 0;) {
        struct sockaddr_storage from;
        socklen_t length = sizeof from;
        const int fd =
            accept4(connections->listener, (struct sockaddr *)&from, &length, SOCK_CLOEXEC);
        if (fd < 0 && errno != ECONNABORTED && errno != EINTR)
            return fail(err, "cannot accept a connection: %m");
        if (fd < 0)
            continue;
        const struct endpoint caller = endpoint_of(&from, length);
        unsigned i = 0;
        while (i < connections->count &&
               strcmp(caller.port, json_string_value(json_array_get(ports, i))) != 0)
            i++;
        if (i < connections->count && strcmp(caller.host, host) == 0) {
            connections->fds[i] = fd;
            missing--;
        } else {
            close(fd);
        }
    }
    close(connections->listener);
    connections->listener = -1;
    return true;
}

bool connections_connect(struct connections *connections, struct link *link, const json_t *address)
{
    const char *host = get_text(address, "host");
    const json_t *ports = json_object_get(address, "ports");
    return link->initiator
               ? dial(connections, host, json_string_value(json_array_get(ports, 0)), link->err)
               : answer(connections, host, ports, link->err);
}

void connections_close(struct connections *connections, struct link *link)
{
    char congestion[32] = "";
    json_int_t retransmits = 0;
    for (unsigned i = 0; i < connections->count; i++) {
        const int fd = connections->fds[i];
        struct tcp_info info = {0};
        if (fd < 0)
            continue;
        getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
        getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, congestion,
                   &(socklen_t){sizeof congestion - 1});
        retransmits += info.tcpi_total_retrans;
        close(fd);
    }
    if (connections->count && connections->listener >= 0)
        close(connections->listener);
    json_object_set_new(link->details, "retransmits", json_integer(retransmits));
    json_object_set_new(link->details, "congestion", new_text(congestion));
}
