package io.lakeio.spark;

import io.lakeio.Alteration;
import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.catalog.TableChange;

/** Translates one ALTER TABLE. The library decides which changes a table can take. */
final class TableChanges {
  private final TableDefinition table;
  private final List<Alteration> alterations = new ArrayList<>();

  /** The metadata of the columns whose type or comment this statement has changed so far. */
  private final Map<String, Map<String, String>> metadata = new HashMap<>();

  // Options go last and together, because some are valid only with each other.
  private final Map<String, String> options = new HashMap<>();

  private TableChanges(TableDefinition table) {
    this.table = table;
  }

  static List<Alteration> toLake(TableDefinition table, TableChange[] changes) {
    TableChanges all = new TableChanges(table);
    for (TableChange change : changes) {
      all.add(change);
    }
    all.metadata.forEach((path, map) -> all.alterations.add(Alteration.setMetadata(path, map)));
    if (!all.options.isEmpty()) {
      all.alterations.add(Alteration.setOptions(all.options));
    }
    return all.alterations;
  }

  private void add(TableChange change) {
    if (change instanceof TableChange.SetProperty set) {
      setProperty(set.property(), set.value());
    } else if (change instanceof TableChange.RemoveProperty remove) {
      removeProperty(remove.property());
    } else if (change instanceof TableChange.AddColumn add) {
      addColumn(add);
    } else if (change instanceof TableChange.DeleteColumn drop) {
      alterations.add(Alteration.dropColumn(path(drop)));
    } else if (change instanceof TableChange.RenameColumn rename) {
      alterations.add(Alteration.renameColumn(path(rename), rename.newName()));
    } else if (change instanceof TableChange.UpdateColumnPosition move) {
      move(path(move), move.position());
    } else if (change instanceof TableChange.UpdateColumnType retype) {
      changeType(retype);
    } else if (change instanceof TableChange.UpdateColumnComment comment) {
      metadataOf(comment).put(SparkTypes.COMMENT, comment.newComment());
    } else if (change instanceof TableChange.UpdateColumnNullability nulls) {
      if (nulls.nullable()) {
        alterations.add(Alteration.allowNull(path(nulls)));
      } else if (field(nulls).nullable()) {
        throw new LakeException.InvalidInput(
            "column " + path(nulls) + " may hold NULLs already, so it cannot become NOT NULL");
      }
    } else {
      throw new LakeException.InvalidInput(
          "lakeio tables do not support the change " + change.getClass().getSimpleName());
    }
  }

  private void setProperty(String name, String value) {
    switch (TableDefinitions.roleOf(name)) {
      case KEY -> {
        List<String> columns = table.columns().stream().map(Field::name).toList();
        if (!TableDefinitions.columnList(value, columns).equals(table.primaryKey())) {
          throw fixedKey();
        }
      }
      case COMMENT -> alterations.add(Alteration.setComment(value));
      case NOTE ->
          alterations.add(Alteration.setProperties(Map.of(TableDefinitions.noteName(name), value)));
      case OPTION, NONE -> options.put(name, value);
    }
  }

  private void removeProperty(String name) {
    alterations.add(
        switch (TableDefinitions.roleOf(name)) {
          case KEY -> throw fixedKey();
          case COMMENT -> Alteration.setComment("");
          case NOTE -> Alteration.resetProperties(List.of(TableDefinitions.noteName(name)));
          case OPTION, NONE -> Alteration.resetOptions(List.of(name));
        });
  }

  private static LakeException fixedKey() {
    return new LakeException.InvalidInput(
        "a table's primary-key cannot change; copy its rows to a new table");
  }

  private void addColumn(TableChange.AddColumn add) {
    String[] names = add.fieldNames();
    if (names[names.length - 1].contains(".")) {
      throw new LakeException.InvalidInput(
          "a dot in the new name " + path(add) + " would mean a member of a struct; leave it out");
    }
    // Spark refuses a default only in CREATE TABLE.
    if (add.defaultValue() != null) {
      throw new LakeException.InvalidInput(
          "column " + path(add) + " cannot have a default; add it without, and UPDATE its rows");
    }
    Field field = SparkTypes.toLake(path(add), add.dataType(), add.isNullable());
    alterations.add(
        Alteration.addColumn(
            add.comment() == null ? field : field.withMetadata(SparkTypes.COMMENT, add.comment())));
    if (add.position() != null) {
      move(path(add), add.position());
    }
  }

  private void move(String path, TableChange.ColumnPosition position) {
    String sibling = position instanceof TableChange.After after ? after.column() : "";
    alterations.add(Alteration.moveColumn(path, sibling));
  }

  private void changeType(TableChange.UpdateColumnType change) {
    Field now = field(change);
    Field wanted = SparkTypes.toLake(path(change), change.newDataType(), true);
    if (!SparkTypes.toSpark(now).equals(SparkTypes.toSpark(wanted))) {
      alterations.add(Alteration.widenColumn(path(change), wanted.type()));
    } else if (now.type().equals(Type.STRING)) {
      metadataOf(change).remove(SparkTypes.DECLARED_TYPE);
      metadataOf(change).putAll(wanted.metadata());
    }
  }

  private Map<String, String> metadataOf(TableChange.ColumnChange change) {
    return metadata.computeIfAbsent(path(change), path -> new HashMap<>(field(change).metadata()));
  }

  private Field field(TableChange.ColumnChange change) {
    Field field = Field.of("", Type.struct(table.columns()));
    for (String name : change.fieldNames()) {
      List<Field> parts = field.type().children();
      int index =
          switch (field.type().kind()) {
            case LIST -> 0;
            case MAP -> name.equals("key") ? 0 : 1;
            default -> parts.stream().map(Field::name).toList().indexOf(name);
          };
      if (index < 0) {
        throw new LakeException.NotFound("the table has no column " + path(change));
      }
      field = parts.get(index);
    }
    return field;
  }

  private static String path(TableChange.ColumnChange change) {
    return String.join(".", change.fieldNames());
  }
}
