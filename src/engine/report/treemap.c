/* The squarified treemap of Bruls, Huizing and van Wijk. */
#include "engine/report/treemap.h"

#include <math.h>
#include <stdbool.h>

typedef struct {
    double sum, least, most; /* of its tiles' areas */
} strip;

static strip with_tile(strip tiles, double area) {
    return (strip){tiles.sum + area, fmin(tiles.least, area), fmax(tiles.most, area)};
}

static double worst_aspect(strip tiles, double length) {
    double square = (tiles.sum / length) * (tiles.sum / length);
    return fmax(tiles.most / square, square / tiles.least);
}

void lch_treemap(lch_rectangle space, const double *weights, size_t count, lch_rectangle *tiles) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    double scale = space.width * space.height / total;
    for (size_t first = 0, end; first < count; first = end) {
        bool upright = space.width >= space.height;
        double length = fmax(upright ? space.height : space.width, 1e-9);
        strip taken = with_tile((strip){0, INFINITY, 0}, weights[first] * scale);
        for (end = first + 1; end < count; end++) {
            strip longer = with_tile(taken, weights[end] * scale);
            if (worst_aspect(longer, length) > worst_aspect(taken, length))
                break;
            taken = longer;
        }
        double depth = fmin(taken.sum / length, upright ? space.width : space.height), along = 0;
        for (size_t i = first; i < end; i++) {
            double extent = length * weights[i] * scale / taken.sum;
            tiles[i] = upright ? (lch_rectangle){space.x, space.y + along, depth, extent}
                               : (lch_rectangle){space.x + along, space.y, extent, depth};
            along += extent;
        }
        space = upright
                    ? (lch_rectangle){space.x + depth, space.y, space.width - depth, space.height}
                    : (lch_rectangle){space.x, space.y + depth, space.width, space.height - depth};
    }
}
