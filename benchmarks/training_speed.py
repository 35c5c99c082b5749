"""Sentences a second in training: Tercet's loop beside the transformers Trainer.

    python benchmarks/training_speed.py [--model NAME] [--batch-size N] [--precision fp32|bf16]

All fine-tune every weight of the same model on StereoBias's bias task, with AdamW, clipping and
the same batch size and precision, on one CPU thread. Tokenising is timed; loading is not. Each
contender has a process of its own, and two batches to warm up. Time is the process's CPU time,
which other work on the machine disturbs less than the clock.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

DATA = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
TARGETS = {"Trainer, dynamic padding": 1.5, "Trainer, padding to 128": 5}


def tercet_loop(options):
    from tercet.modeling.interface import Job
    from tercet.modeling.neural.loop import Training
    from tercet.modeling.neural.network import Network
    from tercet.modeling.settings import TuningSettings

    settings = TuningSettings(
        model=options.model, batch_size=options.batch_size, precision=options.precision, epochs=1
    )

    def prepare(corpus):
        network = Network(Job("stl", settings), [[corpus.tasks["bias"]]])
        return lambda: Training(network, corpus, 0, None).run()

    return prepare


def trainer(options, padding):
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)

    def prepare(corpus):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(options.model)

        def train():
            tokens = tokenizer(corpus.texts, truncation=True, max_length=128, padding=padding)
            rows = [
                {"labels": int(marks[1]), **{name: column[row] for name, column in tokens.items()}}
                for row, marks in enumerate(corpus.gold["bias"])
            ]
            with tempfile.TemporaryDirectory() as scratch:
                arguments = transformers.TrainingArguments(
                    scratch,
                    per_device_train_batch_size=options.batch_size,
                    num_train_epochs=1,
                    bf16=options.precision == "bf16",
                    use_cpu=True,
                    save_strategy="no",
                    report_to="none",
                    disable_tqdm=True,
                )
                peer = transformers.Trainer(
                    model, arguments, train_dataset=rows, processing_class=tokenizer
                )
                peer.remove_callback(transformers.PrinterCallback)
                peer.train()

        return train

    return prepare


def speed(name, options):
    from tercet.modeling.data.loading import load_corpus

    fixed = name.endswith("128")
    prepare = tercet_loop(options) if name == "Tercet" else trainer(options, fixed and "max_length")
    corpus = load_corpus(DATA / "stereobias").only(["bias"]).split("train")
    # Padded to one length every batch costs the same, so fewer of them tell the speed.
    size = options.sentences // 5 if fixed else options.sentences
    prepare(corpus.sample("train", 2 * options.batch_size, 1))()
    sample = corpus.sample("train", size, 0)
    train = prepare(sample)
    started = time.process_time()
    train()
    return len(sample) / (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--sentences", type=int, default=800)
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    options = parser.parse_args()
    if not (DATA / "stereobias").is_dir():
        sys.exit("The real data is absent: set TERCET_REAL_DATA to its folder.")
    os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="", TOKENIZERS_PARALLELISM="false")
    speeds = {}
    for name in ("Tercet", *TARGETS):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            speeds[name] = pool.submit(speed, name, options).result()
        ratio = speeds["Tercet"] / speeds[name]
        verdict = (
            f"Tercet is {ratio:.2f}× as fast (target {TARGETS[name]}×)" if name in TARGETS else ""
        )
        print(f"{name:26}{speeds[name]:7.1f} sentences/s  {verdict}", flush=True)
    return int(any(speeds["Tercet"] < target * speeds[name] for name, target in TARGETS.items()))


if __name__ == "__main__":
    sys.exit(main())
