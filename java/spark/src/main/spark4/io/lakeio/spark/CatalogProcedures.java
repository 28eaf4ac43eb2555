package io.lakeio.spark;

import io.lakeio.LakeException;
import java.util.List;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;

/** Gives a catalog the {@link Procedures}, in the namespace {@code sys} or {@code system}. */
interface CatalogProcedures extends ProcedureCatalog, TableCatalog {
  @Override
  default UnboundProcedure loadProcedure(Identifier ident) {
    List<TableProcedure> known = new Procedures(this).all();
    for (TableProcedure procedure : known) {
      if (isSys(ident.namespace()) && procedure.name().equalsIgnoreCase(ident.name())) {
        return procedure;
      }
    }
    throw new LakeException.NotFound(
        "there is no procedure %s; the namespace sys has %s"
            .formatted(ident, known.stream().map(TableProcedure::name).toList()));
  }

  /** For SHOW PROCEDURES, which Spark has from 4.1. */
  default Identifier[] listProcedures(String[] namespace) {
    return new Procedures(this)
        .all().stream()
            .filter(procedure -> isSys(namespace))
            .map(procedure -> Identifier.of(namespace, procedure.name()))
            .toArray(Identifier[]::new);
  }

  private static boolean isSys(String[] namespace) {
    return namespace.length == 1 && namespace[0].matches("(?i)sys|system");
  }
}
