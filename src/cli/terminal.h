/* Text for people to read, which may quote a user's file. */
#pragma once

/* Replaces control characters with '?', so that the text cannot drive a terminal. */
void terminal_disarm(char *text);
