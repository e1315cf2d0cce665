"""The parts of the tolerant reader, whose entry point is `irviz.text.reader.read_module`.

`scanner` finds where an op's text ends and where its regions open. `generic` and `custom` turn that text
into a `Form`, which ops that differ only in their value names share. `regions` resolves names, and `drafts`
infers the missing types by `conventions` and makes the records.
"""
