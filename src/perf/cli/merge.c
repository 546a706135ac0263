/* `merge`: several runs of one contract, as one result in which the latest evidence stands. */
#include "perf/cli/commands.h"
#include "perf/cli/given.h"
#include "perf/cli/review.h"
#include "perf/cli/terms.h"
#include "perf/judge/fold.h"
#include "perf/store/journal.h"

#define REPLACED_LISTED 16

struct input {
    struct stored stored;
    size_t place;     /* on the command line */
    struct ints rows; /* the first run's number for each of its own */
    struct successors measured;
    struct part_set blamed;
    GHashTable *replaced; /* by the number of a case: a struct replaced_case_list */
};

/* What became of one input's trouble in one row. */
enum { TROUBLE_STANDS = 1, TROUBLE_REPLACED = 2, TROUBLE_IN_COMPANY = 4 };

struct merge {
    LIST_OF(struct input) inputs; /* the oldest first */
    struct result result;
    struct journal journal;
    struct err err;
};

/* Times have whole seconds, and a retest may be quick. */
static int by_start(const void *a, const void *b)
{
    const struct input *one = a, *other = b;
    const struct result *ours = &one->stored.header, *theirs = &other->stored.header;
    const int order = g_strcmp0(ours->started, theirs->started);
    const int retest = (ours->retest.of != nullptr) - (theirs->retest.of != nullptr);
    return order ? order : retest ? retest : (int)one->place - (int)other->place;
}

static void free_replaced(void *list)
{
    replaced_case_list_clear(list);
    free(list);
}

static bool open_inputs(struct merge *merge, const json_t *paths)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        struct input *input = PUSH(merge->inputs);
        *input = (struct input){
            .place = i,
            .replaced = g_hash_table_new_full(nullptr, nullptr, nullptr, free_replaced)};
        if (!stored_open(&input->stored, text_at(paths, i), &merge->err))
            return false;
        if (!terms_are_stored(&input->stored.header, &merge->err))
            return fail_within(&merge->err, "cannot merge %s: ", input->stored.path);
    }
    if (merge->inputs.count < 2)
        return fail(&merge->err, "usage: %s", command_table[COMMAND_MERGE].usage);
    qsort(merge->inputs.at, merge->inputs.count, sizeof *merge->inputs.at, by_start);
    const struct stored *first = &merge->inputs.at->stored;
    return !first->header.retest.of ||
           fail(&merge->err, "cannot merge %s: it is a retest of %s, so give that result too",
                first->path, first->header.retest.of);
}

static bool check_sequence(const struct input *before, const struct input *input, struct err *err)
{
    const struct stored *old = &before->stored, *new = &input->stored;
    if (old->size == new->size && memcmp(old->bytes, new->bytes, new->size) == 0)
        return fail(err, "they are the same run");
    EACH(source, old->header.merged)
        if (g_strcmp0(source->started, new->header.started) > 0)
            return fail(err, "it holds %s, which is newer; merge the runs' own results",
                        or_empty(source->file));
    return true;
}

static void renumber(struct case_result *c, struct ints rows)
{
    if (c->row.known && (size_t)c->row.value < rows.count)
        c->row.value = rows.at[c->row.value];
}

/* Reads all that the input measured, and the events of a journal. */
static bool take_input(struct merge *merge, struct input *input)
{
    struct stored *stored = &input->stored;
    const struct stored *first = &merge->inputs.at->stored;
    struct err *err = &merge->err;
    for (const struct input *before = merge->inputs.at; before < input; before++)
        if (!check_sequence(before, input, err) ||
            !terms_match(&before->stored.header, &stored->header, err))
            return fail_within(err, "cannot merge %s into %s: ", stored->path, before->stored.path);
    if (!terms_match_rows(&first->header, &stored->header, &input->rows, err))
        return fail_within(err, "cannot merge %s into %s: ", stored->path, first->path);
    for (struct case_result c; stored_next(stored, &c, err); case_result_clear(&c)) {
        renumber(&c, input->rows);
        if (input != merge->inputs.at)
            successors_add(&input->measured, &c, stored->offsets.count - 1);
    }
    stored->header.complete = stored_is_complete(stored);
    EACH(retest, stored->header.events.retests)
        renumber(retest, input->rows);
    EACH(rail, stored->header.rails)
        EACH(row, rail->rows)
            *row = (size_t)*row < input->rows.count ? input->rows.at[*row] : *row;
    part_set_add_blamed(&input->blamed, &stored->header);
    return !stored->failed;
}

/* The latest input that replaces a case, or nullptr. Trouble gives way to a new measurement of the
 * part that was blamed for it, and a good figure to one of a part that has since gone bad. */
static struct input *find_successor(struct merge *merge, const struct input *own,
                                    const struct case_result *c, bool is_retest, size_t *number)
{
    const struct result *result = &own->stored.header;
    const bool in_company = fails_in_company(c, result, own->blamed);
    for (struct input *later = merge->inputs.at + merge->inputs.count - 1; later > own; later--) {
        *number = successor_of(later->measured, c,
                               is_trouble(c->total.verdict) ? own->blamed : later->blamed);
        /* A retest that was good must not clear a later failure of the same ends. */
        if (*number == NO_SUCCESSOR && is_retest)
            *number = successor_of(later->measured, c, own->blamed);
        if (*number != NO_SUCCESSOR &&
            (!in_company || terms_load_alike(result, &later->stored.header)))
            return later;
    }
    return nullptr;
}

static void note_replaced(struct input *later, size_t number, const struct input *own,
                          const struct case_result *c)
{
    struct replaced_case_list *list =
        g_hash_table_lookup(later->replaced, GSIZE_TO_POINTER(number));
    if (!list)
        g_hash_table_insert(later->replaced, GSIZE_TO_POINTER(number),
                            list = xcalloc(1, sizeof *list));
    EACH(older, c->replaces)
        if (list->count < REPLACED_LISTED)
            record_copy(replaced_case_record(), PUSH(*list), older);
    if (list->count < REPLACED_LISTED)
        record_copy(replaced_case_record(), PUSH(*list),
                    &(struct replaced_case){c->source ? c->source : intern(own->stored.path),
                                            c->started, c->total.hosts, c->total.value,
                                            c->total.verdict});
}

static bool add_cases(struct merge *merge, struct input *input, struct source *source,
                      unsigned char *fates)
{
    const struct result *result = &input->stored.header;
    bool ok = true;
    for (size_t i = 0, number; ok && i < input->stored.offsets.count; i++) {
        struct case_result c;
        stored_reread(&input->stored, i, &c);
        renumber(&c, input->rows);
        const size_t row = MIN((size_t)c.row.value, merge->result.spec.count);
        const struct replaced_case_list *older =
            g_hash_table_lookup(input->replaced, GSIZE_TO_POINTER(i));
        for (size_t j = 0; older && j < older->count; j++)
            record_copy(replaced_case_record(), PUSH(c.replaces), &older->at[j]);
        struct input *later = find_successor(merge, input, &c, false, &number);
        if (is_trouble(c.total.verdict))
            fates[row] |= later ? TROUBLE_REPLACED : TROUBLE_STANDS;
        if (fails_in_company(&c, result, input->blamed))
            fates[row] |= TROUBLE_IN_COMPANY;
        c.source = c.source ? c.source : intern(input->stored.path);
        if (later)
            note_replaced(later, number, input, &c);
        else
            ok = journal_add_case(&merge->journal, &c, &merge->err);
        ++*(later ? &source->replaced : &source->cases);
        case_result_clear(&c);
    }
    return ok;
}

/* Blame's retests go with the trouble that they were to explain. A good one of a pair may also
 * have cleared an outlier that stands, and so it stays unless the whole row ran again. */
static bool is_spent(const struct result *result, const struct case_result *retest, unsigned fate)
{
    return (fate & (TROUBLE_STANDS | TROUBLE_REPLACED)) == TROUBLE_REPLACED &&
           !shows_bad_pair(result, retest) &&
           (fate & TROUBLE_IN_COMPANY || is_trouble(retest->total.verdict) || retest->cross_check ||
            case_is_collective(retest));
}

static bool add_input(struct merge *merge, struct input *input)
{
    const struct result *result = &input->stored.header;
    g_autofree unsigned char *fates = xcalloc(merge->result.spec.count + 1, 1);
    size_t number;
    fold_result(&merge->result, result, input->measured, intern(input->stored.path));
    struct source *source = &merge->result.merged.at[merge->result.merged.count - 1];
    if (!add_cases(merge, input, source, fates))
        return false;
    merge->result.case_count += source->cases;
    EACH(retest, result->events.retests) {
        const unsigned fate = fates[MIN((size_t)retest->row.value, merge->result.spec.count)];
        if (!is_spent(result, retest, fate) && !find_successor(merge, input, retest, true, &number))
            record_copy(case_result_record(), PUSH(merge->result.events.retests), retest);
    }
    return true;
}

static enum status merge_inputs(struct merge *merge, const struct options *options,
                                struct reports *reports)
{
    struct stored cases;
    EACH(input, merge->inputs)
        if (!take_input(merge, input))
            return complain(&merge->err, STATUS_USAGE);
    fold_start(&merge->result, &merge->inputs.at->stored.header);
    merge->result.command = options_command(options);
    bool ok = journal_open(&merge->journal, nullptr, &merge->result, &merge->err);
    EACH(input, merge->inputs)
        ok = ok && add_input(merge, input);
    if (!ok || !journal_sync(&merge->journal, &merge->err))
        return complain(&merge->err, STATUS_ERROR);
    const enum status status =
        stored_open_fd(&cases, "the merged cases", journal_fd(&merge->journal), &merge->err)
            ? review(&merge->result, &cases, reports, true)
            : complain(&merge->err, STATUS_ERROR);
    stored_close(&cases);
    return status;
}

enum status command_merge(const struct options *options)
{
    struct merge merge = {};
    struct reports reports = named_outputs(options);
    const struct names inputs = named_inputs(options);
    record_init(result_record(), &merge.result);
    const enum status status =
        reports_check(&reports, inputs, &merge.err) && open_inputs(&merge, options->operands)
            ? merge_inputs(&merge, options, &reports)
            : complain(&merge.err, STATUS_USAGE);
    EACH(input, merge.inputs) {
        stored_close(&input->stored);
        free(input->rows.at);
        successors_free(&input->measured);
        part_set_free(&input->blamed);
        g_hash_table_unref(input->replaced);
    }
    journal_close(&merge.journal, true);
    result_clear(&merge.result);
    free(merge.inputs.at);
    free(inputs.at);
    return status;
}
