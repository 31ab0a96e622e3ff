/* One job at a time may write an output. The claim is a file that names its process. It uses no
 * file locks, which many cluster file systems lack or keep to one host. */
#pragma once

#include "base/error.h"

/* Long enough for a shared file system to stall without a live job losing its claim. */
#define LEASE_SECONDS 20.0

typedef struct Claim Claim;

/* Takes over from a holder that is dead. One on this machine is looked up; one elsewhere counts as
 * dead once it has not touched the file for `lease` seconds, which this waits for. A live holder,
 * or a folder that cannot be written, is bad input. */
bool claim_take(const char *output, double lease, Claim **claim, Error *error);

/* Call before writing: a job that was suspended for longer than the lease may have lost it.
 * An error in reading is tried again for a few seconds, and then reported as what it is. */
bool claim_check(const Claim *claim, Error *error);

void claim_release(Claim *claim);
