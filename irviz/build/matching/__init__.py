"""Steps inferred from dumps of the IR, where no compiler said which op became which.

`op_tree` fingerprints both states by their `normal_text`, `pairing` decides which ops are the same,
`value_names` names their values, and `matcher` writes the difference. Pairing is a guess that only decides
how small the difference is: whatever it guesses, the state after a step is the dump.
"""

from irviz.build.matching.matcher import DumpDifference, Matcher

__all__ = ["DumpDifference", "Matcher"]
