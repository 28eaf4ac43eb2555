/**
 * The Spark connector: {@link io.lakeio.spark.LakeCatalog} and the format {@code lakeio}. It
 * converts types and follows Spark's conventions; every table rule is in the native library.
 */
package io.lakeio.spark;
