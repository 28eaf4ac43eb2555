"""Workloads that run in Flink and Spark, with each JVM measured from outside."""
