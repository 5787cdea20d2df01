"""What the commands print for people."""

from pathlib import Path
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


def summary_text(summary: dict[str, Any]) -> str:
    grid = " x ".join(f"{size} {axis}" for axis, size in summary["grid"].items())
    lines = [
        f"{summary['model']}, {summary['sites']} sites, {summary['boundary']}: "
        f"{summary['points']:,} ground states ({grid})",
        f"Largest residual {summary['max_residual']:.1e}; "
        f"{summary['degenerate_points']:,} degenerate points; "
        f"{len(summary['sectors'])} symmetry sector{'s' * (len(summary['sectors']) > 1)} in play",
    ]
    if "references" in summary:
        rows = [["reference", "successes", "rate (68%)", "best 1-p0", "compressed", "spread"]]
        rows += [_row(name, one) for name, one in summary["references"].items()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        controls = summary["controls"]
        lines += [
            "",
            *table,
            "",
            f"Lowest score without training: {controls['lowest_random_score']:.2f} over "
            f"{controls['random_encoders']} random encoders, "
            f"{controls['lowest_identity_score']:.2f} with all angles zero.",
            "A step in a map at one size may be a level crossing, not a phase transition.",
        ]
    out = Path(summary["out"])
    if out.is_relative_to(Path.cwd()):
        out = out.relative_to(Path.cwd())
    lines.append(f"Results{' and figures' * ('references' in summary)} are in {out}")
    return "\n".join(lines)


def _row(name: str, one: dict[str, Any]) -> list[str]:
    low, high = one["success_interval"]
    row = [name, f"{one['successes']} of {one['starts']}", f"{low:.2f} to {high:.2f}"]
    row.append(f"{one['best_global_cost']:.1e}")
    if not one["trained"]:
        return [*row, "UNTRAINED", ""]
    return [*row, f"{one['compressed_share']:.0%}", f"{one['median_spread']:.2f}"]
