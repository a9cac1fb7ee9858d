"""Each figure, once: the board, the metrics of a run and the SQL views are made from it."""
