"""What every kernel is built from: the decorators, SIMD lanes, tiles and random variates."""
