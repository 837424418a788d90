#include "clusrun/verbs/usage/bill.h"

#include "clusrun/verbs/usage/sheet.h"
#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    MILLISECOND_PLACES = 3
};

struct bill_row {
    char *name; /* NULL for nodes with no CPU type, and for the total */
    struct decimal *seconds[RESOURCE_COUNT];
    struct decimal *charge; /* before the discount */
};

struct bill {
    const char *by;
    const struct rates *rates;
    const struct decimal *discount;
    struct table *rows;
};

static struct bill_row *row_new(const char *name)
{
    struct bill_row *row = alloc_zeroed(1, sizeof *row);
    *row = (struct bill_row){
        alloc_text(name), {decimal_new(0, 0), decimal_new(0, 0)}, decimal_new(0, 0)};
    return row;
}

static void row_free(void *self)
{
    struct bill_row *row = self;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        decimal_free(row->seconds[resource]);
    decimal_free(row->charge);
    free(row->name);
    free(row);
}

struct bill *bill_new(const char *by, const struct rates *rates, const struct decimal *discount)
{
    struct bill *bill = alloc_zeroed(1, sizeof *bill);
    *bill = (struct bill){by, rates, discount, table_new()};
    return bill;
}

void bill_free(struct bill *bill)
{
    if (bill)
        table_free(bill->rows, row_free);
    free(bill);
}

static struct bill_row *row_for(struct bill *bill, const struct use *use, const struct node *node)
{
    const char *name = strcmp(bill->by, "user") == 0   ? use->user
                       : strcmp(bill->by, "node") == 0 ? node->name
                       : strcmp(bill->by, "cpu") == 0  ? node_attribute(node, "cpu")
                                                       : use->run_id;
    void **slot = table_slot(bill->rows, name ? name : "", name ? strlen(name) : 0);
    if (!*slot)
        *slot = row_new(name);
    return *slot;
}

bool bill_add(struct bill *bill, const struct use *use, struct error *err)
{
    for (size_t i = 0; i < use->share_count; i++) {
        const struct share *share = &use->shares[i];
        struct bill_row *row = row_for(bill, use, &share->node);
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
            uint64_t count = resource == RESOURCE_CORE ? share->slots : share->gpus;
            if (!count)
                continue;
            const struct decimal *rate = rates_find(bill->rates, resource, &share->node, err);
            if (!rate)
                return false;
            /* This cannot overflow: a record allows a count of 10^6 and 10^13 ms at most. */
            struct decimal *seconds =
                decimal_new(count * use->attempt->duration, MILLISECOND_PLACES);
            struct decimal *charge = decimal_times(seconds, rate);
            decimal_add(row->seconds[resource], seconds);
            decimal_add(row->charge, charge);
            decimal_free(charge);
            decimal_free(seconds);
        }
    }
    return true;
}

static struct sheet_row spell(const struct bill *bill, const struct bill_row *row)
{
    struct decimal *charge = decimal_times(row->charge, bill->discount);
    struct sheet_row spelled = {row->name,
                                {decimal_text(row->seconds[RESOURCE_CORE]),
                                 decimal_text(row->seconds[RESOURCE_GPU]), decimal_text(charge)}};
    decimal_free(charge);
    return spelled;
}

static int by_name(const void *first, const void *second)
{
    const char *a = ((const struct sheet_row *)first)->name;
    const char *b = ((const struct sheet_row *)second)->name;
    return strverscmp(a ? a : "", b ? b : "");
}

void bill_write(const struct bill *bill, const char *format, struct buffer *out)
{
    size_t count = table_count(bill->rows);
    struct sheet_row *rows = alloc_zeroed(count + 1, sizeof *rows);
    struct bill_row *total = row_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const struct bill_row *row = table_value_at(bill->rows, i);
        rows[i] = spell(bill, row);
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            decimal_add(total->seconds[resource], row->seconds[resource]);
        decimal_add(total->charge, row->charge);
    }
    rows[count] = spell(bill, total);
    qsort(rows, count, sizeof *rows, by_name);

    char *discount = decimal_text(bill->discount);
    sheet_write(&(struct sheet){bill->by, discount, rows, count}, format, out);
    free(discount);
    for (size_t i = 0; i <= count; i++)
        for (size_t figure = 0; figure < SHEET_FIGURES; figure++)
            free(rows[i].figures[figure]);
    free(rows);
    row_free(total);
}
