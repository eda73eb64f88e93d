"""Every command from 100,000 to 1,000,000 products, through the command line, with its peak memory."""

import shutil

from support.timing import command, record

STEPS = {
    "generate": "generate first --products {products} --profile {profile}",
    "evolve": "evolve first second --updated 2% --added 1000",
    "profile": "profile second",
    "first_load": "sync first target --preset tuned",
    "changed": "sync second target --preset tuned",
    "verify": "verify second target",
}


def walk_through(benchmark, folder, products, profile="fashion"):
    folder.mkdir()
    figures = {}
    for name, words in STEPS.items():
        seconds, megabytes = command(*words.format(products=products, profile=profile).split(), cwd=folder)
        figures |= {f"{name}_{products}_s": seconds, f"{name}_{products}_mb": megabytes}
    shutil.rmtree(folder)
    record(benchmark, **figures)


def test_a_hundred_thousand_and_a_million_products(benchmark, tmp_path):
    walk_through(benchmark, tmp_path / "small", 100_000)
    benchmark.pedantic(walk_through, [benchmark, tmp_path / "large", 1_000_000])


def test_electronics(benchmark, tmp_path):
    benchmark.pedantic(walk_through, [benchmark, tmp_path / "here", 100_000, "electronics"])


def test_spare_parts(benchmark, tmp_path):
    benchmark.pedantic(walk_through, [benchmark, tmp_path / "here", 1000, "spare-parts"])
