/* What defines a model, as a config lists it: a basis with a prior, or a Gaussian process. */
#pragma once

#include <stddef.h>

#include "covariance/covariance.h"
#include "infer/shrinkage/shrinkage.h"

enum {
    MAX_BASIS = 1000000, /* M */
    MAX_PARTS = 64,      /* of one sum */
};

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
    int neighbours;    /* that a prediction takes, AUTO, or 0 if it is not on neighbours */
} ProcessSpec;

static inline int process_column(const ProcessSpec *process, int input) {
    return process->inputs ? process->inputs[input] : input;
}

/* With the data, this decides every number of a fit. */
typedef struct {
    bool is_process; /* `process` defines it, and it has no parts */
    ProcessSpec process;
    int n_parts;
    const marlik_part *parts;
    Shrinkage shrinkage; /* of the parts' weights */
    const bool *log;     /* [n_inputs] which inputs enter as logarithms, or NULL for none */
} ModelSpec;

typedef enum { SETTING_INT, SETTING_DOUBLE, SETTING_FLAG, SETTING_CHOICE } SettingType;

/* One field of a spec. Hashes, labels and results files all work from tables of these. */
typedef struct {
    const char *attribute; /* its name in a results file; NULL ends a table */
    SettingType type;
    size_t offset;
    const char *tag;                  /* in a label, followed by the value unless it is a flag */
    double usual;                     /* the value that a label leaves out */
    const char *(*choice)(int value); /* the names of an enum, and NULL past the last */
    bool is_tag_auto;                 /* in a label, the tag alone stands for AUTO */
    bool is_recent;                   /* older files lack it */
} Setting;

/* Of a marlik_part, beside its family and its inputs. The size comes first. */
extern const Setting part_settings[];

/* Of a ProcessSpec, beside what follows from the data. */
extern const Setting process_settings[];

/* The names of enums, and NULL for the value after the last. */
const char *intercept_name(int value), *shrinkage_name(int value), *form_name(int value),
    *smoothness_name(int value);

double setting_value(const Setting *setting, const void *record);

/* One piece of a model's name: a part of its sum, or its process. */
typedef struct {
    const char *family;
    const Setting *settings;
    const void *record; /* that they describe */
} SpecPiece;

int spec_count_pieces(const ModelSpec *spec);
SpecPiece spec_piece(const ModelSpec *spec, int index);

/* Whether the smaller models of this one's series are its first columns. */
bool spec_is_nested(const ModelSpec *spec);

/* Whether some functions are unscaled, so that columns may differ hugely in size. */
bool spec_is_raw(const ModelSpec *spec);

/* The part with this place in a TermAnatomy, and its custom term or NULL. */
const marlik_part *spec_part_at(const ModelSpec *spec, int place, const marlik_term **custom);
