package io.lakeio.spark;

/** Spark 3 has no CALL, so a catalog has nothing to add. See {@link Compactions}. */
interface CatalogProcedures {}
