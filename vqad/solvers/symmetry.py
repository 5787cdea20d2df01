"""The symmetries of a set of terms, found from their Pauli strings alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vqad.models.operators import Operator, Word
from vqad.models.pauli import Pauli


@dataclass(frozen=True)
class Symmetries:
    """What commutes with every term.

    Attributes:
        real: whether the matrices are real.
        magnetisation: whether ΣZ is conserved.
        flips: conserved products of one Pauli matrix over all, or every other, site.
        shifts: the translations by fewer than N sites that divide N.
        mirrors: each m for which site i → (m − i) mod N is a symmetry.
    """

    real: bool
    magnetisation: bool
    flips: dict[str, Pauli]
    shifts: list[int]
    mirrors: list[int]


def find(terms: Sequence[Operator], sites: int) -> Symmetries:
    """Test each candidate symmetry on each term."""
    chain = range(sites)
    strings = [Pauli.of(word, chain) for term in terms for word in term.weights]
    candidates = {
        f"P{letter.lower()}{part}": Pauli.of(tuple((i, letter) for i in chain[::step]), chain)
        for part, step in (("", 1), ("_even", 2))
        for letter in "XZY"
    }

    def keeps(move: Callable[[int], int]) -> bool:
        return all(_vanishes(term + _moved(term, move, sites) * -1, term) for term in terms)

    return Symmetries(
        real=all(string.is_real for string in strings),
        magnetisation=all(_vanishes(_turned_about_z(term), term) for term in terms),
        flips={
            name: flip
            for name, flip in candidates.items()
            if not any(map(flip.anticommutes, strings))
        },
        shifts=[n for n in chain[1:] if sites % n == 0 and keeps(n.__add__)],
        mirrors=[m for m in reversed(chain) if keeps(m.__sub__)],
    )


def _moved(term: Operator, move: Callable[[int], int], sites: int) -> Operator:
    return Operator.sum(
        (tuple(sorted((move(site) % sites, letter) for site, letter in word)), weight)
        for word, weight in term.weights.items()
    )


def _turned_about_z(term: Operator) -> Operator:
    """The commutator with ΣZ, up to a factor."""
    parts: list[tuple[Word, float]] = []
    for word, weight in term.weights.items():
        for k, (site, letter) in enumerate(word):
            if letter != "Z":
                image, sign = ("Y", 1) if letter == "X" else ("X", -1)
                parts.append(((*word[:k], (site, image), *word[k + 1 :]), sign * weight))
    return Operator.sum(parts)


def _vanishes(difference: Operator, term: Operator) -> bool:
    return difference.norm_bound <= 1e-14 * term.norm_bound
