#include "clusrun/sink/quantity.h"

#include "common/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SEPARATORS " \t\r\n\v\f=:,;|\"'([{<>~"
#define ESCAPE "\x1b"
#define LARGEST 1e100 /* leaves room to add and divide */

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* The length of the decimal number that `text` starts with, or 0. */
static size_t number_length(const char *text)
{
    const char *end = text + (*text == '-' || *text == '+');
    size_t whole = strspn(end, DIGITS);
    end += whole;
    if (*end == '.' && is_digit(end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    else if (!whole)
        return 0;
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        if (is_digit(*exponent))
            end = exponent + strspn(exponent, DIGITS);
    }
    return (size_t)(end - text);
}

static const char *next_number(const char *text)
{
    for (;;) {
        text += strspn(text, SEPARATORS);
        if (!*text)
            return NULL;
        if (number_length(text))
            return text;
        if (text[0] == *ESCAPE && text[1] == '[') { /* a colour, whose digits are no number */
            text += 2 + strspn(text + 2, DIGITS ";?");
            text += *text != '\0';
        } else {
            text += 1 + strcspn(text + 1, SEPARATORS ESCAPE);
        }
    }
}

static size_t unit_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || (unsigned char)text[length] >= 0x80 ||
           text[length] == '%' || (length && text[length] == '/'))
        length++;
    return length;
}

/* The seconds in a unit of time that has no prefix, or 0. */
static double seconds_in(const char *text, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } times[] = {{"s", 1},       {"sec", 1},     {"second", 1},    {"min", 60},
                 {"minute", 60}, {"h", 3600},    {"hr", 3600},     {"hour", 3600},
                 {"d", 86400},   {"day", 86400}, {"week", 604800}, {"year", 31536000}};
    length -= length > 2 && text[length - 1] == 's';
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (strlen(times[i].name) == length && strncmp(text, times[i].name, length) == 0)
            return times[i].seconds;
    return 0;
}

/* After a space, a word counts as a unit only if another node might print it with another prefix.
 */
static bool is_scaled_unit(const char *text, size_t length)
{
    static const char *const bases[] = {"B",  "b", "bit", "bits", "bytes", "Bytes", "bps",
                                        "Hz", "W", "s",   "sec",  "min",   "%"};
    if (seconds_in(text, length) > 0)
        return true;
    size_t before_slash = strcspn(text, "/");
    length = before_slash < length ? before_slash : length;
    size_t prefix = 0;
    if (length > 1 && strchr("numkKMGTP", *text))
        prefix = text[1] == 'i' ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        size_t size = strlen(bases[i]);
        if ((length == size || length == prefix + size) &&
            strncmp(text + length - size, bases[i], size) == 0)
            return true;
    }
    return length == 1 && strchr("kKMGTP", *text);
}

bool quantity_find(const char *text, struct quantity *quantity)
{
    const char *start = next_number(text);
    if (!start)
        return false;
    const char *unit = start + number_length(start);
    size_t length = unit_length(unit);
    if (is_digit(unit[length]) || (*unit && strchr(".,:-/", *unit) && is_digit(unit[1])))
        return false;
    if (*unit == ' ' && is_scaled_unit(unit + 1, unit_length(unit + 1)))
        length = unit_length(++unit);

    char *digits = alloc_bytes(start, number_length(start));
    double value = strtod(digits, NULL) + 0.0; /* which turns -0 into 0 */
    free(digits);
    if (length >= sizeof quantity->unit || fabs(value) > LARGEST ||
        (value != 0 && fabs(value) < 1 / LARGEST))
        return false;
    *quantity = (struct quantity){.value = value, .has_more = next_number(unit + length) != NULL};
    memcpy(quantity->unit, unit, length);
    return true;
}

/* Returns the unit without its prefix; for a time, that is the second. */
static const char *take_prefix(const char *unit, double *scale)
{
    static const char large[] = "KMGTP";
    static const char small[] = "mun";
    *scale = seconds_in(unit, strlen(unit));
    if (*scale > 0)
        return "s";
    const char *prefix = *unit ? strchr(large, *unit == 'k' ? 'K' : *unit) : NULL;
    if (prefix) {
        *scale = pow(!unit[1] || unit[1] == 'i' ? 1024 : 1000, (double)(prefix - large + 1));
        return unit + (unit[1] == 'i' ? 2 : 1);
    }
    prefix = *unit && (unit[1] == 's' || unit[1] == 'W') ? strchr(small, *unit) : NULL;
    *scale = prefix ? pow(1000, (double)(small - prefix - 1)) : 1;
    unit += prefix != NULL;
    return strcmp(unit, "sec") == 0 ? "s" : unit;
}

bool quantity_convert(double *value, const char *from, const char *to)
{
    double from_scale = 1;
    double to_scale = 1;
    if (strcmp(take_prefix(from, &from_scale), take_prefix(to, &to_scale)) != 0)
        return false;
    /* A number with a prefix has been rounded already, so further digits would be made up. */
    char *rounded = alloc_format("%.5g", *value * from_scale / to_scale);
    *value = strtod(rounded, NULL);
    free(rounded);
    return true;
}
