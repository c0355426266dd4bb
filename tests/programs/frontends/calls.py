"""Prints how many KiB many more calls add to peak memory."""
import ast
import resource
import sys
import textwrap


def leaf(number):
    return number + 1


def batch(count):
    for number in range(count):
        leaf(number)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


with open(textwrap.__file__, encoding="utf-8") as source:
    ast.unparse(ast.parse(source.read()))
before = batch(int(sys.argv[1]) // 10)
print(batch(int(sys.argv[1])) - before)
