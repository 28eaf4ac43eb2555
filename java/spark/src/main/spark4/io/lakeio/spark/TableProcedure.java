package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Table;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.jdk.javaapi.CollectionConverters;

/** A procedure whose first argument names a table, and whose result has one column. */
final class TableProcedure implements UnboundProcedure, BoundProcedure {
  private final TableCatalog catalog;
  private final String name;
  private final String description;
  private final List<ProcedureParameter> parameters = new ArrayList<>();
  private final List<String> required = new ArrayList<>();
  private StructType resultSchema;
  private Function<Call, List<?>> body;

  TableProcedure(TableCatalog catalog, String name, String description) {
    this.catalog = catalog;
    this.name = name;
    this.description = description;
    takes("table", DataTypes.StringType);
  }

  TableProcedure takes(String parameter, DataType type) {
    parameters.add(ProcedureParameter.in(parameter, type).build());
    required.add(parameter);
    return this;
  }

  TableProcedure mayTake(String parameter, DataType type) {
    String absent = "CAST(NULL AS " + type.sql() + ")";
    parameters.add(ProcedureParameter.in(parameter, type).defaultValue(absent).build());
    return this;
  }

  TableProcedure returns(String column, DataType type, Function<Call, Object> body) {
    return returnsEach(column, type, call -> List.of(body.apply(call)));
  }

  TableProcedure returnsEach(String column, DataType type, Function<Call, List<?>> body) {
    this.resultSchema = new StructType().add(column, type, false);
    this.body = body;
    return this;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public BoundProcedure bind(StructType input) {
    return this;
  }

  @Override
  public ProcedureParameter[] parameters() {
    return parameters.toArray(ProcedureParameter[]::new);
  }

  @Override
  public boolean isDeterministic() {
    return false;
  }

  @Override
  public Iterator<Scan> call(InternalRow arguments) {
    InternalRow[] rows =
        body.apply(new Call(arguments)).stream()
            .map(value -> value instanceof String text ? UTF8String.fromString(text) : value)
            .map(value -> new GenericInternalRow(new Object[] {value}))
            .toArray(InternalRow[]::new);
    Scan result =
        new LocalScan() {
          @Override
          public InternalRow[] rows() {
            return rows;
          }

          @Override
          public StructType readSchema() {
            return resultSchema;
          }
        };
    return List.of(result).iterator();
  }

  /** The arguments of one call. An optional one that was left out is null. */
  final class Call {
    private final InternalRow arguments;
    private final LakeTable table;

    private Call(InternalRow arguments) {
      this.arguments = arguments;
      for (String parameter : required) {
        if (get(parameter, Object.class) == null) {
          throw new LakeException.InvalidInput("the argument " + parameter + " cannot be NULL");
        }
      }
      table = load(text("table"));
    }

    LakeTable table() {
      return table;
    }

    <T> T onTable(Function<Table, T> work) {
      return table.with(work);
    }

    <T> T get(String parameter, Class<T> type) {
      int at = parameters.stream().map(ProcedureParameter::name).toList().indexOf(parameter);
      return type.cast(arguments.get(at, parameters.get(at).dataType()));
    }

    String text(String parameter) {
      UTF8String text = get(parameter, UTF8String.class);
      return text == null ? null : text.toString();
    }

    /** How long ago a timestamp was. */
    Duration age(String parameter) {
      Long micros = get(parameter, Long.class);
      if (micros == null) {
        return null;
      }
      Instant time = Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
      Duration age = Duration.between(time, Instant.now());
      if (age.isNegative()) {
        throw new LakeException.InvalidInput(parameter + " is in the future: " + time);
      }
      return age;
    }
  }

  private LakeTable load(String text) {
    List<String> parts = CollectionConverters.asJava(UnresolvedAttribute.parseAttributeName(text));
    SparkSession spark = SparkSession.active();
    if (parts.size() == 3 && parts.get(0).equalsIgnoreCase(catalog.name())) {
      parts = parts.subList(1, 3);
    } else if (parts.size() == 1 && spark.catalog().currentCatalog().equals(catalog.name())) {
      parts = List.of(spark.catalog().currentDatabase(), parts.get(0));
    }
    if (parts.size() != 2) {
      throw new LakeException.InvalidInput(
          "name a table of the catalog %s as 'db.table', not '%s'".formatted(catalog.name(), text));
    }
    try {
      Identifier ident = Identifier.of(new String[] {parts.get(0)}, parts.get(1));
      if (catalog.loadTable(ident) instanceof LakeTable table) {
        return table;
      }
      throw new LakeException.InvalidInput(text + " is a view of a table; name the table itself");
    } catch (NoSuchTableException e) {
      throw new LakeException.NotFound("the catalog " + catalog.name() + " has no table " + text);
    }
  }
}
