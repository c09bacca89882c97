import pytest

import dalang


@pytest.fixture(scope="session")
def evaluate():
    """Runs code in a new engine with these variables, and gives its last expression's value.

    Models and Tables come without their Python methods, so that a test can look inside them.
    """

    def inner(value):
        if isinstance(value, list):
            return list(map(inner, value))
        if isinstance(value, dict):
            return {name: inner(item) for name, item in value.items()}
        return getattr(value, "core", value)

    def evaluate(code, /, **variables):
        engine = dalang.Engine()
        for name, value in variables.items():
            engine[name] = value
        return inner(engine.run(code))

    return evaluate
