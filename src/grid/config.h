/* A job's settings, checked and with defaults filled in. io/config reads and writes them. */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "model/spec.h"
#include "predict/bounds.h"
#include "predict/transform.h"
#include "rows/dataset.h"

enum {
    MAX_MODELS = 100000,
    MAX_REPLICATES = 1000000,
    USUAL_REPLICATES = 200,
    MAX_FOLDS = 1000,
    MAX_ESTIMATORS = 10000,
    MAX_COEFFICIENTS = 1000, /* of a generating polynomial */
};

typedef enum { DUPLICATES_AUTO, DUPLICATES_KEEP, DUPLICATES_MERGE, DUPLICATES_DROP } Duplicates;
typedef enum { OUTLIERS_KEEP, OUTLIERS_AUTO } Outliers;

typedef struct {
    const char *file; /* absolute; NULL for generated data */
    LineRange lines;  /* of that file */
    MissingCodes missing;
    const char *target;
    bool together;         /* the targets form a curve */
    Names targets;         /* all of those; `target` is the first */
    Names inputs;          /* none: every other usable column */
    const char *test;      /* absolute, or NULL */
    const char *weights;   /* or NULL */
    const char *sigma;     /* in place of `weights`: standard errors; or NULL */
    Names exclude;         /* from the default inputs */
    Names categories;      /* columns of numbers that are labels */
    const char *group_by;  /* or NULL */
    bool random_intercept; /* of group_by */
    Duplicates duplicates;
    Transform transform; /* auto only until the rows are loaded */
    Bounds bounds;       /* likewise */
    Outliers outliers;
    Generator generate;
} DataConfig;

typedef struct {
    int64_t memory;          /* bytes a rank; 0: auto */
    int group_size;          /* 0: auto */
    double time_limit;       /* seconds; 0: none */
    double checkpoint_every; /* seconds */
} Resources;

typedef enum { KEEP_PLAUSIBLE, KEEP_ALL, KEEP_NONE } KeepModels;

typedef struct {
    const char *file;
    bool keep_data;
    KeepModels keep_models;
} OutputConfig;

typedef enum { LAYOUT_ADDITIVE, LAYOUT_TENSOR } PartLayout;

/* In a config, a Gaussian process is one more family. It is never part of a sum. */
#define FAMILY_PROCESS MARLIK_FAMILY_COUNT

/* One family with every size, width and period to try. An empty list stands for the default. */
typedef struct {
    marlik_family family;
    Sizes sizes; /* of a process, its centres */
    Numbers widths, periods;
    Names terms;                           /* of a custom part */
    Sizes forms, smoothnesses, neighbours; /* of a process */
    int interactions;                      /* 0: no limit */
    bool raw;
    PartLayout layout;
    Names inputs; /* none: all of the job's */
} PartEntry;

/* An item of `models`. It stands for every combination of the lists in it and its parts. */
typedef struct ModelEntry {
    PartEntry *parts; /* several for a sum */
    int n_parts;
    Names log; /* inputs that enter as logarithms */
    const char *where;
    Sizes shrinkages;
} ModelEntry;

typedef struct Origin {
    const char *key, *where;
    const struct Origin *next;
} Origin;

typedef struct {
    DataConfig data;
    ModelEntry *entries; /* the `models` list; none asks for the default grid */
    int n_entries;
    marlik_prior prior;
    int64_t replicates; /* AUTO only until the default grid is chosen */
    int folds;
    bool check, calibrate, restrain, effects;
    uint64_t seed;
    marlik_estimator *estimators; /* one for each value of ln_lambda, in config order */
    int n_estimators;
    Resources resources;
    OutputConfig output;
    bool lists_models;     /* as it was given, before any default grid */
    bool is_heat;          /* of the race, which wants only a ranking */
    int component;         /* of a curve, from 1, or 0 for any other job */
    uint64_t request_hash; /* of the keys as they were given, but for paths, resources and output */
    const char *name;      /* of the config file, or of the data file if there is none */
    const Origin *origins; /* of the keys that were given */
    Pool pool;             /* owns all of the above */
} Config;

/* Where a key such as "data.target" was set, to open a message with: "job.yaml:3", or the option of
 * the command line. For a key that was left out, the config file. */
const char *config_where(const Config *config, const char *key);

/* Makes data.inputs a copy of these names, so that the config selects the same columns again. */
bool config_set_inputs(Config *config, const char *const *names, int count, Error *error);

/* How many models an entry stands for, or MAX_MODELS + 1 if more than the limit. */
int entry_count_models(const ModelEntry *entry);
