"""What to show: dataflow, groups, slices, and the union of before and after."""
