"""Mistakes with builtins that show before the run."""

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.interp.compiler.unit import Unit
from dalang.interp.diagnostics import hints
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Node


def check_call(unit: Unit, node: Node) -> None:
    """Report a call that cannot succeed, unless a `try` may be waiting for just that."""
    if not unit.setting.check_calls or unit.tries or not (found := unit.called_builtin(node)):
        return
    builtin, positional, call = found
    where: Node = call
    try:
        builtin.signature.check_call(len(positional), [name.name for name, _ in call.named])
        given = zip(builtin.positional_names(len(positional)), positional, strict=True)
        for name, where in [*given, *((name.name, value) for name, value in call.named)]:
            if isinstance(where, nodes.Constant):
                builtin.check_constant(name, where.value)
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
