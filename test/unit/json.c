#include "support.h"

static json_t *written_and_read(const json_t *value)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    put_json(out, value);
    fclose(out);
    json_t *again = json_loads(text, JSON_DECODE_ANY, NULL);
    cr_assert(again, "%s", text);
    free(text);
    return again;
}

Test(json, structure_and_text_read_back)
{
    json_auto_t *value =
        json_from("{'a': [0, 10, -3, 9223372036854775807, 0.0, 100.0, -0.5, true, null, [], {}],"
                  "'\\n\\\\': 'q\\'\u00b5', '': ''}");
    json_auto_t *again = written_and_read(value);
    cr_expect(json_equal(value, again));
}

Test(json, numbers_keep_twelve_digits)
{
    uint64_t seed = 8;
    for (int run = 0; run < 100000; run++) {
        const double number = pow(10, run < 60 ? run - 30 : 40 * uniform(&seed) - 20);
        json_auto_t *value = json_real(number);
        json_auto_t *again = written_and_read(value);
        cr_assert_leq(fabs(json_real_value(again) / number - 1), 6e-12, "%.17g", number);
    }
}
