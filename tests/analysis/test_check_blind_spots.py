"""Changes that a plain run of each function would miss. None may be called the same."""

import itertools
import time

import pytest

from irviz.analysis.check import check, one_function
from irviz.engines.custom_syntax import print_step
from tests.analysis.planted import CHAIN, additions, log_of, pdl_renames, run
from tests.external.support import OPT_22, needs_22

PRIVATE = CHAIN.replace("func.func", "func.func private")
CALLER = "func.func @f(%a: i32) -> i32 { %r = call @chain(%a, %a) : (i32, i32) -> i32 return %r : i32 }"
TWINS = f"module {{ {CHAIN.replace('subi', 'xori')} }} module {{ {CHAIN} }}"
GLOBAL = "memref.global @g : memref<i32> = dense<0>"
EXTERNAL = """func.func private @fill(memref<i32>)
func.func @f(%a: i32) -> i32 {
  %m = memref.alloca() : memref<i32>
  memref.store %a, %m[] : memref<i32>
  call @fill(%m) : (memref<i32>) -> ()
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}"""
PORTS = 'func.func @f() { "my.out"() {port = 1} : () -> () "my.out"() {port = 2} : () -> () return }'
LOAD = """"my.global"() {sym_name = "g", value = 1} : () -> ()
func.func @f() -> i32 { %r = "my.load"() {from = @g} : () -> i32 return %r : i32 }"""
UNREACHED = """func.func @f(%a: i32, %b: i32) -> i32 {
  %key = arith.constant 12345 : i32
  %square = arith.muli %a, %a : i32
  %rare = arith.cmpi eq, %square, %key : i32
  %r = scf.if %rare -> (i32) {
    %d = arith.subi %a, %b : i32
    scf.yield %d : i32
  } else {
    scf.yield %a : i32
  }
  return %r : i32
}"""


def with_constant(op, type, result):
    body = f"%c = arith.constant 6.0 : {type} %r = arith.{op} %a, %c : {type} return %r : {result}"
    return f"func.func @f(%a: {type}) -> {result} {{ {body} }}"


def of_indices(op):
    return f"func.func @f(%a: index, %b: index) -> index {{ %r = affine.{op} return %r : index }}"


EDITS = {
    "chosen private function": (PRIVATE + CALLER, "subi", "ori", "differs", "--function=chain"),
    "launched function": (PRIVATE + PORTS.replace("port = 1", "run = @chain"), "subi", "ori", "differs"),
    "same name in two modules": (TWINS, "subi", "ori", "differs"),
    "load across a call": (EXTERNAL, "return %r", "return %a", "differs"),
    "f8": (with_constant("mulf", "f8E5M2", "f8E5M2"), "6.0", "8.0", "differs"),
    "threshold": (with_constant("cmpf olt,", "f32", "i1"), "olt", "ole", "differs"),
    "attribute of an unknown op": (PORTS, "port = 1", "port = 2", "unknown"),
    "index beyond its bound": (
        of_indices("linearize_index [%a, %b] by (100, 4) : index"),
        "100",
        "2",
        "unknown",
    ),
    "overflow": (
        of_indices("apply affine_map<(i) -> (i * 3 mod 2)>(%a)"),
        "* 3",
        f"* {2**62 + 1}",
        "unknown",
    ),
    "unknown global": (LOAD, "value = 1", "value = 2", "unknown"),
    "public global changed": (CHAIN + GLOBAL, "dense<0>", "dense<1>", "unknown"),
    "public global removed": (CHAIN + GLOBAL, GLOBAL, "", "unknown"),
}


def check_edit(cli, tmp_path, text, old, new, *options):
    states = [print_step(run(each, "cse"), 0, generic=True)[0] for each in (text, text.replace(old, new))]
    (log := tmp_path / "run.log").write_text(log_of(*zip(("First", "Second"), states, strict=True)))
    return cli("check", log, *options, "--json")[1]["modules"][0]


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_between_two_dumps(cli, tmp_path, name):
    text, old, new, verdict, *options = EDITS[name]
    assert check_edit(cli, tmp_path, text, old, new, *options)["verdict"] == verdict


def test_a_step_that_makes_a_function_slow_gets_the_time_that_the_user_allows(cli, tmp_path, monkeypatch):
    text = """func.func @f(%a: i32) -> i32 {
      %r = affine.for %i = 0 to 2 iter_args(%x = %a) -> i32 {
        %y = arith.addi %x, %a : i32
        affine.yield %y : i32
      }
      return %r : i32
    }"""
    monkeypatch.setattr(one_function, "QUICK_WORK", 100)
    found = check_edit(cli, tmp_path, text, "to 2", "to 100", "--input=a=1", "--run-timeout=60")
    assert (found["verdict"], found["before"], found["after"]) == ("differs", 3, 101)


@needs_22
def test_a_fold_is_not_blamed_for_an_earlier_pass_that_fitted_a_function_to_its_caller():
    text = """func.func private @g(%a: i32, %b: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %sum = arith.addi %a, %zero : i32
      %product = arith.muli %sum, %b : i32
      return %product : i32
    }
    func.func @f(%a: i32) -> i32 {
      %one = arith.constant 1 : i32
      %r = call @g(%a, %one) : (i32, i32) -> i32
      return %r : i32
    }"""
    found = check(run(text, "canonicalize,sccp,canonicalize", tool=OPT_22))
    assert (found.verdict, found.checked) == ("same", 5)


def test_ops_that_no_input_reaches_are_run_alone(tmp_path):
    found = check(run(UNREACHED, patterns=pdl_renames(tmp_path, wrong=("arith.subi", "arith.ori"))))
    assert (found.name, found.suspect) == ("wrong", "no input reaches the ops that the step changes")


def test_a_slow_machine_gets_the_same_answer(monkeypatch):
    trace = run(additions(1), "canonicalize")
    quick = check(trace)
    ticks = itertools.count()
    monkeypatch.setattr(time, "thread_time", lambda: next(ticks) / 10)
    assert check(trace) == quick
    assert quick.fewest_inputs > 10
