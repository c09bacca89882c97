"""Writes random scripts that alias, change and loop over their values in many ways.

In a form, `<kind>` is any form of that kind, and `<1>` repeats the form's first. A kind in capitals
is a place that can be assigned to. `$kind` reads a variable, and `@kind` is one to change.
"""

import random
import re

VARIABLES = {
    "number": {"x": "2", "y": "0.5"},
    "index": {"i": "0", "j": "1"},
    "bool": {"b": "true", "c": "false"},
    "text": {"s": '"abc"', "z": '"de"'},
    "vector": {"v": "[1, 2, 3]", "u": "v"},
    "matrix": {"M": "[1, 2, 3; 4, 5, 6]", "N": "M"},
    "list": {"xs": "(v, v, [4, 5, 6])", "ys": "xs"},
    "table": {"t": 'table({x = v, name = ("a", "b", "c")})', "w": "t"},
    "record": {
        "r": "{n = 1, s = s, words = (s, z), v = v, M = M, xs = xs, t = t, inner = {v = v}}",
        "q": "r",
    },
    "closure": {"g": "k => k + 1", "h": "g"},
    "bag": {"bag": "(1, 2)", "sack": "bag"},
}

# The first form of each kind ends the recursion.
FORMS = {
    "NUMBER": """@number | @number | @record.n | <VECTOR>[<at>] | <VECTOR>[<at>]
        | <MATRIX>[<at>, <at>] | <MATRIX>[<at>][<at>] | <TABLE>.x[<at>] | <TABLE>[<at>, "x"]""",
    "VECTOR": """@vector | @vector | @vector | @record.v | @record["v"] | @record.inner.v
        | <LIST>[<at>]""",
    "MATRIX": "@matrix | @matrix | @record.M",
    "TEXT": '@text | @record.s | @record["s"] | @record.words[<at>] | <TABLE>.name[<at>]',
    "LIST": "@list | @list | @record.xs",
    "TABLE": "@table | @table | @record.t",
    "index": """$index | $index | $index | 0 | 0 | 1 | 1 | 2 | $index + 1 | 1 - $index
        | floor($index / 2) | <call>""",
    "at": "$index | <index> | <index> | <index> | <index> | end | end - <index> | <call> * 0 + end",
    "some": "0:1 | <at>:<at> | <at>: | :<at> | : | [<at>, <at>] | $vector > <number> | 0 to end",
    "call": """f(<vector>) | f(<vector>, <number>) | $vector.f()
        | f(extra = <number>, given = $vector)""",
    "number": """$number | $number | $index | 0 | 1 | 3 | -2 | 0.25 | $record.n | <vector>[<at>]
        | $vector[<at>] | <matrix>[<at>, <at>] | <table>.x[<at>] | <table>[<at>, "x"]
        | (<number> <operator> <number>) | (<number> <operator> <bool>) | (<bool> + <bool>)
        | (<number> ^ 2) | (-<bool>) | (-<number>) | length(<vector>) | <call> | $closure(<number>)
        | ($number <operator> $number * $index - 1)""",
    "operator": "+ | + | - | * | .* | / | ./ | mod",
    "bool": """$bool | true | false | (<number> > <number>) | (<number> == <number>) | (not <bool>)
        | (<bool> and <bool>) | (<bool> or <bool>) | (<text> == "a") | ($index < 1)""",
    "text": """$text | "a" | (<text> + <text>) | $text[<at>] | $text[<some>] | $record.s
        | <table>.name[<at>]""",
    "vector": """$vector | $vector | $vector | $record.v | $record.inner.v | <list>[<at>] | []
        | [<number>, <number>, <number>] | [<bool>, <bool>, <bool>] | <vector>[<some>]
        | <matrix>[<at>] | <matrix>[$index, :] | <matrix>[:, <at>] | <table>.x | flatten(<vector>')
        | (<vector> <operator> <vector>) | (<number> <operator> <vector>) | (+<vector>)
        | (<vector> <operator> <number>) | (<vector> > <number>) | (<vector> .^ 2) | same(<vector>)
        | ($vector <operator> $record.v <operator> $number <operator> $vector)
        | (-$vector .^ 2 + 3 .* $vector) | append(<vector>, <number>) | (0 to 2)
        | map(<vector>, $closure) | <matrix>[<1> > <number>] | [$vector, <number>]""",
    "matrix": """$matrix | $matrix | $record.M | [1, 0, <number>; 2, 3, 4] | <matrix>'' | <matrix>'
        | (<matrix> <operator> <number>) | (<matrix> + <vector>) | (<matrix> > <number>)
        | (<matrix> .* <matrix>) | <matrix>[<some>, <some>] | (<matrix> * SWAP)
        | (2 * $matrix * SWAP - $matrix) | ($matrix .* $matrix + $number ./ $matrix)""",
    "list": "$list | $record.xs | (<vector>, <1>, <vector>) | <list>[<some>] | collect(<matrix>)",
    "table": "$table | $table | $record.t | <table>[<some>, :] | same(<table>)",
    "record": """$record | same($record)
        | {v = <vector>, M = <matrix>, xs = <list>, t = <table>, inner = {v = <1>}, n = 0,
        s = <text>, words = (<5>, <text>)}""",
    "anything": """$bag | <number> | <bool> | <text> | <vector> | <vector>' | <matrix> | <list>
        | <table> | <table>.name | <table>[<at>] | <record> | $record.inner""",
    "update": "+= | += | -= | *= | /=",
    "change": """<NUMBER> = <number> | <NUMBER> = <number> | <NUMBER> = <number>
        | <NUMBER> <update> <number> | <NUMBER> <update> <number> | <VECTOR>[<at>] = <bool>
        | <MATRIX>[<at>, <at>] = <bool> | <VECTOR>[<at>] = <text> | @number = 0 + <bool>
        | @index = <index> | @bool = <bool> | <TEXT> = <text> | <TEXT> += <text>
        | <TEXT> += <1> | <TEXT> += "!" + <text>[<call>]
        | <VECTOR> = <vector> | <VECTOR> = <vector> | <VECTOR> <update> <vector>
        | <VECTOR>[<some>] = <vector> | <VECTOR>[<some>] <update> <number>
        | <VECTOR>[<some>] = <1> | <VECTOR>[<1>] = <number> | <VECTOR> = <1>[<some>]
        | <VECTOR> = append(<1>, <number>) | <VECTOR> = append(<1>, <number>)
        | <VECTOR> = append(<1>, <call>) | <VECTOR> = <1>[<call>:] | <NUMBER> <update> <call>
        | <VECTOR>[<call>] = $number | <VECTOR> = <1>.append(<bool>)
        | <VECTOR> = <1> |> append(<number>)
        | <VECTOR> = <1>[0:end - 1] | <VECTOR> = <1>[<at>:<at>]
        | <VECTOR> = append(<1>, 1); <1> = <1>[1:0]; <1> = append(<1>, <bool>)
        | <MATRIX> = <matrix> | <MATRIX>[<at>, :] = <vector> | <MATRIX>[:, <at>] <update> <number>
        | <MATRIX>[<some>, <some>] = <number> | <MATRIX>[<1> > <number>] = <number>
        | <MATRIX> = append(<1>, <vector>) | <MATRIX> = <1>[0:end - 1]
        | <LIST> = <list> | <LIST> = append(<1>, <vector>) | <LIST> = <1>[<at>:]
        | <TABLE> = <table> | <TABLE>.x = <vector> | <TABLE>.name[<at>] = <text>
        | <TABLE>[<at>, "name"] = <text> | <TABLE>[<at>, :] = <table>[<at>]
        | <TABLE>[<at>] = {x = <number>, name = <text>} | <TABLE>.x[<at>] = <text>
        | @record = <record> | @record.inner = $record.inner | @record.inner = {v = <vector>}
        | @bag = append(<1>, <anything>) | @bag[<at>] = <anything> | @bag = $bag
        | (<NUMBER>, <NUMBER>) = (<number>, <number>) | (<VECTOR>, <VECTOR>) = (<2>, <1>)
        | (@number, <NUMBER>, @number) = <vector> + 0 | @text[<at>] = <text>
        | @closure = k => k + <CAPTURED> | @closure = adder(<vector>) | @closure = $closure
        | seen(<anything>) | seen(<anything>)""",
    "stir": """@index = 1 - <1>; @number += 1; @vector = append(<3>, 7); @record.s += "."
        | @record.v[0] += 1; @record.xs[0][0] += 1; @list[0][0] += 1; @vector[0] += 1""",
    "CAPTURED": "$number | $index | $vector[0] | $record.v[end]",
    "turns": """@index = 0 to 2 | @index = 0 to length($vector) - 1 | @index = 2 to 0 step -1
        | @index = -1 to 1 | @index = <index> to <index> step 0.5 | @number in <vector>
        | @vector in <matrix> | @vector in <list> | @text in <table>.name | @bag[0] in <table>
        | (@number, @number, @index) in <matrix> + 0""",
}
_FORMS = {kind: re.split(r"\s+\| ", forms) for kind, forms in FORMS.items()}
_JUMPS = ("break", "continue")
_BLANK = re.compile(r"<(\w+)>|([$@])([a-z]+)")

# Sums of two exact products come out the same however they are worked out.
PRELUDE = """SWAP = [0, 1, 0; 2, 0, 0; 0, 1, 1]
same(value) := value
adder(held) := k => k + length(held)
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.readable = self.writable = {kind: list(names) for kind, names in VARIABLES.items()}
        self.functions = []
        # A few kinds of change at a time, so that they meet one another often.
        self.forms = _FORMS | {"change": self.random.sample(_FORMS["change"], 14)}
        self.loops = 0

    def form(self, kind, depth=3):
        forms = self.forms[kind]
        if kind == "call":  # only of a function defined earlier, so that nothing recurses
            forms = ["0", *(form.replace("f(", f"{f}(") for f in self.functions for form in forms)]
        form, firsts = self.random.choice(forms) if depth > 0 else forms[0], []

        def fill(blank):
            if blank[1] and blank[1].isdigit():
                return firsts[int(blank[1]) - 1]
            if blank[1]:
                firsts.append(self.form(blank[1], depth - self.random.choice((1, 1, 2))))
            else:
                names = self.readable if blank[2] == "$" else self.writable
                firsts.append(self.random.choice(names[blank[3]]))
            return firsts[-1]

        return _BLANK.sub(fill, form)

    def block(self, length, depth, exits=()):
        return "\n".join(self.statement(depth, exits) for _ in range(length))

    def statement(self, depth, exits, simple="change"):
        def body(*more):
            return self.block(self.random.randint(1, 3), depth - 1, (*exits, *more))

        match self.random.randrange(16) if depth else None:
            case 0:
                tests = self.form("bool"), self.form("bool")
                code = f"if {tests[0]}\n{body()}\nelseif {tests[1]}\n{body()}\nelse\n{body()}\nend"
            case 1 | 2 | 3:
                code = f"for {self.form('turns')}\n{body(*_JUMPS)}\nend"
            case 4:
                self.loops += 1
                turn = f"turn{self.loops}"
                code = f"{turn} = 0\nwhile {turn} < 3\n{turn} += 1\n{body(*_JUMPS)}\nend"
            case 5:
                code = f"try\n{body()}\nfinally\n{self.block(1, depth - 1)}\nend"
            case _ if self.random.random() < 0.1:
                leave = self.random.choice([*exits, 'error("stop")'])
                code = f"if {self.form('bool', 1)}; {leave}; end"
            case _:
                code = self.form(simple, 4)
        is_guarded = not exits or self.random.random() < 0.7
        return f'try\n{code}\ncatch\nseen("failed")\nend' if is_guarded else code

    def function(self, name, may_share):
        """Each variable is a parameter, global, only read, or left to the top level alone."""
        outer = self.readable, self.writable
        self.readable, self.writable, defaults, shared = {}, {}, [], []
        for kind, (own, other) in VARIABLES.items():
            self.writable[kind] = [own]
            self.readable[kind] = self.random.choice([[own], [own], [own, other]])
            if may_share and self.random.random() < 0.6:
                shared.append(own)
            else:
                defaults.append(f"{own} = {own}")
        self.writable["vector"] = self.readable["vector"] = ["given", *self.writable["vector"]]
        self.writable["number"] = self.readable["number"] = ["extra", *self.writable["number"]]
        lines = [
            f"function {name}({', '.join(['given', 'extra = length(given)', *defaults])})",
            f"global {', '.join(shared)}" if shared else "",
            self.block(self.random.randint(1, 3), self.random.randrange(2), ["return 1"]),
            self.statement(0, (), self.random.choice(["stir", "change"])),
            "return 0\nend",
        ]
        self.readable, self.writable = outer
        self.functions.append(name)
        return "\n".join(lines)

    def script(self):
        starts = {name: start for names in VARIABLES.values() for name, start in names.items()}
        in_function = self.random.random() < 0.3
        lines = [f"{name} = {start}" for name, start in starts.items()]
        lines += [self.function(name, not in_function) for name in ("first", "second")]
        lines.append(self.block(6, 2))
        shown = [name for name in starts if name not in VARIABLES["closure"]]
        lines.append(f"seen({', '.join(shown)})")
        body = "\n".join(lines)
        return PRELUDE + (f"function main()\n{body}\nend\nmain()" if in_function else body)
