/* Doubles as decimal text that reads back exactly. */
#pragma once

enum { DECIMAL_SIZE = 32 };

/* Returns the length, and adds no terminator. From 1e-15 to 1e15 it uses the fewest digits that it
 * can, and is several times faster than printf. */
int decimal_format(double value, char text[DECIMAL_SIZE]);
