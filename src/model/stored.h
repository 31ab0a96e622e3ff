/* What a results file holds of one model. A type describes its part in tables of fields, which an
 * archive walks to write them or to read them back. */
#pragma once

#include "base/values.h"
#include "model/fitted.h"

typedef enum {
    STORED_END,
    STORED_ATTRIBUTE,
    STORED_DIMENSION,
    STORED_VARIABLE,
    STORED_ROOT, /* of a posterior, as a lower triangle; only for writing, as is the next */
    STORED_COVARIANCE,
} StoredKind;

/* A table ends with {0}. An attribute or a variable with no values is skipped. */
typedef struct {
    StoredKind kind;
    const char *name;
    Values values; /* row-major; of a dimension, its coordinates or NO_VALUES */
    /* An attribute's values, or 0 for a scalar; the size of a dimension or the order of a matrix;
     * and, for reading, a variable's values. */
    int64_t count;
    const char *by; /* its dimensions, with a space between them */
    const char *long_name;
    bool optional;      /* an attribute that is absent is left alone */
    const char *labels; /* the variable that labels its first dimension */
    const Posterior *posterior;
    const int *places; /* which weight of that posterior each column is, or -1; NULL for the same */
} StoredField;

#define ATTRIBUTE(field, ...)                                                                      \
    { STORED_ATTRIBUTE, field, .values = __VA_ARGS__ }
#define DIMENSION(field, size, text)                                                               \
    { STORED_DIMENSION, field, NO_VALUES, size, .long_name = (text) }
#define VARIABLE(field, array, dimensions, ...)                                                    \
    { STORED_VARIABLE, field, VALUES(array), .by = (dimensions), .long_name = __VA_ARGS__ }

/* After its first failure an archive does nothing more. */
struct Archive {
    bool writing;
    Pool *pool; /* owns what is read, and what is made only to be written */
    /* For writing. */
    const char *const *input_names;
    const Names *input_levels;
    int64_t n_rows;

    void (*walk)(Archive *self, const StoredField *fields);
    /* The values in an attribute or a variable: 0 if it is absent, and a failure past `limit`. */
    int64_t (*count)(Archive *self, StoredKind kind, const char *name, int64_t limit);
    /* Fails unless `ok`, naming `what` as damaged, or if the pool has run out. False after any
     * failure. */
    bool (*check)(Archive *self, bool ok, const char *what);
    bool (*succeeded)(Archive *self, marlik_status status); /* the same, for any status */
    /* Writes or reads fitted->rows, whose inputs.n_inputs is set. */
    bool (*rows)(Archive *self, Fitted *fitted);
};

static inline bool archive_is_sound(Archive *archive) {
    return archive->succeeded(archive, MARLIK_OK);
}

/* Needs no fitted_prepare. */
void fitted_save(Fitted *self, Archive *archive);

/* Into one that is zero but for its label and n_inputs. It checks all that it reads, and
 * prepares the model. Call fitted_close whether or not it succeeds. */
bool fitted_load(Fitted *self, Archive *archive);

/* ---- For the types ---- */

/* A variable of exactly `count` finite numbers, or NULL after a failure. */
double *archive_numbers(Archive *archive, const char *name, int64_t count);

/* `names` is [n_theta]. */
void archive_put_theta(Archive *archive, const Fitted *self, const char **names);
