"""What a misspelt name was meant to be."""

import difflib
from collections.abc import Iterable


def suggestion(word: object, choices: Iterable[str]) -> str:
    options = sorted(choices)
    alike = [each for each in options if each.lower() == str(word).lower()]
    close = alike or difflib.get_close_matches(str(word).lower(), options, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(options)}."
