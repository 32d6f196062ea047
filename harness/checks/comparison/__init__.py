"""What became of each row: the one pass that the checks of rows share."""
