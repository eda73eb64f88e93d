"""Tables as people really save them. Start at `table.read_table`."""
