"""Tables as people save them. Each reader here makes a `Table`, and `Table.recording` does the rest."""
