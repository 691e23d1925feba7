// archs: gfx950
// example
