"""What a certificate costs: the run that makes it, its plain check, and its check on Arb."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import intsens
from benchmarks.measure import Row, process, random_network

SHAPES = [(2, 8, 1), (4, 20, 20, 1)]


def rows() -> Iterator[Row]:
    for sizes in SHAPES:
        with TemporaryDirectory() as name:
            model, table = Path(name, "net.onnx"), Path(name, "net.csv")
            certificate = Path(name, "certificate.json")
            intsens.save(random_network(sizes, "tanh"), model)
            table.write_text("".join(f"x{i},0.1,0.2\n" for i in range(sizes[0])))
            report = "-m", "intsens", "report", model, "--inputs", table, "--tolerance", "1%", "-o", name
            process(*report)  # so that the kernels are cached
            _, run, _ = process(*report)
            size = f"{certificate.stat().st_size / 1000:,.0f} kB"
            for options in ([], ["--arb"]):
                output, check, _ = process("-m", "intsens", "check", certificate, *options)
                assert output.startswith("Valid"), output
                work = f"{' '.join(['check', *options])} of a report on {'-'.join(map(str, sizes))}"
                yield Row(work, check, "the report", run, f"certificate of {size}")
