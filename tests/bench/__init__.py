"""Benchmarks. Each module but `measure` has a `main(bench)`; `scripts/bench` runs them all, or those named."""
