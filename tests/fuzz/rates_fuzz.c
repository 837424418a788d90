#include "clusrun/verbs/usage/bill.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct attribute attributes[] = {{"cpu", "genoa"}, {"gpu", "h100"}};
    static const struct share share = {{"n1", "n1", NULL, NULL, 0, attributes, 2}, 16, 16, 4};
    const struct past_attempt attempt = {.kind = "", .duration = 1234567};
    const struct use use = {.user = "ann", .attempt = &attempt, .shares = &share, .share_count = 1};
    struct error err;
    struct yaml_file *file = yaml_file_from("rates.yaml", data, size, &err);
    struct rates *rates = file ? rates_read(yaml_file_root(file), &err) : NULL;
    struct decimal *discount = decimal_new(8, 1);
    struct bill *bill = bill_new("user", rates, discount);
    struct buffer out = {0};
    if (rates && bill_add(bill, &use, &err))
        bill_write(bill, "table", &out);
    buffer_free(&out);
    bill_free(bill);
    decimal_free(discount);
    rates_free(rates);
    yaml_file_close(file);
    return 0;
}
