"""Speed, as ratios from one interleaved run. See docs/performance.md."""
