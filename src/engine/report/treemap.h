/* Dividing a rectangle into tiles of given areas that are as square as may be. */
#pragma once

#include <stddef.h>

typedef struct {
    double x, y, width, height;
} lch_rectangle;

/* The weights are positive, and the tiles come out squarest if they descend. */
void lch_treemap(lch_rectangle space, const double *weights, size_t count, lch_rectangle *tiles);
