#include "perf/base/channel.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_MAX (16 << 20)
#define READ_BYTES (64 << 10)

bool channel_send(struct channel *channel, const json_t *message)
{
    char *line = allocated(json_dumps(message, JSON_COMPACT));
    const size_t length = strlen(line) + 1;
    line[length - 1] = '\n';
    channel->broken |= send(channel->fd, line, length, MSG_NOSIGNAL) != (ssize_t)length;
    free(line);
    return !channel->broken;
}

json_t *channel_receive(struct channel *channel, int64_t wait_ns)
{
    struct pollfd ready = {.fd = channel->fd, .events = POLLIN};
    const struct timespec wait = to_timespec(wait_ns);
    if (channel->broken || ppoll(&ready, 1, &wait, NULL) <= 0)
        return NULL;

    channel->buffer = allocated(realloc(channel->buffer, channel->filled + READ_BYTES));
    const ssize_t got = read(channel->fd, channel->buffer + channel->filled, READ_BYTES);
    if (got <= 0 || channel->filled > MESSAGE_MAX) {
        channel->broken = true;
        return NULL;
    }
    channel->filled += (size_t)got;
    if (channel->buffer[channel->filled - 1] != '\n')
        return NULL;

    json_t *message = json_loadb(channel->buffer, channel->filled, 0, NULL);
    channel->filled = 0;
    channel->broken = !message;
    return message;
}

void channel_close(struct channel *channel)
{
    close(channel->fd);
    free(channel->buffer);
    *channel = (struct channel){.fd = -1, .broken = true};
}
