/* A candidate model: what defines it, and how the results describe it. */
#pragma once

#include <stddef.h>

#include "covariance/covariance.h"
#include "infer/shrinkage/shrinkage.h"

/* A setting that the job chooses, where 0 has another meaning. */
enum { AUTO = -1 };

/* A Gaussian process. */
typedef struct {
    CovarianceForm form;
    Smoothness smoothness;
    int centres;       /* as asked for, or 0 for auto */
    double period;     /* in its input's units, 0 for no season, or AUTO */
    int n_inputs;      /* at least 1 */
    const int *inputs; /* [n_inputs] column numbers, or NULL for all in order */
    int season_input;  /* among those */
    bool exact;        /* it works among all of the rows, and not on centres */
} ProcessSpec;

static inline int process_column(const ProcessSpec *process, int input) {
    return process->inputs ? process->inputs[input] : input;
}

/* With the data, this decides every number of a fit. */
typedef struct {
    int n_parts; /* 0 for a process */
    const marlik_part *parts;
    const bool *log;     /* [n_inputs] which inputs enter as logarithms, or NULL for none */
    Shrinkage shrinkage; /* uniform for a process */
    ProcessSpec process;
} ModelSpec;

typedef struct {
    ModelSpec spec;
    const char *label;
    const char *family;   /* a family's name, or for a sum its parts' names joined by "+" */
    int size;             /* degree, count or harmonics; for a sum, M */
    double width;         /* NaN if it has none */
    int n_basis;          /* M; for a process, its rows if it is exact, and else the most centres */
    BasisOutline outline; /* of its parts */
    int series;           /* shared by models that differ in size alone */
    bool at_edge;         /* the largest of a series of several that could be larger */
    const char *where;    /* the config line that asked for it */
} Model;

typedef enum { SETTING_INT, SETTING_DOUBLE, SETTING_FLAG, SETTING_CHOICE } SettingType;

/* One field of a spec. Hashes, labels and results files all work from tables of these. */
typedef struct {
    const char *attribute; /* its name in a results file; NULL ends a table */
    SettingType type;
    size_t offset;
    const char *tag;                  /* in a label, followed by the value unless it is a flag */
    double usual;                     /* the value that a label leaves out */
    const char *(*choice)(int value); /* the names of an enum, and NULL past the last */
} Setting;

/* Of a marlik_part, beside its family and its inputs. The size comes first. */
extern const Setting part_settings[];

/* Of a ProcessSpec, beside what follows from the data. */
extern const Setting process_settings[];

/* The names of enums, and NULL for the value after the last. */
const char *intercept_name(int value), *shrinkage_name(int value), *form_name(int value),
    *smoothness_name(int value);

double setting_value(const Setting *setting, const void *record);

static inline bool model_is_process(const Model *model) {
    return model->spec.n_parts == 0;
}

/* Whether it has more to tune than alpha and beta. With no functions, any shrinkage is uniform. */
static inline bool model_is_tuned(const Model *model) {
    return model_is_process(model) ||
           (model->spec.shrinkage != SHRINKAGE_UNIFORM && model->n_basis > 0);
}

/* Whether the smaller models of this one's series are its first columns. */
bool model_is_nested(const Model *model);
bool model_is_raw(const Model *model);
