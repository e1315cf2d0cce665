// Each of these is a fair way to normalise a comparison. Together they never finish.
// The predicate is a number: 2 is slt and 4 is sgt.

// a > b  ->  b < a
pdl.pattern @prefer_less : benefit(1) {
  %type = type
  %a = operand
  %b = operand
  %sgt = attribute = 4 : i64
  %old = operation "arith.cmpi"(%a, %b : !pdl.value, !pdl.value) {"predicate" = %sgt} -> (%type : !pdl.type)
  rewrite %old {
    %slt = attribute = 2 : i64
    %new = operation "arith.cmpi"(%b, %a : !pdl.value, !pdl.value) {"predicate" = %slt} -> (%type : !pdl.type)
    replace %old with %new
  }
}

// a < b  ->  b > a
pdl.pattern @prefer_greater : benefit(1) {
  %type = type
  %a = operand
  %b = operand
  %slt = attribute = 2 : i64
  %old = operation "arith.cmpi"(%a, %b : !pdl.value, !pdl.value) {"predicate" = %slt} -> (%type : !pdl.type)
  rewrite %old {
    %sgt = attribute = 4 : i64
    %new = operation "arith.cmpi"(%b, %a : !pdl.value, !pdl.value) {"predicate" = %sgt} -> (%type : !pdl.type)
    replace %old with %new
  }
}
