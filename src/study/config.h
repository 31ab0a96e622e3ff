/* A job's settings, checked and with defaults filled in. io/config.h reads and writes them. */
#pragma once

#include "base/pool.h"
#include "marlik/types.h"

typedef struct {
    const char **items;
    int count;
} Names;

typedef struct {
    double *items;
    int count;
} Numbers;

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

typedef enum { DUPLICATES_AUTO, DUPLICATES_KEEP, DUPLICATES_MERGE } Duplicates;

typedef struct {
    const char *file; /* absolute; NULL for generated data */
    const char *target;
    Names inputs;        /* none: every other usable column */
    const char *test;    /* absolute, or NULL */
    const char *weights; /* or NULL */
    Duplicates duplicates;
    Generator generate;
} DataConfig;

typedef struct {
    int64_t memory;          /* bytes a rank; 0: auto */
    int group_size;          /* 0: auto */
    double time_limit;       /* seconds; 0: none */
    double checkpoint_every; /* seconds */
} Resources;

typedef enum { KEEP_PLAUSIBLE, KEEP_ALL } KeepModels;

typedef struct {
    const char *file;
    bool keep_data;
    KeepModels keep_models;
} OutputConfig;

typedef struct {
    DataConfig data;
    struct ModelEntry *entries; /* the `models` list; none asks for the default grid */
    int n_entries;
    marlik_prior prior;
    int64_t replicates;
    uint64_t seed;
    marlik_estimator *estimators; /* one for each value of ln_lambda, in config order */
    int n_estimators;
    Resources resources;
    OutputConfig output;
    Pool pool; /* owns all of the above */
} Config;

/* Where a key such as "data.target" was set, to open a message with: "job.yaml:3", or the option of
 * the command line. For a key that was left out, the config file. */
const char *config_where(const Config *config, const char *key);
