#include "perf/report/table.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"

#include <math.h>

/* Past these many cases a run is big: on a fleet, or anywhere. */
#define FLEET_LINES_MAX 40
#define LINES_MAX 500
/* How often a big run says where it is, when its output goes to a file. */
#define LOG_PROGRESS_NS (30 * SECOND)

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void table_put_cells(const struct table *table, const struct cells *cells)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const int width = table->widths[i];
        const int gap = MAX(abs(width) - width_of(cells->at[i].text), 0);
        if (width)
            fprintf(table->out, "%*s%s%*s  ", width < 0 ? gap : 0, "", cells->at[i].text,
                    width < 0 ? 0 : gap, "");
    }
}

void table_put_verdict(const struct table *table, enum verdict verdict)
{
    static const char *const colours[VERDICT_COUNT] = {
        [VERDICT_PASS] = "32",     [VERDICT_FAIL] = "1;31", [VERDICT_INCONCLUSIVE] = "33",
        [VERDICT_UNJUDGED] = "36", [VERDICT_SKIP] = "2",    [VERDICT_ERROR] = "1;35"};
    if (table->colour)
        fprintf(table->out, "\033[%sm%s\033[0m", colours[verdict], verdict_names[verdict]);
    else
        fputs(verdict_names[verdict], table->out);
}

void table_clear_progress(struct table *table)
{
    if (table->live && table->drawn_ns) {
        fputs("\r\033[K", table->out);
        table->drawn_ns = 0;
    }
}

static void set_widths(struct table *table, const json_t *header)
{
    json_t *hosts = json_object_get(header, "hosts"), *item;
    int name_width = 4, ranks_width = 0;
    const char *name;
    size_t i;
    json_array_foreach(json_object_get(header, "spec"), i, item)
        name_width =
            MAX(name_width, MIN(width_of(get_text(json_object_get(item, "settings"), "name")), 40));
    if (get_int(header, "rank_count") > 3 || json_object_size(hosts) != 1)
        json_object_foreach(hosts, name, item)
            ranks_width = MAX(ranks_width, 2 * width_of(name) + 11);
    const int widths[] = {name_width,
                          20,
                          ranks_width,
                          -8,
                          -10,
                          table->comparison ? -10 : 20,
                          table->comparison ? 24 : 18};
    for (i = 0; i < COLUMN_COUNT; i++)
        table->widths[i] = widths[i];
}

void table_start(struct table *table, FILE *out, const json_t *header, bool live)
{
    const char *no_colour = getenv("NO_COLOR");
    json_t *hosts = json_object_get(header, "hosts");
    const json_t *host = json_object_iter_value(json_object_iter(hosts));
    const size_t total = (size_t)get_int(header, "case_count");
    *table =
        (struct table){out,
                       live,
                       live && !(no_colour && *no_colour),
                       .brief = total > (json_object_size(hosts) > 2 ? FLEET_LINES_MAX : LINES_MAX),
                       .comparison = is_comparison(header),
                       .total = total,
                       .start_ns = now_ns()};
    table->drawn_ns = live ? 0 : table->start_ns;
    set_widths(table, header);
    fprintf(out, "perftest %s: %zu case%s, %d ranks on %zu host%s, %s, UCX %s\n",
            get_text(header, "release"), total, total == 1 ? "" : "s",
            (int)get_int(header, "rank_count"), json_object_size(hosts),
            json_object_size(hosts) == 1 ? "" : "s", get_text(host, "arch"),
            get_text(json_object_get(host, "ucx"), "version"));
    if (!table->brief) {
        const struct cells heading = heading_cells(table->comparison);
        fputc('\n', out);
        table_put_cells(table, &heading);
        fputs("VERDICT\n", out);
    }
    fflush(out);
}

void table_progress(struct table *table, const json_t *record)
{
    const int64_t now = now_ns();
    if ((!table->live && !table->brief) ||
        now - table->drawn_ns < (table->live ? 100 * MS : LOG_PROGRESS_NS))
        return;
    const double elapsed = to_seconds(now - table->start_ns);
    const double share = (double)table->done / (double)MAX(table->total, 1);
    /* The plan's estimate gives way to the pace so far. */
    const double left =
        share > 0 && share < 1 ? table->expected_s * (1 - share) : table->expected_s - elapsed;
    const double paced = share > 0 && share < 1 ? elapsed / share - elapsed : left;
    fprintf(table->out, "%s[%zu/%zu] %.0f s, about %.0f s left: %.30s%s",
            table->live ? "\r\033[K" : "", table->done, MAX(table->total, table->done), elapsed,
            fmax(left + (paced - left) * sqrt(fmin(share, 1)), 0), get_text(record, "name"),
            table->live ? "" : "\n");
    table->drawn_ns = now;
    fflush(table->out);
}

void table_add(struct table *table, const json_t *record)
{
    table->done++;
    if (table->brief || record_verdict(record) == VERDICT_SKIP)
        return;
    const struct cells cells = record_cells(record, table->comparison);
    table_clear_progress(table);
    table_put_cells(table, &cells);
    table_put_verdict(table, record_verdict(record));
    if (json_object_get(record, "relative_error"))
        fprintf(table->out, " (error %.1e)", get_real(record, "relative_error"));
    if (json_object_get(record, "includes_sync"))
        fputs(get_flag(record, "includes_sync") ? " (with sync)" : " (without sync)", table->out);
    fputs(json_is_false(json_object_get(record, "local")) ? " (far from its device)\n" : "\n",
          table->out);
    fflush(table->out);
}
