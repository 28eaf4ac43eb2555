"""Benchmarks of lakeio against Polars, PyArrow and DuckDB. Run them with ./build.sh bench."""
