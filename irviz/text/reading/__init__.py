"""The parts of the tolerant reader, whose entry point is `irviz.text.reader.read_module`.

`scanner` finds where an op's text ends and where its regions open. `templates` turns that text into a
`Template`, which ops that differ only in their value names share. `builder` nests the ops, `scopes` resolves
their names, and `partial_ops` fills in the types that `result_types` infers and makes the records.
"""
