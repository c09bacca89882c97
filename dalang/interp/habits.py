"""The `.da` spelling of what people type from Python and MATLAB habit."""

_QUOTES = 'a string takes straight double quotes: "text"'
_COMMENT = "a comment starts with `#`"

SYMBOLS = {
    "**": "write `^` for a power",
    "%": f"write `a mod b` for a remainder; {_COMMENT}",
    "//": f"write floor(a / b) to divide and round down; {_COMMENT}",
    "/*": _COMMENT,
    "++": "write `x += 1`",
    "^=": "write `x = x ^ y`",
    "@": "write `*` for the matrix product, and `x => …` for a function",
    "===": "write `==`",
    "->": "write `x => …` for a function",
    "...": "a line goes on by itself after an operator or a comma, and inside ( ) and { }",
    "?": "write where(condition, a, b)",
    "−": "write the minus sign as `-`",
    "×": "write `*`",
    **dict.fromkeys(("&&", "&"), "write `and`"),
    **dict.fromkeys(("||", "|"), "write `or`"),
    **dict.fromkeys(("!", "~"), "write `not`"),
    **dict.fromkeys(("~=", "<>"), "write `!=`"),
    **dict.fromkeys("'‘’“”`", _QUOTES),
}

STATEMENTS = {
    "def": "write `function name(…)` … `end`, or `name(x) := …`",
    "except": "write `catch e`",
    "raise": 'write error("message")',
    "from": 'write import "file.da"',
    "print": "write print(…), with brackets",
    "assert": "write assert(condition, message), with brackets",
    "lambda": "write `x => …` for a function",
    **dict.fromkeys(("elif", "elsif"), "write `elseif`"),
    **dict.fromkeys(("let", "var", "const", "local"), "assign without a keyword: `x = 1`"),
}

NAMES = {
    "True": "write `true`",
    "False": "write `false`",
    "NaN": "write `nan`",
    "Inf": "write `inf`",
    "len": "write length(x)",
    "numel": "write prod(shape(x))",
    "size": "write shape(x), rows(x) or cols(x)",
    "str": "write string(x)",
    "num2str": "write string(x)",
    "int": "write floor(x) or round(x), or number(text)",
    "mod": "write `a mod b`",
    "pow": "write `a ^ b`",
    "sorted": "write sort(x)",
    "reversed": "write reverse(x)",
    "enumerate": "write `for i = 0 to length(xs) - 1`",
    "quit": "write exit()",
    "pass": "a block may be empty",
    "isempty": "write length(x) == 0",
    "matrix": "write [1, 2; 3, 4], or `v as matrix(rows, columns)`",
    "T": "write x' for the transpose",
    "push": "write `xs = append(xs, x)`",
    **dict.fromkeys(("endif", "endfor", "endwhile", "endfunction"), "write `end`"),
    **dict.fromkeys(("float", "str2double", "str2num"), "write number(text)"),
    **dict.fromkeys(("range", "arange"), "write `0 to n - 1`; both ends are included"),
    **dict.fromkeys(("None", "null", "nil"), "write `none`"),
    **dict.fromkeys(("disp", "fprintf", "printf", "println"), 'write print("x is {x:.2f}")'),
    **dict.fromkeys(("np", "numpy", "math"), "builtins need no prefix: zeros(3), sqrt(x)"),
}
