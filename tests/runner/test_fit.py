"""Reading tables, and the command around the fit."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from critsweep.runner.cli import app
from critsweep.runner.errors import BadInput
from critsweep.runner.fit import fit
from critsweep.sims.stored import BadData
from critsweep.sims.stored.tables import MOST_ROWS, read_frame, read_tables

EXAMPLE = Path(__file__).parents[2] / "examples" / "ratio.csv"
CLEAN = "L,x,value,error\n8,0.5,-1.5,0.001\n8,0.75,2,0.25\n16,0.5,3,0.5\n"
ROWS = [[8, 0.5, -1.5, 0.001], [8, 0.75, 2, 0.25], [16, 0.5, 3, 0.5]]
BODY = CLEAN.partition("\n")[2]


def write(folder, text, name="table.csv"):
    (path := folder / name).parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def command(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY.replace(",", "  "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").upper(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Run 7 of 2026,,,\n,,,\n" + CLEAN.replace("\n", ",,\n\n") + "# the end",
        CLEAN.replace("0.001", "1E-3 # short run").replace("-1.5", '"−1.5"'),
        "# err T chi Size\n0.001 0.5 -1.5 8\n0.25 0.75 2 8\n0.5 0.5 3 16",
        CLEAN.replace("0.001", "1.0D-03").replace("error", "error\nint,K,-,-"),
        "L,x,value\n8,0.5,-1.500(1)\n8,0.75,2 +/- 0.25\n16,0.5,3.0(5)e0",
        ",L,x,value,error\n" + "".join(f"{n},{row}\n" for n, row in enumerate(BODY.split())),
        "# L = 8\n0.5 -1.5 0.001\n0.75 2 0.25\n\nL = 16\n0.5 3 0.5",
        "T,L=8,L=8_err,L=16,L=16_err\n0.5,-1.5,0.001,3,0.5\n0.75,2,0.25,nan,nan",
        CLEAN + "16,0.5,3,0.5",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read_tables([write(tmp_path, text)]).rows.tolist() == ROWS


@pytest.mark.parametrize("name", ["q3_L{}.dat", "L={}/m.dat", "ising2d_{}.txt", "u_{0}x{0}.dat"])
def test_a_file_for_each_size(tmp_path, name):
    texts = {8: "0.5 -1.5 0.001\n0.75 2 0.25", 16: "T m dm\n0.5 3 0.5"}
    paths = [write(tmp_path, text, name.format(size)) for size, text in texts.items()]
    assert read_tables(paths).rows.tolist() == ROWS


@pytest.mark.parametrize("turned", [False, True])
def test_a_workbook_with_a_row_or_a_column_for_each_size(tmp_path, turned):
    frame = pd.DataFrame([[1, 2], [3, 4.5]], index=[8, 16], columns=[0.5, 0.75])
    (frame.T if turned else frame).to_excel(tmp_path / "book.xlsx")
    rows = sorted(read_tables([tmp_path / "book.xlsx"]).rows[:, :3].tolist())
    assert rows == [[8, 0.5, 1], [8, 0.75, 2], [16, 0.5, 3], [16, 0.75, 4.5]]


def test_repeated_runs_are_averaged_and_other_encodings_read(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("# Müller\n8,1,1,0.3\n8,1,2,0.4".encode("latin-1"))
    np.testing.assert_allclose(read_tables([path]).rows, [[8, 1, 1.36, 0.24]])


def test_a_doubtful_guess_is_a_question_whose_answer_works(tmp_path):
    path = write(tmp_path, "N,T,chi,m\n16,1,2,3\n64,1,4,5")
    with pytest.raises(BadData, match=r"is 'm' the error of 'chi'.*If not, --columns 1,2,3"):
        read_tables([path])
    assert read_tables([path], list("123"), 2).rows[:, 0].tolist() == [4, 8]
    with pytest.raises(BadData, match="does N count sites"):
        read_tables([write(tmp_path, "N,T,chi\n16,1,2\n64,1,4")])
    with pytest.raises(BadData, match="name gives none"):
        read_tables([write(tmp_path, "1.5 2\n1.6 3", f"run{n}.dat") for n in (1, 2, 3)])


def test_a_column_of_sizes_outranks_the_name(tmp_path):
    rows = read_tables([write(tmp_path, "8 0.5 1\n8 0.6 2\n16 0.5 3", "up_to_L16.dat")]).rows
    np.testing.assert_equal(rows, [[8, 0.5, 1, np.nan], [8, 0.6, 2, np.nan], [16, 0.5, 3, np.nan]])


def test_columns_are_chosen_by_name_or_number(tmp_path):
    path = write(tmp_path, "L,T,m,dm,chi,dchi\n8,0.5,1,2,3,4\n8,0.6,5,6,7,8\n")
    assert read_tables([path], ["l", "2", "CHI", "6"]).rows.tolist() == [
        [8, 0.5, 3, 4],
        [8, 0.6, 7, 8],
    ]
    with pytest.raises(BadData, match="--columns"):
        read_tables([path])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",2,", ",NaN,"), "line 3: value is 'NaN'"),
        (CLEAN.replace(",2,", ",,"), "line 3: value is ''"),
        (CLEAN.replace(",2,", ","), "line 3: 3 cells"),
        (CLEAN.replace("-1.5", "#DIV/0!"), "line 2: value is '#DIV/0!'"),
        (BODY.replace("-1.5", "oops"), "line 1: value is 'oops'"),
        (CLEAN.replace("0.25", "-0.25"), "line 3: the error is negative"),
        (CLEAN.replace("0.75", "0.5"), "line 3: L = 8 and x = 0.5 again"),
        (CLEAN.replace(",", ";").replace("0.75", "1,234"), "line 3: x is '1,234'"),
        ("0.5 1 0.1\n0.6 2 0.1", "name gives none"),
        ("", "no rows of numbers"),
        ("".join(f"8 {x} 1\n" for x in range(MOST_ROWS + 1)), f"{MOST_ROWS} rows"),
        ("#" * (3 << 20), "2 MiB"),
    ],
    ids=lambda text: text[:25],
)
def test_bad_tables_are_named_with_their_line(tmp_path, text, message):
    result = command(write(tmp_path, text), "--out", tmp_path)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_frame_reads_as_its_file_does():
    frame = pd.read_csv(EXAMPLE, comment="#")
    np.testing.assert_equal(
        read_frame(frame[frame.columns[::-1]]).rows, read_tables([EXAMPLE]).rows
    )
    frame.loc[5, "ratio"] = np.nan
    with pytest.raises(BadInput, match="row 5"):
        fit(frame)


def test_the_example_gives_its_answer_and_its_figure(tmp_path):
    result = command(EXAMPLE, "--dimensionless", "--json", "--out", tmp_path)
    found = json.loads(result.stdout)
    for name, truth in (("critical_point", 1.5), ("nu", 0.8)):
        assert abs(found[name]["value"] - truth) < 3 * found[name]["error"] < 0.05
    assert found["warnings"] == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fit.csv", "fit.pdf", "fit.png"]


def test_what_cannot_be_answered_is_null(tmp_path):
    result = command(write(tmp_path, CLEAN), "--json", "--out", tmp_path)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["critical_point"], found["nu"]) == (0, None, None)
    assert "too few sizes" in found["warnings"][-1]


def test_the_figure_never_overwrites_a_table(tmp_path):
    path = write(tmp_path, CLEAN, "fit.csv")
    assert command(path, "--out", tmp_path).exit_code == 2
    assert path.read_text() == CLEAN


def test_importing_the_command_loads_nothing_heavy():
    script = "import sys, critsweep.runner.fit; print({'numpy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_no_figure_is_named_if_none_could_be_written(tmp_path):
    (tmp_path / "fit.png").mkdir()
    output = command(write(tmp_path, CLEAN), "--out", tmp_path).stdout
    assert "No figure" in output
    assert "Figure:" not in output
