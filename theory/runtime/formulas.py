"""The check of names and syntax that every typed formula passes before anything evaluates it."""

import ast
from collections.abc import Collection

from theory.runtime.checks import shown

NAMES = ("exp", "log", "sqrt", "sin", "cos", "tanh", "abs", "pi", "min", "max")
_SYNTAX = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Load)
_OPERATORS = (ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


def checked_tree(text: str, variables: Collection[str], names: Collection[str] = NAMES) -> ast.Expression:
    """Arithmetic, comparisons and ``a if condition else b``, in these names only. Every number becomes a float."""
    of = " and ".join(variables)
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
                node.value = float(node.value)  # a tower of integer powers would never finish
            elif not (
                node.id in {*variables, *names}
                if isinstance(node, ast.Name)
                else isinstance(node, _SYNTAX + _OPERATORS)
            ):
                allowed = ", ".join(names)
                raise ValueError(f"The formula {text!r} may use {of} and {allowed}, but not {ast.unparse(node)!r}.")
    except SyntaxError, OverflowError, RecursionError, MemoryError:  # the last two are for very deep nesting
        raise ValueError(f"{shown(text)} is neither a number nor a formula in {of}.") from None
    return tree
