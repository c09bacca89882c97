"""The Figure as a script's value, and the captions that every kind takes."""

import dataclasses

from dalang.data.figures.figure import Figure
from dalang.interp.values import printing, types

types.register_type(Figure, "Figure")

Labels = list[str | float | bool | None]


@printing.show.register(Figure)
def _(figure: Figure) -> str:
    title = f" {printing.show_quoted(figure.title)}" if figure.title else ""
    return f"<Figure{title}: {figure.summary}>"


def captioned(figure: Figure, title: str | None, xlabel: str | None, ylabel: str | None) -> Figure:
    return dataclasses.replace(figure, title=title, xlabel=xlabel, ylabel=ylabel)


def texts_of(labels: Labels) -> list[str]:
    return [printing.show(label) for label in labels]
