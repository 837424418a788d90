#include "clusrun/verbs/usage/decimal.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"

#include <endian.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 40
};

struct decimal {
    BIGNUM *units;
    unsigned places;
};

struct decimal *decimal_new(uint64_t units, unsigned places)
{
    uint64_t bytes = htobe64(units);
    struct decimal *number = alloc_zeroed(1, sizeof *number);
    *number = (struct decimal){BN_bin2bn((unsigned char *)&bytes, sizeof bytes, NULL), places};
    MUST(!number->units);
    return number;
}

void decimal_free(struct decimal *number)
{
    if (number)
        BN_free(number->units);
    free(number);
}

static void shift(BIGNUM *units, unsigned places)
{
    for (; places; places--)
        MUST(!BN_mul_word(units, 10));
}

struct decimal *decimal_parse(const char *text, struct error *err)
{
    size_t whole = strspn(text, DIGITS);
    size_t places = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + (text[whole] == '.') + places;
    bool has_exponent = *end == 'e' || *end == 'E';
    bool is_small = has_exponent && end[1] == '-';
    uint64_t exponent = 0;
    if (whole + places == 0 || whole + places > MOST_DIGITS ||
        (*end && !(has_exponent && number_parse(end + 1 + (is_small || end[1] == '+'), 0,
                                                MOST_DIGITS, &exponent, err)))) {
        error_set(err, "'%.100s' is not a number like 40, 0.015 or 2.5e-5, of up to %d digits",
                  text, MOST_DIGITS);
        return NULL;
    }
    struct decimal *number = decimal_new(0, (unsigned)(places + (is_small ? exponent : 0)));
    for (; text < end; text++) {
        if (*text == '.')
            continue;
        shift(number->units, 1);
        MUST(!BN_add_word(number->units, (BN_ULONG)(*text - '0')));
    }
    shift(number->units, is_small ? 0 : (unsigned)exponent);
    return number;
}

void decimal_add(struct decimal *sum, const struct decimal *number)
{
    if (sum->places < number->places) {
        shift(sum->units, number->places - sum->places);
        sum->places = number->places;
    }
    BIGNUM *aligned = BN_dup(number->units);
    MUST(!aligned);
    shift(aligned, sum->places - number->places);
    MUST(!BN_add(sum->units, sum->units, aligned));
    BN_free(aligned);
}

struct decimal *decimal_times(const struct decimal *number, const struct decimal *factor)
{
    struct decimal *product = decimal_new(0, number->places + factor->places);
    BN_CTX *scratch = BN_CTX_new();
    MUST(!scratch || !BN_mul(product->units, number->units, factor->units, scratch));
    BN_CTX_free(scratch);
    return product;
}

bool decimal_is_above_one(const struct decimal *number)
{
    struct decimal *one = decimal_new(1, 0);
    shift(one->units, number->places);
    bool is_above = BN_cmp(number->units, one->units) > 0;
    decimal_free(one);
    return is_above;
}

char *decimal_text(const struct decimal *number)
{
    char *digits = BN_bn2dec(number->units);
    if (!digits)
        abort();
    struct buffer padded = {0};
    for (size_t length = strlen(digits); length <= number->places; length++)
        buffer_add_byte(&padded, '0');
    buffer_add_text(&padded, digits);
    OPENSSL_free(digits);

    size_t whole = padded.size - number->places;
    while (padded.size > whole && padded.data[padded.size - 1] == '0')
        buffer_truncate(&padded, padded.size - 1);
    char *text = alloc_format("%.*s%s%s", (int)whole, padded.data, padded.size > whole ? "." : "",
                              padded.data + whole);
    buffer_free(&padded);
    return text;
}
