#include "common/cksum.h"

#include "common/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <tmmintrin.h>
#include <wmmintrin.h>
#endif

#define POLYNOMIAL 0x04c11db7U

enum {
    STRIDE = 16, /* bytes taken in one step */
    LANES = 4,   /* such steps that are folded side by side */
    ROW = LANES * STRIDE,
    LEAST_FOLDED = 4 * ROW
};

struct cksum {
    uint32_t remainder;
    uint64_t count;
    uint32_t row_factors[2];     /* the remainders of x to the 8 ROW, and to the 8 ROW + 64 */
    uint32_t table[STRIDE][256]; /* [n][b]: the remainder of the byte b and n zero bytes */
};

static uint32_t add_byte(const struct cksum *sum, uint32_t remainder, unsigned char byte)
{
    return remainder << 8 ^ sum->table[0][remainder >> 24 ^ byte];
}

static uint32_t add_zeros(const struct cksum *sum, uint32_t remainder, size_t count)
{
    while (count--)
        remainder = add_byte(sum, remainder, 0);
    return remainder;
}

struct cksum *cksum_new(void)
{
    struct cksum *sum = alloc_zeroed(1, sizeof *sum);
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte << 24;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder << 1 ^ (remainder >> 31 ? POLYNOMIAL : 0);
        sum->table[0][byte] = remainder;
    }
    for (size_t zeros = 1; zeros < STRIDE; zeros++)
        for (size_t byte = 0; byte < 256; byte++)
            sum->table[zeros][byte] = add_byte(sum, sum->table[zeros - 1][byte], 0);
    sum->row_factors[0] = add_zeros(sum, 1, ROW);
    sum->row_factors[1] = add_zeros(sum, 1, ROW + 8);
    return sum;
}

void cksum_free(struct cksum *sum)
{
    free(sum);
}

void cksum_reset(struct cksum *sum)
{
    sum->remainder = 0;
    sum->count = 0;
}

/* The share of four bytes that have `after` more behind them in their step. */
static uint32_t look_up(const struct cksum *sum, const unsigned char *bytes, size_t after)
{
    return sum->table[after + 3][bytes[0]] ^ sum->table[after + 2][bytes[1]] ^
           sum->table[after + 1][bytes[2]] ^ sum->table[after][bytes[3]];
}

static uint32_t add_bytes(const struct cksum *sum, uint32_t remainder, const void *data,
                          size_t size)
{
    const unsigned char *at = data;
    for (; size >= STRIDE; at += STRIDE, size -= STRIDE) {
        uint32_t rest =
            look_up(sum, at + 4, 8) ^ look_up(sum, at + 8, 4) ^ look_up(sum, at + 12, 0);
        remainder = rest ^ sum->table[15][at[0] ^ remainder >> 24] ^
                    sum->table[14][at[1] ^ (remainder >> 16 & 0xff)] ^
                    sum->table[13][at[2] ^ (remainder >> 8 & 0xff)] ^
                    sum->table[12][at[3] ^ (remainder & 0xff)];
    }
    for (; size; size--)
        remainder = add_byte(sum, remainder, *at++);
    return remainder;
}

#ifdef __x86_64__
/*
 * As add_bytes for `count` rows, and several times as fast. A row is multiplied, without carries,
 * by the factors that move it one row on, and added to the row there. That keeps the remainder, so
 * only the last row needs the table.
 */
__attribute__((target("pclmul,ssse3"))) static uint32_t fold_rows(const struct cksum *sum,
                                                                  const char *data, size_t count)
{
    const __m128i reversal = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m128i factors = _mm_set_epi64x(sum->row_factors[1], sum->row_factors[0]);
    __m128i moved[LANES] = {_mm_set_epi32((int)sum->remainder, 0, 0, 0)};
    __m128i row[LANES] = {{0}};
    for (; count; count--) {
        for (size_t lane = 0; lane < LANES; lane++, data += STRIDE) {
            row[lane] =
                moved[lane] ^ _mm_shuffle_epi8(_mm_loadu_si128((const void *)data), reversal);
            moved[lane] = _mm_clmulepi64_si128(row[lane], factors, 0x00) ^
                          _mm_clmulepi64_si128(row[lane], factors, 0x11);
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        row[lane] = _mm_shuffle_epi8(row[lane], reversal);
    return add_bytes(sum, 0, row, sizeof row);
}
#endif

void cksum_add(struct cksum *sum, const void *data, size_t size)
{
    const char *rest = data;
    size_t left = size;
#ifdef __x86_64__
    if (size >= LEAST_FOLDED && __builtin_cpu_supports("pclmul") &&
        __builtin_cpu_supports("ssse3")) {
        sum->remainder = fold_rows(sum, data, size / ROW);
        left = size % ROW;
        rest += size - left;
    }
#endif
    sum->remainder = add_bytes(sum, sum->remainder, rest, left);
    sum->count += size;
}

static uint32_t final_value(const struct cksum *sum, uint32_t remainder, uint64_t count)
{
    for (; count; count >>= 8)
        remainder = add_byte(sum, remainder, (unsigned char)count);
    return ~remainder;
}

bool cksum_matches(const struct cksum *sum, const char *text)
{
    char *rest = NULL;
    uintmax_t first = strtoumax(text, &rest, 10);
    if (!*rest)
        return rest != text && first == sum->count;
    return first == final_value(sum, sum->remainder, sum->count) &&
           strtoumax(rest, &rest, 10) == sum->count && !*rest;
}

/*
 * Any bytes followed by their own remainder leave a remainder of zero, and zero bytes keep it so.
 * The block ends that way, so the checksum depends on the count alone and is known beforehand.
 */
void cksum_make_trailer(const struct cksum *sum, char *block, size_t size, size_t zeros_after)
{
    uint64_t count = sum->count + size + zeros_after;
    memset(block, 0, size);
    (void)snprintf(block, size, "%" PRIu32 " %" PRIu64 "\n", final_value(sum, 0, count), count);
    uint32_t remainder = add_bytes(sum, sum->remainder, block, size - sizeof remainder);
    for (size_t i = 1; i <= sizeof remainder; i++, remainder >>= 8)
        block[size - i] = (char)(remainder & 0xff);
}
