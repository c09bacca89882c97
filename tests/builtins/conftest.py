import pytest

import dalang


@pytest.fixture(scope="session")
def evaluate():
    """Runs code in a new engine with these variables, and gives its last expression's value."""

    def evaluate(code, /, **variables):
        engine = dalang.Engine()
        for name, value in variables.items():
            engine[name] = value
        return engine.run(code)

    return evaluate
