#include "loop/payload.h"

#include "perf/base/alloc.h"
#include "perf/base/pattern.h"

#include <inttypes.h>
#include <string.h>

#define CACHE_LINE 64
#define PAGE 4096
/* With `verify: full`, the clock stops for a check each time this much has arrived. */
#define FULL_CHECK_BYTES (4 << 20)

static bool both_ways(const struct payload *payload)
{
    return payload->test->pattern == PATTERN_PINGPONG || payload->test->bidirectional;
}

static bool posts(const struct payload *payload)
{
    return payload->initiator || both_ways(payload);
}

static bool serves(const struct payload *payload)
{
    return !payload->initiator || both_ways(payload);
}

static bool has_out(const struct payload *payload)
{
    return payload->test->op == OP_GET ? serves(payload) : posts(payload);
}

static bool has_in(const struct payload *payload)
{
    return payload->test->op == OP_GET ? posts(payload) : serves(payload);
}

static bool is_stamped(const struct test *test)
{
    return test->op == OP_PUT && test->pattern == PATTERN_PINGPONG;
}

unsigned payload_segments(const struct payload *payload, const struct area *area)
{
    return area->segmented ? payload->test->iov.count : 1;
}

size_t payload_segment(const struct payload *payload, const struct area *area, unsigned index,
                       size_t *size)
{
    const struct test *test = payload->test;
    size_t offset = 0;
    *size = area->segmented ? test->iov.at[index] : payload->size;
    for (unsigned i = 0; i < index; i++)
        offset += test->stride ? test->stride : test->iov.at[i];
    return offset;
}

static size_t last_byte(const struct payload *payload, const struct area *area)
{
    size_t last = 0;
    for (unsigned i = 0; i < payload_segments(payload, area); i++) {
        size_t size;
        const size_t offset = payload_segment(payload, area, i, &size);
        last = size ? offset + size - 1 : last;
    }
    return last;
}

static size_t area_bytes(const struct payload *payload)
{
    return roundup(payload->slots * payload->slot_bytes + PAGE / 2, PAGE);
}

void payload_plan(struct payload *payload, const struct test *test, size_t size, bool initiator,
                  size_t least_slots)
{
    *payload = (struct payload){.test = test, .size = size, .initiator = initiator};
    if (test->iov.count > 1 && test->transport == TRANSPORT_ucp) {
        payload->out.segmented = test->layout == LAYOUT_IOV;
        payload->in.segmented = test->recv_layout == LAYOUT_IOV;
    } else if (test->iov.count > 1) {
        (test->op == OP_GET ? &payload->in : &payload->out)->segmented = true;
    }
    payload->out.last_byte = last_byte(payload, &payload->out);
    payload->in.last_byte = last_byte(payload, &payload->in);
    const size_t extent = 1 + MAX(payload->out.last_byte, payload->in.last_byte);
    const bool full = test->verify == VERIFY_FULL && !test->given[KEY_working_set];
    payload->slot_bytes = roundup(extent, CACHE_LINE);
    payload->slots =
        MAX((full ? FULL_CHECK_BYTES : test->working_set) / payload->slot_bytes, least_slots);
    payload->bytes = PAYLOAD_SPARE + (has_out(payload) + has_in(payload)) * area_bytes(payload);
}

void payload_place(struct payload *payload, void *memory)
{
    char *next = payload->memory = memset(memory, 0, payload->bytes);
    next += PAYLOAD_SPARE;
    if (has_out(payload)) {
        payload->out.base = next;
        next += area_bytes(payload);
    }
    /* A load at the same page offset as a recent store stalls until the CPU has told the two
     * apart. That would be a cost of our layout, not of the transport. */
    if (has_in(payload))
        payload->in.base = next + (payload->size <= PAGE / 2 ? PAGE / 2 : 0);
}

uint64_t payload_target(const struct payload *payload)
{
    return (uintptr_t)(payload->test->op == OP_GET ? payload->out.base : payload->in.base);
}

void payload_keep(const struct payload *payload, uint64_t message, size_t offset, const void *data,
                  size_t size)
{
    char *slot = payload->in.base + message % payload->slots * payload->slot_bytes;
    const char *from = data;
    for (unsigned i = 0; payload->in.base && i < payload_segments(payload, &payload->in); i++) {
        size_t room;
        const size_t start = payload_segment(payload, &payload->in, i, &room);
        const size_t skipped = MIN(offset, room);
        const size_t part = MIN(size, room - skipped);
        if (part)
            memcpy(slot + start + skipped, from, part);
        offset -= skipped;
        from += part;
        size -= part;
    }
}

/* Data differs by direction too, so that an end cannot pass by receiving its own. */
static uint64_t data_seed(uint64_t seed, bool from_initiator, size_t slot)
{
    return (seed * 2 + from_initiator) * UINT64_C(0x100000001b3) + slot;
}

static void fill_slot(const struct payload *payload, size_t slot, uint64_t seed)
{
    size_t position = 0;
    for (unsigned i = 0; i < payload_segments(payload, &payload->out); i++) {
        size_t size;
        const size_t offset = payload_segment(payload, &payload->out, i, &size);
        pattern_fill(payload->out.base + slot * payload->slot_bytes + offset, size,
                     data_seed(seed, payload->initiator, slot), position);
        position += size;
    }
}

/* The messages that end in our `in` slots. */
static uint64_t arriving(const struct payload *payload)
{
    return payload->test->op == OP_GET ? payload->posted : payload->served;
}

void payload_prepare(struct payload *payload, uint64_t posted, uint64_t served, uint64_t seed)
{
    const struct test *test = payload->test;
    const size_t used = MIN(MAX(posted, served), payload->slots);
    /* Keeping an active message costs a copy inside the timed region. */
    const bool copied = (test->op == OP_AM || test->recv_data) && test->verify != VERIFY_FULL;
    payload->posted = posted;
    payload->served = served;
    payload->kept_from = arriving(payload) - MIN(arriving(payload), copied ? 1 : used);
    payload->first_value = 1 + seed % 0xffffff;

    for (size_t slot = 0; slot < used; slot++) {
        const size_t offset = slot * payload->slot_bytes;
        if (op_is(test, OPS_ATOMIC)) {
            if (payload->in.base)
                payload_store(payload->in.base + offset, payload->size, payload->first_value);
        } else if (payload->out.base) {
            fill_slot(payload, slot, seed);
        }
        if (is_stamped(test) && payload->in.base)
            payload->in.base[offset + payload->in.last_byte] = 0;
    }
}

/* Each kind of atomic takes its target from first_value + lap to one more. */
static bool check_word(const struct payload *payload, const struct area *area, uint64_t message,
                       struct err *err)
{
    const bool target = area == &payload->in;
    const uint64_t found =
        payload_load(area->base + message % payload->slots * payload->slot_bytes, payload->size);
    uint64_t expected = payload->first_value + message / payload->slots + target;
    expected = payload->size == 4 ? (uint32_t)expected : expected;
    return found == expected ||
           fail(err, "wrong data: atomic %" PRIu64 " %s %" PRIu64 ", not %" PRIu64, message,
                target ? "left" : "fetched", found, expected);
}

static bool check_bytes(const struct payload *payload, uint64_t message, uint64_t seed,
                        struct err *err)
{
    const size_t slot = message % payload->slots;
    const size_t checked = payload->size - is_stamped(payload->test);
    size_t position = 0;
    for (unsigned i = 0; i < payload_segments(payload, &payload->in); i++) {
        size_t size;
        const size_t offset = payload_segment(payload, &payload->in, i, &size);
        size = MIN(size, checked - position);
        const size_t good =
            pattern_mismatch(payload->in.base + slot * payload->slot_bytes + offset, size,
                             data_seed(seed, !payload->initiator, slot), position);
        if (good < size)
            return fail(err, "wrong data at offset %zu of a message of %zu bytes", position + good,
                        payload->size);
        position += size;
    }
    return true;
}

bool payload_verify(const struct payload *payload, uint64_t seed, struct err *err)
{
    const bool atomic = op_is(payload->test, OPS_ATOMIC);
    for (uint64_t message = payload->kept_from; payload->in.base && message < arriving(payload);
         message++)
        if (atomic ? !check_word(payload, &payload->in, message, err)
                   : !check_bytes(payload, message, seed, err))
            return false;
    if (!payload->out.base || !op_is(payload->test, OPS_ATOMIC & OPS_FETCHING))
        return true;
    for (uint64_t message = payload->posted - MIN(payload->posted, payload->slots);
         message < payload->posted; message++)
        if (!check_word(payload, &payload->out, message, err))
            return false;
    return true;
}
