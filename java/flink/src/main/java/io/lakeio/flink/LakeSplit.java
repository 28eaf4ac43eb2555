package io.lakeio.flink;

import org.apache.flink.api.connector.source.SourceSplit;

/** A part of a scan, and how far it has been read. */
final class LakeSplit implements SourceSplit {
  final int number;
  final String text;
  final long rowsRead;

  LakeSplit(int number, String text, long rowsRead) {
    this.number = number;
    this.text = text;
    this.rowsRead = rowsRead;
  }

  @Override
  public String splitId() {
    return Integer.toString(number);
  }
}
