"""Results on disk: Parquet tables of typed rows, and the journal of measurements."""
