"""The command `embed`, and its comparison with the folder's autoencoder results."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
import xarray as xr

from vqad.errors import InputError
from vqad.report import figures
from vqad.study import runfile
from vqad.study.extras import added
from vqad.study.folder import Folder
from vqad.study.results import load_results
from vqad.study.settings import EmbeddingTable, ImageSettings
from vqad.study.study import Study
from vqad.support import netcdf
from vqad.support.records import validated


def embed_study(study: str, out: Path | None, overrides: Mapping[str, Any]) -> xr.Dataset:
    from vqad.workflows.embed import checked, embedded  # scikit-learn loads only if it is needed
    from vqad.workflows.solve import warn_unconverged

    tables = {"images": {"file": "digits"}} if study == "digits" else runfile.load(study)
    if "images" in tables:
        return _of_images(tables, Path(study), out, overrides)
    plan = Study(Path(study), overrides)
    folder = Folder.of(plan.name, out)
    options = checked(plan.grid, **(plan.settings.embedding or EmbeddingTable()).model_dump())
    family = plan.family(folder) if options["method"] == "spectral" else None
    plan.check_room(folder)
    data = added(
        folder,
        runfile.dumps(plan.resolved()),
        "embed",
        lambda: embedded(plan.solve(folder), family, plan.settings.seed, **options),
    )
    warn_unconverged(data)
    return data.assign_attrs(compared(folder))


def compared(folder: Folder) -> dict[str, float]:
    """Draw where both methods agree, if the folder has their results for the same states."""
    place = folder.path / "figures"
    for stale in place.glob("agreement.p??"):
        stale.unlink()
    with suppress(InputError):
        both = netcdf.read(folder.path / "embed.nc", "embed"), load_results(folder.path)
        one, other = (tomllib.loads(data.attrs["study"]) for data in both)
        if all(one.get(table) == other.get(table) for table in ("model", "grid")):
            from vqad.workflows.agreement import agreement

            result = agreement(both[1], both[0])
            figures.draw_extra(result, "agreement", place)
            return {f"agreement_{n}": result.attrs[n] for n in ("share", "adjusted_rand_index")}
    return {}


def _of_images(
    tables: dict[str, Any], path: Path, out: Path | None, overrides: Mapping[str, Any]
) -> xr.Dataset:
    from vqad.workflows.images import embed_images

    runfile.override(tables, overrides)
    settings = validated(ImageSettings, tables)
    given = settings.images.model_dump(exclude_none=True)
    for name in given.keys() & {"file", "labels"}:
        if given[name] != "digits":
            given[name] = str((path.parent / given[name].replace("\\", "/")).resolve())
    text = tomlkit.dumps(settings.model_dump(exclude_none=True) | {"images": given})
    perplexity = (settings.embedding or EmbeddingTable()).perplexity
    # The files may have changed, and reading them is quick, so nothing is reused.
    data = embed_images(given.pop("file"), **given, perplexity=perplexity, seed=settings.seed)
    return added(Folder.of(path.stem, out), text, "embed", lambda: data, data["layout"].values)
