/* The log evidence as a function of lambda alone, for one spectrum in each lane:
 *
 *     ln p = (n/2) ln(beta / 2 pi) - beta S / 2 - D / 2 + offset
 *     S = min |b - A w|^2 + lambda |w|^2 + rest          D = ln det(I + A'A / lambda)
 *
 * On a chain with diagonal d and superdiagonal e, eliminating the weights from the last gives
 *
 *     q = lambda + d[j]^2 s      p = e[j-1]^2 + q      s <- q / p        (from s = 1)
 *
 * after which S = rest + d[0]^2 s and det(A'A + lambda I) is the product of the p. Nothing is
 * subtracted, so both keep full relative accuracy. This is Elden's O(M) method (1977) without its
 * square roots.
 */
#pragma once

#include <float.h>

#include "base/numbers.h"
#include "infer/search.h"
#include "vector/lanes.h"

/* Scaled so that |b|^2 + rest and |A|^2 are at most 1, which keeps long products in range. */
typedef struct {
    SpectrumKind kind;
    int length;
    Lanes *d2, *e2; /* the squares of Spectrum.diagonal and Spectrum.coupling */
    Lanes rest;
    Lanes rounding;            /* the square of what rounding may have added to A */
    Lanes total;               /* S at an infinite lambda: 1, or 0 if there is nothing to fit */
    Lanes lambda_unit, s_unit; /* true lambda and S are the scaled ones times these */
    Lanes n, constant;         /* `constant` is the part of ln p that is free of lambda and S */
    bool alpha_fixed, beta_fixed;
    Lanes alpha, beta, max_beta; /* scaled */
} Profile;

/* Spare lanes repeat the last spectrum. Returns the unused part of `work`. */
LANES_INLINE Lanes *profile_load(Profile *self, const Spectrum *spectra, const marlik_prior *priors,
                                 int count, Lanes *work) {
    const int length = spectra->length;
    *self = (Profile){.kind = spectra->kind,
                      .length = length,
                      .d2 = work,
                      .e2 = work + length + 1,
                      .alpha_fixed = priors->alpha > 0 && length > 0,
                      .beta_fixed = priors->beta > 0};
    for (int lane = 0; lane < LANES; lane++) {
        const int from = MIN(lane, count - 1);
        for (int j = 0; j < length; j++) {
            self->d2[j + 1][lane] = square(spectra[from].diagonal[j + 1]);
            self->e2[j][lane] = square(spectra[from].coupling[j]);
        }
        self->d2[0][lane] = square(spectra[from].diagonal[0]);
        self->n[lane] = spectra[from].totals.n;
        self->constant[lane] = spectra[from].totals.offset;
        self->max_beta[lane] = spectra[from].totals.max_beta;
        self->beta[lane] = priors[from].beta;
        self->rest[lane] = spectra[from].rest;
        self->rounding[lane] = spectra[from].totals.centring;
    }
    Lanes sum_d2 = {0}, sum_e2 = {0};
    for (int j = 0; j < length; j++) {
        sum_d2 += self->d2[j + 1];
        sum_e2 += self->e2[j];
    }
    const bool chain = self->kind == SPECTRUM_CHAIN;
    const Lanes one = lanes_of(1), zero = {0}, growth = 1 + lanes_sqrt(self->n / 256);
    Lanes total = self->rest + self->d2[0] + (chain ? zero : sum_d2);
    Lanes unit = chain ? sum_d2 + sum_e2 : sum_e2;
    self->rounding =
        chain ? (self->rounding + unit) * square(4 * DBL_EPSILON) * growth * growth : zero;
    /* A target that varies by less than the floor on the noise counts as constant. */
    total = lanes_select(total * self->max_beta > self->n, total, zero);
    if (self->alpha_fixed) { /* the maximum can then lie far above |A|^2 */
        const Lanes noise = self->beta_fixed
                                ? 1 / self->beta
                                : lanes_max(total / lanes_max(self->n, one), 1 / self->max_beta);
        unit = lanes_max(unit, priors->alpha * noise);
    }
    self->lambda_unit = lanes_select(unit > 0x1p-1000, unit, one);
    self->s_unit = lanes_select(total > 0x1p-1000, total, 1 / self->max_beta);
    self->total = total / self->s_unit;

    const Lanes per_lambda = 1 / self->lambda_unit,
                per_s = lanes_select(total > 0, 1 / self->s_unit, zero);
    self->rest *= per_s;
    self->rounding *= per_lambda;
    self->d2[0] *= per_s;
    for (int j = 0; j < length; j++) {
        self->d2[j + 1] *= chain ? per_lambda : per_s;
        self->e2[j] *= per_lambda;
    }
    self->alpha = priors->alpha * per_lambda * self->s_unit;
    self->beta *= self->s_unit;
    self->max_beta *= self->s_unit;
    self->constant -= 0.5 * self->n * (lanes_log(self->s_unit) + log(2 * M_PI));
    return self->e2 + length;
}

/* The beta that maximises ln p at this S, were alpha free to follow. */
LANES_INLINE Lanes profile_best_beta(const Profile *self, Lanes s) {
    if (self->beta_fixed)
        return self->beta;
    return lanes_select(self->n > 0, lanes_min(self->n / s, self->max_beta), self->max_beta);
}

LANES_INLINE Lanes profile_beta(const Profile *self, Lanes lambda, Lanes s) {
    return self->alpha_fixed && !self->beta_fixed ? self->alpha / lambda
                                                  : profile_best_beta(self, s);
}

/* The terms of ln p in beta and S. */
LANES_INLINE Lanes profile_misfit(const Profile *self, Lanes beta, Lanes s) {
    return 0.5 * (self->n * lanes_log(beta) - beta * s);
}

typedef struct {
    Lanes s, d;
    Lanes value; /* ln p less Profile.constant */
} Point;

enum { POINTS_AT_ONCE = 4 };

/* Evaluates `count` decreasing lambdas together, to hide the latency of the recurrence. s is kept
 * as a fraction u / v, so that no step divides and v ends as the determinant. */
LANES_INLINE void profile_points(const Profile *self, const Lanes *lambda, int count,
                                 Point *points) {
    const Lanes most = lambda[0], least = lambda[count - 1];
    const int safe_steps = !lanes_any((most > 0x1p30) | (least < 0x1p-30))     ? 32
                           : !lanes_any((most > 0x1p120) | (least < 0x1p-120)) ? 8
                                                                               : 1;
    const bool chain = self->kind == SPECTRUM_CHAIN;
    Lanes u[POINTS_AT_ONCE], v[POINTS_AT_ONCE], exponent[POINTS_AT_ONCE];
    for (int i = 0; i < count; i++) {
        u[i] = chain ? lanes_of(1) : self->d2[0];
        v[i] = lanes_of(1);
        exponent[i] = lanes_of(0);
    }
    for (int j = self->length; j > 0;) {
        for (const int stop = MAX(j - safe_steps, 0); j > stop; j--) {
            const Lanes d2 = self->d2[j], e2 = self->e2[j - 1];
            for (int i = 0; i < count; i++) {
                if (chain) {
                    u[i] = lambda[i] * v[i] + d2 * u[i];
                    v[i] = e2 * v[i] + u[i];
                } else {
                    u[i] += d2 * (lambda[i] / (lambda[i] + e2));
                    v[i] *= lambda[i] + e2;
                }
            }
        }
        for (int i = 0; i < count; i++) {
            const Lanes rescale = lanes_normaliser(v[i], &exponent[i]);
            v[i] *= rescale;
            u[i] *= chain ? rescale : lanes_of(1);
        }
    }
    for (int i = 0; i < count; i++) {
        const Lanes s = self->rest + (chain ? self->d2[0] * u[i] / v[i] : u[i]);
        const Lanes d =
            lanes_log(v[i]) + (exponent[i] * M_LN2 - (double)self->length * lanes_log(lambda[i]));
        points[i] =
            (Point){s, d, profile_misfit(self, profile_beta(self, lambda[i], s), s) - 0.5 * d};
    }
}

typedef struct {
    Lanes s, gamma;
    Lanes slope; /* twice the derivative of ln p in ln lambda: 0 where [3.92] and [3.95] hold */
} Tangent;

LANES_INLINE Tangent profile_tangent(const Profile *self, Lanes lambda) {
    const bool chain = self->kind == SPECTRUM_CHAIN;
    Lanes s = chain ? lanes_of(1) : self->d2[0], ds = {0}, gamma = {0}; /* ds: dS / d ln lambda */
    for (int j = self->length; j > 0; j--) {
        const Lanes d2 = self->d2[j], e2 = self->e2[j - 1];
        if (chain) {
            const Lanes q = lambda + d2 * s, per_p = 1 / (e2 + q);
            gamma += (e2 + d2 * (s - ds)) * per_p;
            ds = (e2 * per_p) * ((lambda + d2 * ds) * per_p);
            s = q * per_p;
        } else {
            const Lanes per_p = 1 / (e2 + lambda), left = d2 * (lambda * per_p);
            gamma += e2 * per_p;
            ds += left * (e2 * per_p);
            s += left;
        }
    }
    if (chain) {
        s *= self->d2[0];
        ds *= self->d2[0];
    }
    s += self->rest;
    const Lanes beta = profile_beta(self, lambda, s);
    return (Tangent){s, gamma,
                     self->alpha_fixed ? gamma - self->n + beta * (s - ds) : gamma - beta * ds};
}
