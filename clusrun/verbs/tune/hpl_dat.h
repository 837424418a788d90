/* What HPL is asked to solve, and its input file HPL.dat. All are plain values. */
#ifndef VERBS_TUNE_HPL_DAT_H
#define VERBS_TUNE_HPL_DAT_H

#include "common/buffer.h"
#include "common/error.h"

enum {
    MOST_CHOICES = 20, /* as in HPL */
    MOST_SIZE = 1000000000,
    MOST_BLOCK = 100000,
    MOST_RANKS = 10000000,
    METHOD_FIELDS = 13
};

struct problem {
    unsigned size;    /* N */
    unsigned block;   /* NB */
    unsigned rows;    /* P */
    unsigned columns; /* Q */
};

struct choices {
    unsigned values[MOST_CHOICES];
    size_t count;
};

/* The lines of HPL.dat that no step varies: mapping, factorisation, broadcast, swapping. */
struct hpl_method {
    unsigned values[METHOD_FIELDS];
};

/* The values that a tuning starts from. Where a list is empty, the tuning chooses. */
struct start {
    struct choices sizes;
    struct choices blocks;
    struct choices rows;
    struct choices columns; /* as many as rows */
    struct hpl_method method;
    const char *cut_short; /* the first line of the method with several values, or NULL */
};

struct start start_default(void);

/* `name` is for messages. */
bool hpl_dat_read(const char *name, const char *data, size_t size, struct start *start,
                  struct error *err);

/* Appends a file that xhpl takes as HPL.dat, and hpcc as hpccinf.txt. */
void hpl_dat_write(struct buffer *out, struct problem problem, const struct hpl_method *method);

#endif
