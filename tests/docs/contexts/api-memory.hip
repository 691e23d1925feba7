// archs: gfx950 gfx1250
// example
