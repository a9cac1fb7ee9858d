"""Trains one adapter. It needs torch, which pentad itself does not, and the data in ../shared."""

import argparse
import random
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from pentad.judges.entailment import files
from pentad.judges.entailment.layout import Layout
from pentad.judges.entailment.models import ADAPTERS
from pentad.model.progress import Progress
from training.fit import fit, lessons
from training.mixture import SHARES, streams
from training.network import Network


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("adapter", choices=SHARES)
    parser.add_argument("out", type=Path, help="the .safetensors file to write")
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    parser.add_argument("--keep", type=float, default=0, help="the share of --start in the result")
    parser.add_argument("--tokens", type=float, default=10e6)
    parser.add_argument("--rate", type=float, default=5e-4)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    rng, device = random.Random(given.seed), "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(given.seed)
    base = next(model for model, adapter in ADAPTERS.items() if adapter == given.adapter)
    folder, weights = files.find_model(base, Progress())
    network = Network(files.read_config(folder), load_file(weights, device)).to(device)
    start = load_file(given.start, device) if given.start else {}
    for name, value in start.items():
        network.adapter[name].data.copy_(value)

    layout = Layout(Tokenizer.from_file(str(folder / "tokenizer.json")).compile())
    shares, examples = SHARES[given.adapter], streams(rng)
    taught = []
    for name, share in shares.items():
        some = list(lessons(examples[name], layout, given.tokens * share / sum(shares.values())))
        print(f"{name}: {len(some):,} readings", flush=True)
        taught += some

    def save() -> None:
        adapter = {name: value.detach() for name, value in network.adapter.items()}
        adapter |= {
            name: adapter[name].lerp(old.float(), given.keep) for name, old in start.items()
        }
        save_file({name: value.half().cpu() for name, value in adapter.items()}, given.out)

    fit(network, taught, given.rate, rng, save)


if __name__ == "__main__":
    main()
