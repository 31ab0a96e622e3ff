#!/bin/sh
# Prints a made-up survey: the depth to bedrock at points of a 10 km square, but not on its lake.
awk 'BEGIN {
    print "east,north,depth"
    for (i = 1; i <= 5500; i++) {
        east = 10 * (i * 0.7548776662 % 1)
        north = 10 * (i * 0.5698402910 % 1)
        if ((east - 7) ^ 2 + (north - 3) ^ 2 < 2.25)
            continue
        depth = 20 + (i * i * 0.6180339887 % 1 - 0.5) / 2
        for (k = 1; k <= 12; k++)
            depth += 5 / 1.4 ^ k * sin(1.4 ^ k / 3 * (east * cos(2.4 * k) + north * sin(2.4 * k)) + k)
        printf "%.4f,%.4f,%.2f\n", east, north, depth
    }
}'
