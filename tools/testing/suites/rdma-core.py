# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs rdma-core's tests, and reports each as our suites do.

usage: rdma-core.py LABEL OPTION...

The options are those of its run_tests.py. TEST_ONLY selects by a part of the name, and
OUT_OF_REACH skips in the same way.
"""
import os
import sys
import unittest

from args_parser import parser

label = sys.argv.pop(1)
parser.parse_args()


def leaves(suite):
    for test in suite:
        yield from leaves(test) if isinstance(test, unittest.TestSuite) else [test]


def report(test):
    name = f"{label}: {test.id().removeprefix('tests.')}"
    result = unittest.TestResult()
    if os.environ.get("OUT_OF_REACH", "\n") in name:
        result.addSkip(test, "it needs verbs that this provider lacks, and does not ask first")
    else:
        test.run(result)
    for _, trace in result.errors + result.failures:
        print(*(f"# {line}" for line in trace.splitlines()), sep="\n")
    if not result.wasSuccessful():
        print("not ok", name)
    elif result.skipped:
        print("skip", name, f"({result.skipped[0][1]})")
    else:
        print("ok", name)


# Some tests fork, and must not take unwritten lines along.
sys.stdout.reconfigure(line_buffering=True)
waiting = list(leaves(unittest.defaultTestLoader.loadTestsFromName("tests")))
while waiting:
    # A test's objects live as long as it does.
    if os.environ.get("TEST_ONLY", "") in waiting[0].id():
        report(waiting[0])
    del waiting[0]
