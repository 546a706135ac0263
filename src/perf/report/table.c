#include "perf/report/table.h"

#include "perf/base/alloc.h"
#include "perf/base/clock.h"
#include "perf/judge/verdict.h"

#include <string.h>

#define TROUBLES_MAX 50
#define PATH_WIDTH 20

static const char *const colours[VERDICT_COUNT] = {
    [VERDICT_PASS] = "32",     [VERDICT_FAIL] = "1;31", [VERDICT_INCONCLUSIVE] = "33",
    [VERDICT_UNJUDGED] = "36", [VERDICT_SKIP] = "2",    [VERDICT_ERROR] = "1;35"};

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* A negative width aligns to the right. */
static void put_cell(const struct table *table, const char *text, int width)
{
    const int gap = MAX(abs(width) - width_of(text), 0);
    fprintf(table->out, "%*s%s%*s  ", width < 0 ? gap : 0, "", text, width < 0 ? 0 : gap, "");
}

static void put_verdict(const struct table *table, enum verdict verdict)
{
    if (table->colour)
        fprintf(table->out, "\033[%sm%s\033[0m", colours[verdict], verdict_names[verdict]);
    else
        fputs(verdict_names[verdict], table->out);
}

static void clear_progress(struct table *table)
{
    if (table->drawn_ns)
        fputs("\r\033[K", table->out);
    table->drawn_ns = 0;
}

struct cell {
    char text[256];
};

static struct cell path_of(const json_t *record)
{
    const char *tl = get_text(record, "tl");
    const char *device = get_text(record, "device");
    struct cell cell;
    snprintf(cell.text, sizeof cell.text, "%s%s%s%s%s", get_text(record, "transport"),
             *tl || *device ? " " : "", tl, *tl && *device ? "/" : "", device);
    return cell;
}

static struct cell hosts_of(const json_t *record)
{
    const json_t *hosts = json_object_get(record, "hosts");
    const json_t *ranks = json_object_get(record, "ranks");
    struct cell cell = {""};
    for (size_t i = 0; i < MIN(json_array_size(hosts), 2); i++)
        snprintf(cell.text + strlen(cell.text), sizeof cell.text / 2, "%s%s:%d", i ? " > " : "",
                 json_string_value(json_array_get(hosts, i)),
                 (int)json_integer_value(json_array_get(ranks, i)));
    return cell;
}

static struct label figure(const json_t *value, enum dimension dimension)
{
    return json_is_number(value) ? format_quantity(json_number_value(value), dimension)
                                 : (struct label){""};
}

static struct cell range(const json_t *low, const json_t *high, enum dimension dimension)
{
    struct label from = figure(low, dimension);
    const struct label to = figure(high, dimension);
    struct cell cell = {""};
    if (*from.text && *to.text) {
        char *unit = from.text + strcspn(from.text, " ");
        if (strcmp(unit, to.text + strcspn(to.text, " ")) == 0)
            *unit = '\0';
        snprintf(cell.text, sizeof cell.text, "%s..%s", from.text, to.text);
    } else if (*from.text || *to.text) {
        snprintf(cell.text, sizeof cell.text, "%s %s%s", *to.text ? "max" : "min", from.text,
                 to.text);
    }
    return cell;
}

static void put_line(const struct table *table, const char *const cells[7])
{
    const int widths[] = {table->name_width, PATH_WIDTH, table->hosts_width, -8, -10, 20, 18};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (widths[i])
            put_cell(table, cells[i], widths[i]);
}

void table_start(struct table *table, FILE *out, const json_t *header, bool live)
{
    const char *no_colour = getenv("NO_COLOR");
    *table = (struct table){out,
                            live,
                            live && !(no_colour && *no_colour),
                            .name_width = 4,
                            .total = (size_t)get_int(header, "case_count"),
                            .start_ns = now_ns(),
                            .skips = json_object(),
                            .troubles = json_array()};
    size_t i;
    const char *name;
    json_t *row, *host, *hosts = json_object_get(header, "hosts");
    json_array_foreach(json_object_get(header, "spec"), i, row)
        table->name_width =
            MAX(table->name_width,
                MIN(width_of(get_text(json_object_get(row, "settings"), "name")), 40));
    if (get_int(header, "rank_count") > 3 || json_object_size(hosts) > 1)
        json_object_foreach(hosts, name, host)
            table->hosts_width = MAX(table->hosts_width, 2 * width_of(name) + 9);

    host = json_object_iter_value(json_object_iter(hosts));
    fprintf(out, "perftest %s: %zu case%s, %d ranks on %zu host%s, %s, UCX %s\n\n",
            get_text(header, "release"), table->total, table->total == 1 ? "" : "s",
            (int)get_int(header, "rank_count"), json_object_size(hosts),
            json_object_size(hosts) == 1 ? "" : "s", get_text(host, "arch"),
            get_text(json_object_get(host, "ucx"), "version"));
    put_line(table,
             (const char *[]){"TEST", "PATH", "RANKS", "SIZE", "VALUE", "95% INTERVAL", "LIMITS"});
    fputs("VERDICT\n", out);
    fflush(out);
}

void table_progress(struct table *table, const json_t *record)
{
    const int64_t now = now_ns();
    if (!table->live || now - table->drawn_ns < 100 * MS)
        return;
    const double elapsed = to_seconds(now - table->start_ns);
    fprintf(table->out, "\r\033[K[%zu/%zu] %.0f s", table->done, table->total, elapsed);
    if (table->done > 0)
        fprintf(table->out, ", about %.0f s left",
                elapsed * (double)(table->total - table->done) / (double)table->done);
    fprintf(table->out, ": %.30s", get_text(record, "name"));
    table->drawn_ns = now;
    fflush(table->out);
}

static void note_skip(struct table *table, const json_t *record)
{
    char *key = xformat("%s: %s", path_of(record).text, get_text(record, "reason"));
    json_t *name = json_object_get(record, "name");
    if (!json_object_get(table->skips, key))
        json_object_set_new_nocheck(table->skips, key, json_array());
    if (!array_has(json_object_get(table->skips, key), name))
        json_array_append(json_object_get(table->skips, key), name);
    free(key);
}

void table_add(struct table *table, json_t *record)
{
    const enum verdict verdict = record_verdict(record);
    const enum dimension dimension = record_dimension(record);
    const json_t *interval = json_object_get(record, "interval");
    table->done++;
    if (verdict == VERDICT_SKIP) {
        note_skip(table, record);
        return;
    }
    if (verdict != VERDICT_PASS && verdict != VERDICT_UNJUDGED) {
        if (json_array_size(table->troubles) < TROUBLES_MAX)
            json_array_append(table->troubles, record);
        else
            table->troubles_left_out++;
    }
    clear_progress(table);
    put_line(
        table,
        (const char *[]){
            get_text(record, "name"), path_of(record).text, hosts_of(record).text,
            format_size((uint64_t)get_int(record, "size")).text,
            figure(json_object_get(record, "value"), dimension).text,
            range(json_array_get(interval, 0), json_array_get(interval, 1), dimension).text,
            range(json_object_get(record, "min"), json_object_get(record, "max"), dimension).text});
    put_verdict(table, verdict);
    fputs(json_is_false(json_object_get(record, "local")) ? " (far from its device)\n" : "\n",
          table->out);
    fflush(table->out);
}

static void put_skips(const struct table *table)
{
    const char *key;
    json_t *names, *name;
    size_t i;
    if (json_object_size(table->skips) > 0)
        fputs("\nSkipped:\n", table->out);
    json_object_foreach(table->skips, key, names) {
        fprintf(table->out, "  %s (", key);
        json_array_foreach(names, i, name)
            if (i < 4)
                fprintf(table->out, "%s%s", i ? ", " : "", json_string_value(name));
        if (i > 4)
            fprintf(table->out, " and %zu more", i - 4);
        fputs(")\n", table->out);
    }
}

static void put_trouble(const struct table *table, const json_t *record)
{
    static const char *const notes[][2] = {
        {"limit_origin", "limit from"}, {"limit_source", "its source"}, {"repeat", "to repeat"}};
    fputc('\n', table->out);
    put_verdict(table, record_verdict(record));
    fprintf(table->out, ": %s, %s, %s, %s\n  %s\n", get_text(record, "name"), path_of(record).text,
            format_size((uint64_t)get_int(record, "size")).text, hosts_of(record).text,
            get_text(record, "reason"));
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (*get_text(record, notes[i][0]))
            fprintf(table->out, "  %s: %s\n", notes[i][1], get_text(record, notes[i][0]));
}

static void put_summary(const struct table *table, const json_t *summary)
{
    const char *separator = "";
    fputs("\nVerdict: ", table->out);
    put_verdict(table, record_verdict(summary));
    fprintf(table->out, " (%s)\n", get_text(summary, "scope"));
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        const int64_t count = get_int(json_object_get(summary, "counts"), verdict_names[verdict]);
        if (count > 0) {
            fprintf(table->out, "%s%lld %s", separator, (long long)count, verdict_names[verdict]);
            separator = ", ";
        }
    }
    const json_t *counts = json_object_get(summary, "counts");
    if (!get_flag(summary, "complete"))
        fprintf(table->out, "%sincomplete: %zu of %zu cases finished", *separator ? "; " : "",
                table->done, table->total);
    else if (get_int(counts, "skip") == (int64_t)table->done)
        fputs("; nothing was measured", table->out);
    fputc('\n', table->out);
}

void table_finish(struct table *table, const json_t *header, const json_t *summary)
{
    size_t i;
    json_t *item;
    clear_progress(table);
    put_skips(table);
    json_array_foreach(table->troubles, i, item)
        put_trouble(table, item);
    if (table->troubles_left_out)
        fprintf(table->out, "\n%zu more cases did not pass; --json holds them all.\n",
                table->troubles_left_out);
    json_array_foreach(json_object_get(header, "notes"), i, item)
        fprintf(table->out, "%sNote: %s\n", i ? "" : "\n", json_string_value(item));
    put_summary(table, summary);
    fflush(table->out);
    json_decref(table->skips);
    json_decref(table->troubles);
}
