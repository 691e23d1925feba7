// archs: gfx942 gfx950 gfx1250
#include <opus/tile.hpp>

// example
