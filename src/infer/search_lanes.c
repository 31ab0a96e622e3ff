/* The global maximum of the evidence, for one spectrum in each lane.
 *
 * Every term of ln p turns over about one unit of ln lambda, so a grid of powers of two sees every
 * peak but those on a nearly flat shoulder, which get a finer one. S rises with lambda and D falls,
 * which bounds ln p beyond either end of the grid and says when to stop. Each peak that could be
 * the highest is then polished, and the two limits compared.
 *
 * Where columns are dependent, rounding leaves singular values near eps |A| in place of zeros, and
 * a lambda as small would let the fit use them. So the search enters that region only while ln p
 * keeps rising. */
#include "infer/profile_lanes.h"
#include "infer/search.h"

/* Most maxima lie below this grid point, so the ones above it are tried only if they could win. */
enum { USUAL_START = 16, MAX_POLISH_STEPS = 64, FINE_STEPS = 16 };
#define LEAST_LAMBDA 0x1p-962

typedef struct {
    Profile profile;
    Lanes *values; /* [GRID_POINTS], filled from `first` up to `end` */
    int first, end;
    Lanes floor;        /* the least lambda: a fixed alpha meets max_beta there */
    Lanes doubtful;     /* below this lambda, rounding in A could raise ln p */
    Lanes stop;         /* the first lambda there at which ln p fell, or 0 */
    Lanes grid_best;    /* the highest value on the grid */
    Lanes tolerance;    /* rounding error of a value */
    Lanes lambda, best; /* the highest peak so far */
} Search;

static Point point_at(const Profile *profile, Lanes lambda) {
    Point point;
    profile_points(profile, &lambda, 1, &point);
    return point;
}

LANES_INLINE double grid_lambda(int index) {
    const uint64_t bits = (uint64_t)(1023 + TOP_EXPONENT - index) << 52;
    double lambda = 0;
    memcpy(&lambda, &bits, sizeof lambda);
    return lambda;
}

static Lanes value_error(const Profile *profile, Lanes value) {
    return 1e-15 * (profile->length + 10) * (profile->n + lanes_abs(value) + 100);
}

static void scan_points(Search *self, int index, Point points[POINTS_AT_ONCE]) {
    Lanes lambda[POINTS_AT_ONCE];
    for (int i = 0; i < POINTS_AT_ONCE; i++)
        lambda[i] = lanes_max(lanes_of(grid_lambda(index + i)), self->floor);
    profile_points(&self->profile, lambda, POINTS_AT_ONCE, points);
    for (int i = 0; i < POINTS_AT_ONCE; i++) {
        Lanes value = points[i].value;
        if (index > USUAL_START) {
            const Lanes last = self->values[index + i - 1];
            const Mask stopped = self->stop > 0,
                       fell = value < last - value_error(&self->profile, value);
            value = lanes_select(stopped, lanes_of(-INFINITY), value);
            self->stop =
                lanes_select(~stopped & fell & (lambda[i] < self->doubtful), lambda[i], self->stop);
        }
        self->values[index + i] = value;
        self->grid_best = lanes_max(value, self->grid_best);
    }
}

/* An upper bound on profile_misfit at every lambda where S >= s. */
static Lanes misfit_bound(const Profile *profile, Lanes s) {
    return profile_misfit(profile, profile_best_beta(profile, s), s);
}

/* The bounds are taken one point inside each end, so that every peak has both its neighbours. */
static void scan(Search *self, Lanes least_s) {
    const Lanes best_misfit = misfit_bound(&self->profile, least_s);
    Point points[POINTS_AT_ONCE];
    self->first = self->end = USUAL_START;
    scan_points(self, self->end, points);
    Lanes top_s = points[1].s;
    for (self->end += POINTS_AT_ONCE; self->end < GRID_POINTS; self->end += POINTS_AT_ONCE) {
        const Lanes bound = best_misfit - 0.5 * points[POINTS_AT_ONCE - 2].d;
        if (!lanes_any((self->stop == 0) & (bound > self->grid_best) &
                       (grid_lambda(self->end - 2) > self->floor)))
            break;
        scan_points(self, self->end, points);
    }
    while (self->first > 0 && lanes_any(misfit_bound(&self->profile, top_s) > self->grid_best)) {
        self->first -= POINTS_AT_ONCE;
        scan_points(self, self->first, points);
        top_s = points[1].s;
    }
}

/* Finds a zero of the slope by secant steps kept between `low` and `high`, and keeps it if it is
 * the highest so far. It starts at `lambda`, where the slope's derivative is about `gradient`. */
static void polish(Search *self, Mask wanted, Lanes low, Lanes high, Lanes lambda, Lanes gradient) {
    Mask active = wanted;
    Lanes last_lambda = {0}, last_slope = {0};
    for (int step = 0; step < MAX_POLISH_STEPS && lanes_any(active); step++) {
        const Lanes slope = profile_tangent(&self->profile, lambda).slope;
        low = lanes_select(slope > 0, lambda, low);
        high = lanes_select(slope > 0, high, lambda);
        if (step > 0)
            gradient = (slope - last_slope) / (lambda - last_lambda);
        const Lanes secant = lambda - slope / gradient;
        const Mask inside = (secant >= low) & (secant <= high);
        last_lambda = lambda;
        last_slope = slope;
        lambda = lanes_select(active, lanes_select(inside, secant, 0.5 * (low + high)), lambda);
        /* Secant steps converge faster than linearly, so the error is far below the last step. */
        active &= lanes_abs(lambda - last_lambda) >
                  lanes_select(inside, lanes_of(1e-8), lanes_of(1e-13)) * lambda;
    }
    const Lanes value = point_at(&self->profile, lambda).value;
    const Mask better = wanted & (value > self->best);
    self->lambda = lanes_select(better, lambda, self->lambda);
    self->best = lanes_select(better, value, self->best);
}

/* Polishes peaks of the grid from the highest down, while one could still beat the best. */
static void climb_peaks(Search *self) {
    const Lanes *values = self->values, none = lanes_of(-INFINITY);
    for (Lanes below = -none;;) {
        Lanes height = none, centre = lanes_of(1), tilt = {0}, bend = {0};
        for (int i = self->first + 1; i < self->end - 1; i++) {
            const Lanes here = values[i], above = values[i - 1], under = values[i + 1];
            const Lanes second = (here - above) + (here - lanes_select(under > none, under, here));
            /* A parabola rises at most second / 8 above its highest point; allow twice that. */
            const Mask take = (here > above) & (here >= under) & (here < below) & (here > height) &
                              (here + 0.25 * second > self->best + self->tolerance);
            height = lanes_select(take, here, height);
            centre = lanes_select(take, lanes_of(grid_lambda(i)), centre);
            tilt =
                lanes_select(take, 0.5 * (above - lanes_select(under > none, under, here)), tilt);
            bend = lanes_select(take, second, bend);
        }
        const Mask active = height > none;
        if (!lanes_any(active))
            return;
        centre = lanes_max(centre, self->floor);
        const Lanes low = lanes_max(0.5 * centre, self->floor);
        const Lanes shift = lanes_select(bend > 0, M_LN2 * tilt / bend, lanes_of(0));
        const Lanes start = lanes_max(centre * (1 + shift * (1 + 0.5 * shift)), low);
        polish(self, active, low, 2 * centre, start, -2 / (M_LN2 * M_LN2) * bend / start);
        below = height;
    }
}

/* Polishes every peak within two grid steps of `centre`. On a plateau, rounding alone changes the
 * sign of the slope. */
static void search_finely(Search *self, Mask active, double centre) {
    Lanes low = {0}, low_slope = {0};
    for (int step = -2 * FINE_STEPS; step <= 2 * FINE_STEPS; step++) {
        const Lanes high =
            lanes_max(lanes_of(centre * exp2((double)step / FINE_STEPS)), self->floor);
        const Lanes slope = profile_tangent(&self->profile, high).slope;
        const Mask peak =
            active & (low_slope > 0) & (slope <= 0) & (low_slope - slope > self->tolerance);
        if (lanes_any(peak))
            polish(self, peak, low, high, high, (slope - low_slope) / (high - low));
        low = high;
        low_slope = slope;
    }
}

/* A peak can hide from the grid only beside an inflection at which the slope is near 0. There the
 * first two differences are no larger than the next two. */
static void search_shoulders(Search *self) {
    for (int i = self->first + 2; i < self->end - 2; i++) {
        const Lanes *v = self->values + i;
        const Lanes first = (v[1] - v[-1]) / 2, second = v[1] - 2 * v[0] + v[-1];
        const Lanes third = (v[2] - v[-2]) / 2 - 2 * first;
        const Lanes fourth = v[2] - 2 * v[0] + v[-2] - 4 * second;
        const Lanes ripple = 0.7 * lanes_abs(third) + 0.3 * lanes_abs(fourth);
        const Mask flat = (lanes_abs(first) < ripple) & (lanes_abs(second) < ripple) &
                          (v[0] + 2 * ripple > self->best + 16 * self->tolerance) &
                          (ripple < INFINITY) & (grid_lambda(i + 2) > self->floor);
        if (lanes_any(flat))
            search_finely(self, flat, grid_lambda(i));
    }
}

/* A model that can interpolate has a plateau as lambda -> 0, on which S is proportional to lambda.
 * The limit beta -> infinity is reported at the end of it, where beta reaches max_beta. */
static void try_exact_limit(Search *self, Lanes least_s) {
    const Profile *profile = &self->profile;
    Mask possible = profile->n > least_s * profile->max_beta;
    Lanes lambda = profile->n / profile->max_beta * (LEAST_LAMBDA / least_s);
    if (profile->alpha_fixed) {
        possible = self->floor > LEAST_LAMBDA;
        lambda = self->floor;
    }
    possible &= lambda >= self->stop;
    if (profile->beta_fixed || !lanes_any(possible))
        return;
    lambda = lanes_min(lanes_max(lambda, self->floor), lanes_of(1));
    const Lanes value = point_at(profile, lambda).value;
    const Mask take = possible & (value >= self->best - self->tolerance);
    self->lambda = lanes_select(take, lambda, self->lambda);
    self->best = lanes_select(take, value, self->best);
}

static void maximise(Search *self) {
    const Profile *profile = &self->profile;
    const Lanes unexplained = misfit_bound(profile, profile->total);
    self->floor = lanes_of(LEAST_LAMBDA);
    self->lambda = lanes_of(INFINITY);
    self->best = self->grid_best = profile->alpha_fixed ? lanes_of(-INFINITY) : unexplained;
    if (profile->length == 0)
        return;
    if (profile->alpha_fixed && profile->beta_fixed) {
        self->lambda = lanes_max(profile->alpha / profile->beta, self->floor);
        self->best = point_at(profile, self->lambda).value;
        return;
    }
    if (profile->alpha_fixed)
        self->floor = lanes_max(profile->alpha / profile->max_beta, self->floor);
    const Lanes least_s = profile_tangent(profile, lanes_of(LEAST_LAMBDA)).s;
    self->doubtful = profile->rounding * lanes_max(profile->n, profile->beta * profile->total) / 4;
    self->stop = lanes_of(0);
    scan(self, least_s);
    self->tolerance = value_error(profile, self->grid_best);
    climb_peaks(self);
    search_shoulders(self);
    try_exact_limit(self, least_s);
    if (!profile->alpha_fixed) {
        const Mask no_signal = self->best <= unexplained + self->tolerance;
        self->lambda = lanes_select(no_signal, lanes_of(INFINITY), self->lambda);
        self->best = lanes_select(no_signal, unexplained, self->best);
    }
}

static void report(const Search *self, const marlik_prior *priors, int count,
                   marlik_evidence *fits) {
    const Profile *profile = &self->profile;
    const Mask finite = self->lambda < INFINITY;
    const Tangent at = profile_tangent(profile, lanes_select(finite, self->lambda, lanes_of(1)));
    const Lanes scaled_beta =
        profile_beta(profile, self->lambda, lanes_select(finite, at.s, profile->total));
    const Lanes beta = scaled_beta / profile->s_unit;
    for (int lane = 0; lane < count; lane++) {
        const bool exact =
            !profile->beta_fixed && is_noise_floor(scaled_beta[lane], profile->max_beta[lane]);
        marlik_evidence *fit = &fits[lane];
        fit->log_evidence = self->best[lane] + profile->constant[lane];
        fit->beta = profile->beta_fixed ? priors[lane].beta : beta[lane];
        fit->alpha = profile->alpha_fixed
                         ? priors[lane].alpha
                         : self->lambda[lane] * profile->lambda_unit[lane] * fit->beta;
        fit->gamma = finite[lane] ? at.gamma[lane] : 0;
        fit->status = !finite[lane] ? MARLIK_FIT_NO_SIGNAL
                      : exact       ? MARLIK_FIT_EXACT
                                    : MARLIK_FIT_OK;
    }
}

void LANES_NAME(search_spectra)(const Spectrum *spectra, const marlik_prior *priors, int count,
                                marlik_evidence *fits, double *work) {
    for (int first = 0; first < count; first += LANES) {
        const int n = MIN(LANES, count - first);
        Search search;
        search.values =
            profile_load(&search.profile, spectra + first, priors + first, n, (Lanes *)work);
        maximise(&search);
        report(&search, priors + first, n, fits + first);
    }
}

void LANES_NAME(trace_curve)(const Spectrum *spectrum, const marlik_evidence *fit,
                             EvidenceCurve *curve, double *work) {
    Profile profile;
    profile_load(&profile, spectrum, &(marlik_prior){.beta = fit->beta}, 1, (Lanes *)work);
    const double ln_unit = log(fit->beta) + log(profile.lambda_unit[0]);
    const double ln_centre = isinf(fit->alpha) ? ln_unit : log(fit->alpha);
    curve->first_ln_alpha = ln_centre - CURVE_STEP * (CURVE_POINTS - 1) / 2;
    for (int first = 0; first < CURVE_POINTS; first += LANES) {
        Lanes lambda = {0};
        for (int lane = 0; lane < LANES; lane++)
            lambda[lane] = exp(curve->first_ln_alpha + CURVE_STEP * (first + lane) - ln_unit);
        lambda = lanes_min(lanes_max(lambda, lanes_of(LEAST_LAMBDA)), lanes_of(1 / LEAST_LAMBDA));
        const Lanes value = point_at(&profile, lambda).value + profile.constant;
        for (int lane = 0; lane < MIN(LANES, CURVE_POINTS - first); lane++)
            curve->log_evidence[first + lane] = value[lane];
    }
}
