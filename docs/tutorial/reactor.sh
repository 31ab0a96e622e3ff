#!/bin/sh
# A made-up simulator. Reads CSV with a header, and prints temperature, minutes and yield.
LC_ALL=C awk -F, 'NR > 1 {
    heat = ($1 - 360) / 45; time = log($2 / 25) + 0.9 * heat
    printf "%s,%s,%.4f\n", $1, $2, 80 * exp(-heat * heat / 2 - time * time / 2)
}'
