"""The benchmarks of scripts/bench. Each one's `measure(seconds)` says if it met its targets."""
