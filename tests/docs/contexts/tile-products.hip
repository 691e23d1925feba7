// archs: gfx942 gfx1201
#include <opus/tile.hpp>

// example
