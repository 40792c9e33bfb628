"""Make the stored certificate of the current format again: `python -m tests.reports.make_fixture`.

Once a format version is released, its folder must stay as it is.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import intsens
from intsens.reports.certificates.certificate import VERSION
from tests.reports.examples import save_example

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as drafts:
        model, table = save_example(Path(drafts))
        found = intsens.report(model, table, limit=["0.1", "0.01"], runtime="float32", max_boxes=8)
        (folder / model.name).write_bytes(model.read_bytes())
    (folder / "certificate.json").write_bytes(found.certificate.content)
