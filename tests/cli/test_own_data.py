import numpy as np
import pandas as pd
from PIL import Image

NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six"])


def test_each_format_runs_and_no_class_is_dropped(dendsom, digits):
    kept, folder = digits.train_y < 7, dendsom.folder
    images, labels = (digits.train_x[kept, 0] * 255).astype(np.uint8), digits.train_y[kept]
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (place := folder / "Digits" / NAMES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("L" if number % 2 else "RGB").save(place / f"{number}.PNG")
    (folder / "Digits/.DS_Store").touch()
    np.savez(folder / "gapped.npz", images=images, labels=1 + 3 * labels)
    table = pd.DataFrame(images.reshape(-1, 64) / 255).add_prefix("p").assign(Digit=NAMES[labels])
    table.to_parquet(folder / "table.parquet")
    table.to_csv(folder / "table.tsv", sep="\t")
    text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n\r\n")
    (folder / "excel.CSV").write_text(f"My digits\n{text}", encoding="utf-8-sig")

    paths = ["Digits", "gapped.npz", "table.parquet", "table.tsv", "excel.CSV"]
    flags = "--label-column digit --method som --method dendsom --scenario class --tasks 3"
    output = dendsom(f"run {flags} " + " ".join(f"--dataset {folder / p}" for p in paths)).stderr
    assert output.count("no test split, so a fixed fifth of each class is held out") == 5
    assert output.count("it needs images, and the samples are rows of features") == 3
    rows = dendsom.rows()
    assert {row["dataset"] for row in rows} == {"Digits/", *paths[1:]}
    assert [float(row["accuracy"]) > 60 for row in rows] == [True] * 7
    assert len({row["fingerprint"] for row in rows if row["dataset"] in paths[2:]}) == 1
    files = [path for path in folder.glob("results/**/*") if path.is_file()]
    assert all(bytes(folder) not in file.read_bytes() for file in files)


def test_two_classes_make_two_tasks_and_only_class_il(dendsom):
    rows = "".join(f"{number % 7},{'ant' if number % 2 else 'bee'}\n" for number in range(30))
    (dendsom.folder / "two.csv").write_text(f"legs,class\n{rows}")
    done = dendsom("run --dataset two.csv --method naive --class-order bee,ant --dry-run")
    assert done.stderr.count("a task has one class") == 2
    assert done.stdout.startswith("two.csv, Class-IL (split: tasks 2, class order ['bee', 'ant'])")


def test_a_broken_file_is_one_line_with_its_row(dendsom):
    (dendsom.folder / "bad.csv").write_text("a,label\n1,x\n\noops,y\n")
    [line] = dendsom("run --dataset bad.csv", status=2).stderr.splitlines()
    assert "bad.csv, row 4, column 'a': 'oops' is not a finite number" in line
    assert "'absent.csv' does not exist" in dendsom("run --dataset absent.csv", status=2).stderr


def test_the_paths_of_a_suite_file_start_from_its_folder(dendsom, faulty):
    (study := dendsom.folder / "study").mkdir()
    (dendsom.folder / "faulty.py").rename(study / "faulty.py")
    np.savez(study / "data.npz", x=np.eye(20), y=np.arange(20) % 2)
    method = "[[methods]]\nname = 'faulty.py'\nparameters.fault = 'raises'"
    (study / "suite.toml").write_text("datasets = 'data.npz'\n" + method)
    done = dendsom("run study/suite.toml --method study/faulty.py --scenario regular --dry-run")
    assert "faulty (fault=raises)" in done.stdout
    assert done.stdout.startswith("data.npz, regular")


def test_an_ascii_console_gets_its_tables_and_labels(dendsom):
    rows = "".join(f"{n % 7};{n % 5},5;{['zéro', 'un', 'fünf'][n % 3]}\n" for n in range(90))
    (dendsom.folder / "excel.csv").write_text(f"a;b;class\n{rows}", encoding="cp1252")
    command = "run --dataset excel.csv --method som --scenario class --seeds 2"
    done = dendsom(command, PYTHONIOENCODING="ascii")
    assert "3 classes: f?nf, un, z?ro." in done.stderr
    assert " + " in done.stdout
    assert " ± " in dendsom("leaderboard results", PYTHONIOENCODING="ascii").stdout
