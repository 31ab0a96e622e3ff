/* The evidence of a process on neighbours without some of its inputs. */
#include "model/neighbours/neighbours.h"

#include <string.h>

#include "base/status.h"
#include "model/dual/process_model.h"
#include "model/neighbours/tuning.h"

#define PLAIN_LOSS 30.0 /* nats on the tuning sample, past which no pass need confirm a loss */

static marlik_status fit_sample(Fitted *self) {
    double room[DOUBLES_IN(Hyperparameters) + MAX_COVARIANCE_THETA];
    return neighbours_tune(self, true,
                           memcpy(room, self->context, sizeof(double) * self->model.context_size));
}

static marlik_status fit_all_terms(Fitted *self) {
    return neighbours_fit_terms(self, &self->settings, &(FitRequest){0}, 1);
}

/* Both models take the neighbours of the smaller, since a change of neighbours alone moves the
 * evidence by more than a weak input does. */
static marlik_status compare(marlik_status (*fit_one)(Fitted *), Fitted *whole, Fitted *smaller,
                             double *loss) {
    neighbours_process(whole)->guide = neighbours_process(smaller);
    PASS(fit_one(smaller));
    PASS(fit_one(whole));
    *loss = whole->fit.log_evidence - smaller->fit.log_evidence;
    return MARLIK_OK;
}

/* Tuning on a sample can cost all the rows more than a weak input gains them. So a small loss is
 * the lesser of those at a new theta and at the inherited one. `own` is the smaller's context. */
static marlik_status find_loss(Fitted *whole, Fitted *smaller, Hyperparameters *own, double *loss) {
    const size_t size = sizeof(double) * smaller->model.context_size;
    double inherited[DOUBLES_IN(Hyperparameters) + MAX_COVARIANCE_THETA], other = 0;
    Hyperparameters *start = memcpy(inherited, own, size);
    /* The two must number their rows alike, so the smaller pools only what the whole does. */
    NearProcess *process = neighbours_process(smaller);
    process->rows = sites_view(&neighbours_process(whole)->sites, &process->given);
    PASS(neighbours_tune(smaller, false, own));
    PASS(compare(fit_sample, whole, smaller, loss));
    if (*loss > PLAIN_LOSS) {
        *loss *= process->rows.n_rows / tuning_terms(process->rows.n_rows);
        return MARLIK_OK;
    }
    PASS(compare(fit_all_terms, whole, smaller, loss));
    if (*loss <= 0)
        return MARLIK_OK;
    start->laplace = own->laplace;
    memcpy(own, start, size);
    PASS(compare(fit_all_terms, whole, smaller, &other));
    *loss = fmin(*loss, other);
    return MARLIK_OK;
}

bool neighbours_without(Fitted *self, const FitRemains *remains, const bool *omitted,
                        double *log_evidence, Error *error) {
    (void)remains;
    LOCAL_POOL pool = {0};
    SmallerProcess smaller;
    TRY(process_shrink(&pool, self, &self->train, omitted, &smaller, error));
    *log_evidence = smaller.log_evidence;
    if (smaller.model.spec.process.n_inputs == 0)
        return true;
    self->model.type->shape(&smaller.model);
    Fitted whole = fitted_open(&self->model, &self->settings, &self->train, self->context);
    Fitted refit =
        fitted_open(&smaller.model, &self->settings, &self->train, (const double *)smaller.found);
    double loss = 0;
    const bool done = fitted_take_rows(&whole, &self->train, error) &&
                      fitted_take_rows(&refit, &self->train, error) &&
                      succeeded(find_loss(&whole, &refit, smaller.found, &loss), error);
    *log_evidence = self->fit.log_evidence - loss;
    fitted_close(&refit);
    fitted_close(&whole);
    return done;
}
