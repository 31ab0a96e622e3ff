/* What the figures of a results file mean. The terminal and the report print these findings, and
 * judge nothing themselves. To add one, write its function and its row in findings.c. */
#pragma once

#include "study/summary.h"

/* Fills summary->findings. Check summary->pool afterwards. */
void findings_derive(Summary *summary);
