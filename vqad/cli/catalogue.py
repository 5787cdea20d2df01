"""What `vqad models` prints."""

from typing import Any

from vqad.models.catalogue import CATALOGUE


def catalogue() -> dict[str, Any]:
    return {
        name: {
            "hamiltonian": entry.hamiltonian,
            "sites": entry.make().sites,
            "plane": entry.plane,
            "references": list(entry.references),
        }
        for name, entry in CATALOGUE.items()
    }


def catalogue_text(listing: dict[str, Any]) -> str:
    lines = []
    for name, entry in listing.items():
        plane = ", ".join(f"{axis} {a:g} to {b:g}" for axis, (a, b, _) in entry["plane"].items())
        lines += [f"{name:<14}{entry['hamiltonian']}", f"{'':<14}{entry['sites']} sites; {plane}"]
    return "\n".join(lines)
