/* Rows that are drawn from a known function, with noise. */
#pragma once

#include "base/lists.h"
#include "rows/source.h"

typedef enum { GENERATE_SINE, GENERATE_POLYNOMIAL, GENERATE_FRIEDMAN } GeneratorFunction;
typedef enum { SPACING_RANDOM, SPACING_EVEN } Spacing;

typedef struct {
    GeneratorFunction function;
    int64_t rows;
    double noise; /* its standard deviation */
    Spacing spacing;
    double range[2];      /* the sampling interval of every input */
    Numbers coefficients; /* polynomial: the constant first */
} Generator;

/* Generated set number `replicate`, or the ranking set for FULL_DATA. Needs no clean-up. */
enum { FULL_DATA = -1 };
typedef struct {
    RowSource source;
    const Generator *generator;
    uint64_t seed;
    int64_t replicate;
} GeneratedRows;
GeneratedRows generated_rows(const Generator *generator, uint64_t seed, int64_t replicate);

/* The function itself, without noise, at EVALUATION_POINTS points. */
enum { EVALUATION_POINTS = 1000 };
GeneratedRows generated_truth(const Generator *generator, uint64_t seed);
