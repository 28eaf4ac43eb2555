"""Spells Python values as each engine's SQL, and reads the engines' answers back.

Instants are spelt as the wall clock of the session, so an engine that used another zone would
store another instant.
"""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
from pyarrow import types

PLAIN_NAMES = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.string(): "STRING",
    pa.date32(): "DATE",
}
DIGITS = {"ms": 3, "us": 6, "ns": 9}


class Dialect:
    def __init__(self, zone):
        self.zone = ZoneInfo(zone)

    def name(self, kind):
        if types.is_decimal(kind):
            return f"DECIMAL({kind.precision}, {kind.scale})"
        if types.is_map(kind):
            return f"MAP<{self.name(kind.key_type)}, {self.name(kind.item_type)}>"
        if types.is_list(kind):
            return f"ARRAY<{self.name(kind.value_type)}>"
        if types.is_struct(kind):
            members = ", ".join(f"`{member.name}` {self.name(member.type)}" for member in kind)
            return f"{self.STRUCT}<{members}>"
        return PLAIN_NAMES.get(kind) or self.own_name(kind)

    def literal(self, value, kind):
        return f"CAST({self.untyped(value, kind)} AS {self.name(kind)})"

    def untyped(self, value, kind):
        if value is None:
            return "NULL"
        if types.is_map(kind):
            pair = (kind.key_type, kind.item_type)
            parts = [part for item in value.items() for part in map(self.literal, item, pair)]
            return self.nested("MAP", parts)
        if types.is_list(kind):
            return self.nested("ARRAY", [self.literal(item, kind.value_type) for item in value])
        if types.is_struct(kind):
            return self.nested(self.STRUCT, [self.literal(value[m.name], m.type) for m in kind])
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(self.zone).replace(tzinfo=None)
        if isinstance(value, float):
            value = repr(value).replace("nan", "NaN").replace("inf", "Infinity")
        text = f"{value:f}" if isinstance(value, Decimal) else str(value)
        return "'" + text.replace("'", self.QUOTE) + "'"

    def value(self, answer, kind):
        if answer is None:
            return None
        if types.is_map(kind):
            return {
                self.value(key, kind.key_type): self.value(item, kind.item_type)
                for key, item in (answer.items() if isinstance(answer, dict) else answer)
            }
        if types.is_list(kind):
            return [self.value(item, kind.value_type) for item in answer]
        if types.is_struct(kind):
            members = answer.values() if isinstance(answer, dict) else answer
            return {m.name: self.value(v, m.type) for m, v in zip(kind, members, strict=True)}
        flat = self.flat_value(answer, kind)
        if types.is_timestamp(kind):
            flat = datetime.fromisoformat(flat.isoformat())  # pandas has a subclass
            return flat.astimezone(UTC) if kind.tz else flat
        return flat

    def flat_value(self, answer, kind):
        return answer


class FlinkDialect(Dialect):
    STRUCT = "ROW"
    QUOTE = "''"

    def own_name(self, kind):
        if types.is_timestamp(kind):
            return f"TIMESTAMP{'_LTZ' if kind.tz else ''}({DIGITS[kind.unit]})"
        if types.is_time(kind):
            return f"TIME({DIGITS[kind.unit]})"
        return f"BINARY({kind.byte_width})" if types.is_fixed_size_binary(kind) else "BYTES"

    def untyped(self, value, kind):
        text = super().untyped(value, kind)
        # Flink's planner would fold a constant into a decimal, which has no NaN or infinity.
        return f"CASE WHEN RAND() < 2 THEN {text} END" if isinstance(value, float) else text

    def nested(self, constructor, parts):
        if constructor == self.STRUCT:
            return f"ROW({', '.join(parts)})"
        # Flink has no literal for an empty array.
        return f"{constructor}[{', '.join(parts)}]" if parts else "ARRAY_REMOVE(ARRAY[0], 0)"

    def flat_value(self, answer, kind):
        parsers = {
            types.is_boolean: {"true": True, "false": False}.get,
            types.is_integer: int,
            types.is_floating: float,
            types.is_decimal: Decimal,
            types.is_string: str,
            types.is_date: date.fromisoformat,
            types.is_time: time.fromisoformat,
            types.is_timestamp: datetime.fromisoformat,
        }
        return next((p for fits, p in parsers.items() if fits(kind)), bytes.fromhex)(answer)


class SparkDialect(Dialect):
    STRUCT = "STRUCT"
    QUOTE = "\\'"

    def own_name(self, kind):
        if types.is_timestamp(kind):
            return "TIMESTAMP" if kind.tz else "TIMESTAMP_NTZ"
        return "INTERVAL HOUR TO SECOND" if types.is_time(kind) else "BINARY"

    def nested(self, constructor, parts):
        return f"{constructor}({', '.join(parts)})"

    def flat_value(self, answer, kind):
        if types.is_time(kind):
            return (datetime.min + answer).time()
        return bytes(answer) if isinstance(answer, bytearray) else answer
