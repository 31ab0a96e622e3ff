/* Which type a model has. */
#pragma once

#include "model/model.h"

/* Given the spec, n_basis, the outline and the data, fills in the type and what follows from it. */
void model_choose_type(Model *model);

/* The same where is_dual is already settled, as it is for a stored model. */
void model_find_type(Model *model);
