/* Verdicts, for one result record and for a run. docs/results.md describes a record. */
#pragma once

#include "perf/judge/limits.h"
#include "perf/judge/stats.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_INCONCLUSIVE,
    VERDICT_UNJUDGED,
    VERDICT_SKIP,
    VERDICT_ERROR,
    VERDICT_COUNT,
};
extern const char *const verdict_names[];

enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_ERROR = 3,
    STATUS_UNDECIDED = 4,
};

enum verdict record_verdict(const json_t *record);
enum dimension record_dimension(const json_t *record);

void record_set_verdict(json_t *record, enum verdict verdict, const char *reason);

/* The record's rounds, in an array that the caller frees. */
double *record_rounds(const json_t *record, size_t *count);

/* Judges the record from its rounds: sets its value, interval, limits, verdict and reason. */
enum verdict judge_record(json_t *record, struct rules *rules, const struct row *row,
                          const json_t *fingerprint);

/* Gives the record a skip or an error, and so no value. */
void judge_unmeasured(json_t *record, const struct test *test, enum verdict verdict,
                      const char *reason);

/* Whether a verdict calls for an explanation. */
static inline bool is_trouble(enum verdict verdict)
{
    return verdict == VERDICT_FAIL || verdict == VERDICT_INCONCLUSIVE || verdict == VERDICT_ERROR;
}

struct tally {
    size_t counts[VERDICT_COUNT];
    size_t unjudged_across_hosts, judged_across_hosts;
    bool incomplete;
    bool measure_only;
    bool envelope_unmatched; /* limits that the user asked for were never put to the test */
};

void tally_add(struct tally *tally, const json_t *record);
enum verdict tally_verdict(const struct tally *tally);
enum status tally_status(const struct tally *tally);
