"""Mistakes in calls that show before the run."""

from collections import Counter
from collections.abc import Iterable

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.interp.binding.signatures import Signature
from dalang.interp.compiler.scopes import assigned_names, bindings, given_value, written_signature
from dalang.interp.compiler.unit import Unit
from dalang.interp.diagnostics import hints
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Node


def sure_functions(
    unit: Unit, block: nodes.Block, given: Iterable[str], *, hoists: bool
) -> dict[str, Signature]:
    """For `Scope.functions`. The variables in `given` have values before the block starts."""
    if not unit.setting.check_calls:
        return {}
    assignments = Counter(assigned_names(block, unit.imported_names))
    assignments.update([*given, *unit.setting.global_names])
    found: dict[str, Signature] = {}
    for node, name in bindings(block):
        if isinstance(node, nodes.Import):
            prefix = f"{name.name}." if name else ""
            found |= {prefix + f: x for f, x in unit.imported_functions[node].items()}
        elif name and isinstance(function := given_value(node), nodes.Function):
            found[name.name] = written_signature(function, unit.source)
    # Until its assignment, a builtin's name means the builtin.
    early = (x.target for x in block if hoists and isinstance(x, nodes.Define))
    assignments.update(unit.standard_names - {x.name for x in early if isinstance(x, nodes.Name)})
    return {name: x for name, x in found.items() if assignments[name.partition(".")[0]] == 1}


def check_call(unit: Unit, node: Node) -> None:
    """Report a call that cannot succeed, unless a `try` may be waiting for just that."""
    if not unit.setting.check_calls or unit.tries:
        return
    if not (found := unit.called_builtin(node) or unit.called_function(node)):
        return
    callee, positional, call = found
    where: Node = call
    try:
        signature = callee if isinstance(callee, Signature) else callee.signature
        signature.check_call(len(positional), [name.name for name, _ in call.named])
        if isinstance(callee, Signature):
            return
        given = zip(callee.positional_names(len(positional)), positional, strict=True)
        for name, where in [*given, *((name.name, value) for name, value in call.named)]:
            if isinstance(where, nodes.Constant):
                callee.check_constant(name, where.value)
    except DalangError as error:
        unit.report(where, error.message, error.hint)


def check_method(unit: Unit, call: nodes.MethodCall) -> None:
    """Report `x.name(…)` where no function has that name and no Record is given such a field."""
    name = call.name
    known = name.name in unit.setting.builtins or name.name in unit.own_fields
    # A function may be handed a Record that some other script made.
    unknowable = unit.scope.parent or unit.setting.interactive or unit.computes_fields
    if not (known or unknowable or unit.scope.holder(name.name)):
        choices = [*unit.setting.builtins, *sorted(unit.own_fields | unit.scope.visible())]
        hint = hints.NAMES.get(name.name) or did_you_mean(name.name, choices)
        unit.report(name, f"there is no field or function `{name.name}`", hint)


def check_last_line(unit: Unit, function: nodes.Function) -> None:
    """Report a function that ends with its result, but does not return it."""
    match function.body:
        case [
            *_,
            nodes.Evaluate(value=nodes.Call() | nodes.Pipe() | nodes.Binary(operator="and" | "or")),
        ]:
            pass
        case [*_, nodes.Evaluate(value=value)]:
            unit.report(value, "this line does nothing", "write `return` before it")


def check_result_is_used(unit: Unit, statement: Node) -> None:
    """Report a line such as `net.fit(X, y)`, which would do nothing."""
    if not unit.tries and unit.source.text[statement.start] in "+-":
        hint = "to go on from the line above, end that line with the operator"
        unit.report(statement, "this line does nothing", hint)
    elif not unit.tries and isinstance(statement, nodes.Binary) and statement.operator == "==":
        unit.report(
            statement, "this line does nothing", "assign with `=`; give a result with `return`"
        )
    found = unit.called_builtin(statement)
    if not found or not found[0].must_use:
        return
    builtin, positional, call = found
    subject = positional[0] if positional else statement
    while (earlier := unit.called_builtin(subject)) and earlier[1]:
        subject = earlier[1][0]
    name = (
        unit.text(subject)
        if isinstance(subject, nodes.Name | nodes.Field | nodes.Index)
        else "result"
    )
    is_method = isinstance(call, nodes.MethodCall)
    fixed = f"{name}.{builtin.name}(…)" if is_method and name != "result" else f"{builtin.name}(…)"
    message = f"the result of `{builtin.name}` is thrown away, so this line does nothing"
    unit.report(statement, message, f"values never change; keep the new one: {name} = {fixed}")
