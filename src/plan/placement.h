/* The part of a plan that depends on the machine. */
#pragma once

#include "stage/job.h"

/* Given a plan with no grouped model, chooses the grouped ones (through plan_designs) and the
 * groups, and fills in every byte count. Refuses a job that cannot fit. */
bool place_models(Job *job, const Machine *machine, Error *error);
