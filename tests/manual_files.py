"""Small made-up files, under the names that the manual's commands use."""

from pathlib import Path

import numpy as np
import pandas as pd
from run_command import run

N_ROWS = 90


def customers(rng):
    age, income = rng.uniform(20, 80, N_ROWS).round(1), rng.lognormal(10, 0.5, N_ROWS).round()
    return pd.DataFrame(
        {
            "label": np.array(["a", "b", "c"])[
                ((age + rng.normal(0, 8, N_ROWS)) // 20 - 1).clip(0, 2).astype(int)
            ],
            "age": age,
            "income": income,
            "region": rng.choice(["north", "south"], N_ROWS),
            "patient": rng.integers(15, size=N_ROWS),
            "day": rng.integers(365, size=N_ROWS),
            "months": rng.exponential(12, N_ROWS).round(1),
            "left": rng.choice(["yes", "no"], N_ROWS),
        }
    )


def write_lines(name, lines):
    pd.Series(lines).to_csv(name, header=False, index=False, sep="\t")  # which packs by the name


def write_arff(name, table):
    declared = [
        f"@attribute {column} {'numeric' if cells.dtype == float else '{0,1}'}"
        for column, cells in table.items()
    ]
    rows = table.to_csv(header=False, index=False).splitlines()
    write_lines(name, ["@relation made_up", *declared, "@data", *rows])


def write_stand_ins(part, rng):
    """For the public tables on which the kinds' pages state scores: the same names and targets."""
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 2)).round(3), columns=["x", "z"])
    grade, coin = np.digitize(X.x, [-0.5, 0.5]), rng.integers(2, size=N_ROWS)
    tables = {
        "concrete.{}.csv": {"strength": X.x + X.z},
        "red.{}.csv": {"quality": grade},
        "cardio.{}.csv": {"label": (X.x > 1).astype(int)},
        "imageclef07a.{}.csv.gz": {"class": np.array(["a/b", "a/c", "d/e"])[grade]},
        "letter_log.{}.csv": {"action": coin, "propensity": 0.5, "reward": 1 * (coin == (X.x > 0))},
        "obd_men.{}.csv.gz": {"item_id": coin, "propensity_score": 0.5, "click": 1 * (coin == (X.x > 0))},
    }
    for name, targets in tables.items():
        X.assign(**targets).to_csv(name.format(part), index=False)
    flags = pd.DataFrame({f"y{n}": 1 * (X.x > n / 4 - 1) for n in range(7)})
    write_arff(f"scene.{part}.arff.gz", X.join(flags))
    write_arff(f"thyroid_l7.{part}.arff.gz", flags.join(X))
    write_lines(
        f"mq2008.{part}.libsvm.gz", [f"{grade[n]} qid:{n // 9} 1:{x} 2:{z}" for n, x, z in X.itertuples()]
    )
    Path(f"{part}.conll").write_text("the B-NP\ncat I-NP\nsat B-VP\n\ndogs B-NP\nbark B-VP\n\n" * 5)


def write_files():
    """Into the current folder."""
    rng = np.random.default_rng(0)
    Path("parts").mkdir()
    train, test = customers(rng), customers(rng)
    for part, year, stream, table in [("train", 2024, "train", train), ("test", 2025, "today", test)]:
        table.to_csv(f"{part}.csv", index=False)
        table.to_parquet(f"parts/{year}-01.parquet")
        write_lines(
            f"{stream}.vw", [f"{row.label} | age:{row.age} {row.region}" for row in table.itertuples()]
        )
        write_stand_ins(part, rng)
    customers(rng).to_csv("new.csv", index=False)
    train[["label", "age", "income"]].to_csv("train.data", header=False, index=False)
    test[["age", "income"]].to_csv("new.data", header=False, index=False)
    train[["age"]].assign(cost_a=train.age, cost_b=100 - train.age, cost_c=45).to_csv(
        "costs.csv", index=False
    )
    assert run("fit", "ovo -> logistic", "train.csv", "--target", "label", "-o", "model.redcomp").status == 0
