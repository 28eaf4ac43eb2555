"""Benchmarks of lakeio against its peers. Run them with ./build.sh bench."""
