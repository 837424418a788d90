/* What a run of HPL printed, and what that proves. */
#ifndef VERBS_TUNE_HPL_OUTPUT_H
#define VERBS_TUNE_HPL_OUTPUT_H

#include "clusrun/verbs/tune/hpl_dat.h"

enum verdict {
    VERDICT_ERROR, /* first, so that a zeroed result claims nothing */
    VERDICT_PASSED,
    VERDICT_WRONG,  /* the residual check failed */
    VERDICT_STOPPED /* by a time limit or a signal */
};

enum {
    CAUSE_SIZE = 320
};

struct hpl_result {
    enum verdict verdict;
    double gflops; /* this and the next two are set only when it passed */
    double seconds;
    double residual;
    char cause[CAUSE_SIZE]; /* unless it passed */
};

/* To pass, it needs one row, for the problem asked, with a rate above 0 and a good residual. */
struct hpl_result hpl_read_output(const char *output, struct problem asked);

struct hpl_result hpl_failure(enum verdict verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The first words of a complaint from HPL or its launcher, on one line. To free(); may be empty. */
char *hpl_complaint(const char *output, const char *errors);

const char *verdict_name(enum verdict verdict);

#endif
