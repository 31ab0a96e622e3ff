/* Types shared by every part of libmarlik. Equation numbers are those of Bishop, Pattern
 * Recognition and Machine Learning. Matrices are column-major, as in LAPACK. */
#ifndef MARLIK_TYPES_H
#define MARLIK_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define MARLIK_API extern "C" __attribute__((visibility("default")))
#else
#define MARLIK_API __attribute__((visibility("default")))
#endif

/* Whether a call did its work. */
typedef enum {
    MARLIK_OK,
    MARLIK_BAD_ARGUMENT,
    MARLIK_NO_MEMORY,
    MARLIK_TOO_LARGE,
    MARLIK_NOT_FINITE,
    MARLIK_LAPACK_FAILED,
} marlik_status;

/* How a fit ended. All of these are results, not errors. */
typedef enum {
    MARLIK_FIT_OK,
    MARLIK_FIT_NO_SIGNAL,     /* alpha is infinite: every weight under the prior is 0 */
    MARLIK_FIT_EXACT,         /* the noise is at the level of rounding */
    MARLIK_FIT_NOT_CONVERGED, /* an iterative estimator ran out of steps */
    MARLIK_FIT_DIVERGED,      /* an iterative estimator blew up; its weights are NaN */
} marlik_fit_status;

typedef enum {
    MARLIK_INTERCEPT_FLAT,   /* w0 has a flat prior and is integrated out */
    MARLIK_INTERCEPT_SHARED, /* w0 is one more weight under alpha */
    MARLIK_INTERCEPT_NONE,   /* w0 = 0 */
} marlik_intercept;

/* The prior N(0, I/alpha) and the noise precision beta. A 0 is chosen by the evidence. */
typedef struct {
    marlik_intercept intercept;
    double alpha, beta;
    double max_beta; /* the most that a chosen beta may be, or 0 for no limit */
} marlik_prior;

typedef struct {
    double log_evidence; /* [3.86], in the target's own units */
    double alpha, beta;
    double gamma; /* well-determined weights [3.91] */
    marlik_fit_status status;
} marlik_evidence;

typedef enum {
    MARLIK_LEAST_SQUARES,
    MARLIK_RIDGE,
    MARLIK_LASSO,
    MARLIK_LQ,
    MARLIK_LMS,
} marlik_method;

/* Minimises (1/2) sum c (t - y)^2 + (lambda/2) sum |w|^q [3.29]. */
typedef struct {
    marlik_method method;
    double ln_lambda; /* ridge, lasso and lq */
    double q;         /* lq: at least 1 */
    double rate;      /* lms: eta of [3.23], or 0 for 1 / max c |phi|^2 */
    int passes;       /* lms */
} marlik_estimator;

/* Static strings. The last two are the names used in configs and results. */
MARLIK_API const char *marlik_status_text(marlik_status status);
MARLIK_API const char *marlik_fit_status_name(marlik_fit_status status);
MARLIK_API const char *marlik_method_name(marlik_method method);

/* Which argument was wrong, in this thread's last call that gave MARLIK_BAD_ARGUMENT. */
MARLIK_API const char *marlik_last_refusal(void);

#endif
