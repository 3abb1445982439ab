"""The page, the figures and the terminal's table, made from Parquet files alone."""
