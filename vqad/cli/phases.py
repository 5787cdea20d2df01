"""The commands that add one result of their own to a run folder."""

from typing import Annotated

import typer

from vqad.cli.common import Json, Out, Scheduler, Set, Study, app, printed, reporting


@app.command()
def locate(
    study: Study,
    out: Out = None,
    overrides: Set = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Find the critical points on a line, extrapolated in size."""
    with reporting(as_json, scheduler):
        from vqad.report import findings
        from vqad.report.phase_summary import of_located
        from vqad.study.extras import locate_study
        from vqad.study.runfile import parse_overrides

        data = locate_study(study, out, parse_overrides(overrides))
    printed(of_located(data), data, as_json, findings.located_text)


@app.command()
def embed(
    study: Study,
    method: Annotated[
        str | None,
        typer.Option(help="spectral, or the published tsne-kmeans.  [default: spectral]"),
    ] = None,
    distance: Annotated[str | None, typer.Option(help="bures, nlf or infidelity.")] = None,
    perplexity: Annotated[float | None, typer.Option(help="Of t-SNE.")] = None,
    out: Out = None,
    overrides: Set = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Map the states by their fidelities with t-SNE, and find the phases from that."""
    given = {"method": method, "distance": distance, "perplexity": perplexity}
    chosen = {f"embedding.{name}": value for name, value in given.items() if value is not None}
    with reporting(as_json, scheduler) as notes:
        from vqad.report import findings
        from vqad.report.phase_summary import of_embedding
        from vqad.study.embedding import embed_study
        from vqad.study.runfile import parse_overrides

        data = embed_study(study, out, parse_overrides(overrides) | chosen)
    printed(of_embedding(data) | {"warnings": notes}, data, as_json, findings.embedding_text)


@app.command()
def sweep(
    study: Study,
    reference: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where to train.  [default: the first]")
    ] = None,
    step_size: Annotated[str | None, typer.Option(metavar="LIST", help="As in 0.03,0.1.")] = None,
    cost: Annotated[str | None, typer.Option(metavar="LIST", help="As in local,global.")] = None,
    layers: Annotated[str | None, typer.Option(metavar="LIST", help="As in 2,4,6.")] = None,
    trash: Annotated[
        str | None, typer.Option(metavar="LIST", help='Counts or qubits, as in "1,2,[3,4]".')
    ] = None,
    starts: Annotated[
        int | None, typer.Option(help="For each setting.  [default: the study's]")
    ] = None,
    out: Out = None,
    overrides: Set = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Compare encoder settings: every combination of the lists, or else each in turn."""
    given = {"step_size": step_size, "cost": cost, "layers": layers, "trash": trash}
    with reporting(as_json, scheduler):
        from vqad.report import findings
        from vqad.report.phase_summary import of_sweep
        from vqad.study.extras import sweep_study
        from vqad.study.runfile import parse_list, parse_overrides

        lists = {name: parse_list(text) for name, text in given.items() if text}
        data = sweep_study(study, out, parse_overrides(overrides), reference, starts, lists)
    printed(of_sweep(data), data, as_json, findings.sweep_text)
