/* A few bytes may rightly spell out millions of names, which would only slow a fuzzer down. */
#ifndef TESTS_FUZZ_RANGES_H
#define TESTS_FUZZ_RANGES_H

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Judges by the largest number in each bracket, and takes a letter for 26. */
static inline bool ranges_are_small(const char *text)
{
    double total = 0;
    double word = 1;
    for (; *text; text++) {
        if (isspace((unsigned char)*text)) {
            total += word;
            word = 1;
        }
        double largest = 1;
        for (bool is_open = *text == '['; is_open && text[1] && !strchr("[]", text[1]); text++) {
            double number =
                isalpha((unsigned char)text[1]) ? 26 : (double)strtoull(text + 1, NULL, 10);
            if (isalnum((unsigned char)text[1]) && number >= largest)
                largest = number + 1;
        }
        word *= largest;
    }
    return total + word < 5000;
}

#endif
