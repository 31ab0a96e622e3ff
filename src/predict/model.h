/* A candidate model: what defines it, and how the results describe it. */
#pragma once

#include <stddef.h>

#include "marlik/basis.h"

/* With the data, this decides every number of a fit. */
typedef struct {
    int n_parts;
    const marlik_part *parts;
    const bool *log; /* [n_inputs] which inputs enter as logarithms, or NULL for none */
} ModelSpec;

typedef struct {
    ModelSpec spec;
    const char *label;
    const char *family; /* a family's name, or for a sum its parts' names joined by "+" */
    int size;           /* degree, count or harmonics; for a sum, M */
    double width;       /* NaN if it has none */
    int n_basis;        /* M */
    int series;         /* shared by models that differ in size alone */
    bool at_edge;       /* the largest of a series of several that could be larger */
    const char *where;  /* the config line that asked for it */
} Model;

typedef enum { SETTING_INT, SETTING_DOUBLE, SETTING_FLAG } SettingType;

/* One field of a spec. Hashes, labels and results files all work from tables of these. */
typedef struct {
    const char *attribute; /* its name in a results file; NULL ends a table */
    SettingType type;
    size_t offset;
    const char *tag; /* in a label, followed by the value unless it is a flag */
    double usual;    /* the value that a label leaves out */
} Setting;

/* Of a marlik_part, beside its family and its inputs. The size comes first. */
extern const Setting part_settings[];

double setting_value(const Setting *setting, const void *record);

/* Whether the smaller models of this one's series are its first columns. */
bool model_is_nested(const Model *model);
bool model_is_raw(const Model *model);
