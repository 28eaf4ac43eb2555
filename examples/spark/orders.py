"""Upserts, time travel and a stream of changes. docs/spark.md shows how to submit it."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import udf

spark = SparkSession.builder.getOrCreate()


def show(title: str, frame: DataFrame) -> None:
    print(f"{title}:", sorted(tuple(row) for row in frame.collect()))


spark.sql("CREATE DATABASE lake.shop")
spark.sql(
    "CREATE TABLE lake.shop.orders (id INT, item STRING, qty INT)"
    " TBLPROPERTIES ('primary-key' = 'id')"
)
spark.sql("INSERT INTO lake.shop.orders VALUES (1, 'tea', 2), (2, 'café', 1)")
spark.sql("INSERT INTO lake.shop.orders VALUES (1, 'tea', 5), (3, 'rye', 4)")

orders = spark.table("lake.shop.orders")
show("now", orders)
show("first", spark.read.format("lakeio").option("versionAsOf", 1).load("lake.shop.orders"))
show("shouted", orders.where("id = 2").select(udf(lambda item: item.upper())("item")).limit(1))

changes = spark.readStream.option("scan.snapshot-id", 2).table("lake.shop.`orders$changes`")
stream = changes.writeStream.format("memory").queryName("seen").trigger(availableNow=True)
stream.start().awaitTermination()
show("changes", spark.table("seen").select("id", "qty", "_change_type"))
