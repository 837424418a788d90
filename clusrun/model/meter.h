/*
 * How many bytes a run has copied, of how many, for the progress line. Any thread may call any of
 * these at any time; they never block, and all accept NULL.
 */
#ifndef MODEL_METER_H
#define MODEL_METER_H

#include <stdint.h>

struct meter;

struct meter *meter_new(void);
void meter_free(struct meter *meter);

void meter_expect(struct meter *meter, uint64_t bytes);   /* adds to the total, once it is known */
void meter_advance(struct meter *meter, uint64_t bytes);  /* these were copied */
void meter_withdraw(struct meter *meter, uint64_t bytes); /* takes these off the total */

struct meter_reading {
    uint64_t done;
    uint64_t total; /* never below `done`; 0 for a run that copies no files */
};

struct meter_reading meter_read(const struct meter *meter);

#endif
