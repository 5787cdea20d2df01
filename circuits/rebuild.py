"""Train the encoders of runs/xxz.toml again, and write them into this folder."""

import tempfile
from pathlib import Path

import vqad

here = Path(__file__).parent
with tempfile.TemporaryDirectory() as out:
    vqad.run(here.parent / "runs" / "xxz.toml", out)
    for path in Path(out, "encoders").glob("*.json"):
        encoder = vqad.load_encoder(path)
        encoder.save(here / path.name)
        encoder.save(here / f"{path.stem}.qasm")
        (here / f"{path.stem}.txt").write_text(encoder.draw() + "\n", encoding="utf-8")
