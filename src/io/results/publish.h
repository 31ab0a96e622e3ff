/* The results file of a curve, from the writing of its first component to that of its root. */
#pragma once

typedef struct WholeFile WholeFile;

/* Both accept NULL. If the file is not finished, the first removes its temporary files, which only
 * the holder of the claim may do. */
void whole_file_discard(const WholeFile *file);
void whole_file_free(WholeFile *file);
