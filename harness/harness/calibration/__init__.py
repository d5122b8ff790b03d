"""Each module times one engine on synthetic joins, and gives its `weights()` in nanoseconds."""
