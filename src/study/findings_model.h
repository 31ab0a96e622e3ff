/* Rows of the table in findings.c: how well the best model predicts, what it is, and why it won. */
#pragma once

#include "study/summary.h"

void find_accuracy(Summary *summary);
void find_no_signal(Summary *summary);
void find_best_model(Summary *summary);
void find_trade(Summary *summary);
void find_lead(Summary *summary);
void find_simpler_choice(Summary *summary);
void find_season(Summary *summary);
void find_edge(Summary *summary);
