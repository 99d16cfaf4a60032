"""Find the data and the notebooks, in an installed wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

# Beside the notebooks, which link to its headings.
GLOSSARY = "glossary.md"


def shipped(folder: str, *parts: str) -> Path:
    """A path such as `data` or `notebooks`, which only a wheel holds inside the package."""
    inside = _PACKAGE / folder
    return (inside if inside.exists() else _PACKAGE.parent / folder).joinpath(*parts)


def course() -> list[Path]:
    """The course's notebooks, by number."""
    return sorted(shipped("notebooks").glob("[0-9][0-9]_*.ipynb"))


def prompt_files(game: str) -> dict[str, Path]:
    """The prompt templates that come with a game, by name."""
    return {file.stem: file for file in sorted(shipped("data", "prompts", game).glob("*.jinja"))}
