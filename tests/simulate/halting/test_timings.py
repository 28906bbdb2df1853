import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simulate
from simulate import halting
from simulate.cli.main import main

TIMES = [0.36, 1.05, 0.4, 2.0, 0.47]
FORMS = {
    "bare": "0.36\n1.05\n0.4\n2\n0.47",
    "words": "0.360000 nan\n1.050000 total\n0.400000 1984\n2.000000 new york\n0.470000 it's, so",
    "words first": "new york 0.36\ncat 1.05\na b c 0.4\ndog 2\ncow 0.47\n",
    "header": '\ufeffWord,Seconds\r\na,0.36\r\n"b, c",1.05\r\n,\r\nd,.4\r\ne,2\r\nf,4.7E-01\r\n\r\n',
    "title": "Search times;;\n;;\ntrial;Dauer;word\n1;0,36;a\n2;1,05;b\n3;0,4;c\n4;2;d\n5;0,47;e\n",
    "tabs": "size\ttime (s)\n7\t0.36\n9\t1.05\n3\t0.4\n8\t2\n1\t0.47\n",
    "decimal commas": "0,36\n1,05\n0,4\n2\n0,47\n",
    "quoted": 'duration\n"0,36"\n"1,05"\n"0,4"\n2\n"0,47"\n',
    "comments": "# 5 runs\n# size seconds\n7 0.36\n9 1.05\n# a pause\n3 0.4\n8 2\n1 0.47\n",
    "pandas": ",0\n0,0.36\n1,1.05\n2,0.4\n3,2.0\n4,0.47\n",
    "pandas, no index": "0\n0.36\n1.05\n0.4\n2.0\n0.47\n",
    "units beside hits": "query,search time,hits\na,0.36 sec,12\nb,1.05 sec,40\nc,0.4 sec,7\nd,2 sec,9\ne,0.47 sec,3",
    "units beside a counter": "1,0.36s\n2,1.05s\n3,0.4s\n4,2s\n5,0.47s\n",
    "hashtags": "query,time\n#a,0.36\n#metoo,1.05\nc,0.4\nd,2\ne,0.47\n",
    "comma in a name": "Zeit, s\n0,36\n1,05\n0,4\n2,0\n0,47\n",
    "title over one column": "Search times\nvalue\n0.36\n1.05\n0.4\n2\n0.47\n",
    "banner": "########\n# times\n########\n0.36\n1.05\n0.4\n2\n0.47\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "times.csv").write_bytes(text.encode())
        return halting.read_timings(tmp_path / "times.csv", **options).times.tolist()

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_times(read, form):
    assert read(FORMS[form] + ("\n0.5 x" * 9 if form == "words" else ""))[:5] == TIMES


@given(st.lists(st.floats(0, 1e9), min_size=4, unique=True), st.sampled_from(",;\t"), st.booleans())
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, times, separator, commas):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    cells = [f"{time:.17e}".replace(".", ",."[not commas]) for time in times]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("query", "time"), *(("a; b, c", cell) for cell in cells)])
    assert halting.read_timings(path).times.tolist() == times


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("seconds\n", "no column holds numbers"),
        ("0.5\n0.5\n0.5\n", "constant"),
        ("0.5\n", "two or more"),
        ("0.3\n\nslow\n0.5\n0.7\n", "line 3: 'slow'"),
        ("seconds\nn/a\n0.5\n0.7\n", "line 2: 'n/a'"),
        ("seconds,word\nslow,a\n0.5,b\n0.7,c\n", "line 2: 'slow'"),
        ("0.3\n#N/A\n0.5\n0.7\n", "line 2: '#N/A'"),
        ("t,word\n0.3,a\n,b\n0.5,c\n", "line 3: an empty cell"),
        ("0.3\n-1\n0.5\n", "line 2: '-1'"),
        ("0.3\n1e999\n0.5\n", "line 2"),
        ("0.3 s\n400 ms\n0.5 s\n", "line 2: the unit"),
        ("a,0.3\nb,0.4\nc,0.5\nTotal,1.2\n", "line 4 sums"),
        ("a,b\n0.3,7\n0.4,3\n0.5,9\n", r"1 \(a\), 2 \(b\).*--column"),
        ("3,36\n7,41\n2,55\n", "one number or two"),
        ("ms;word\n1,234;a\n987;b\n2,100;c\n", "line 2.*decimals or thousands"),
        ('0.3,"a\n0.4,b\n0.5,c"\n0.6,d\n0.7,e\n', "line 1.*quotation"),
        ("0.3\n0.4\n0,5\n0.6\n", "line 3"),
        ("trial,elapsed time\n1,00:00:00.45\n2,00:00:00.55\n3,00:00:00.74\n", "line 2: '00:00:00.45'"),
        ("Duration (mm:ss),hits\n00:45,12\n00:55,40\n01:14,7\n", "line 2: '00:45'"),
        ("a,0m1.5s,12\nb,0m2.5s,40\nc,0m1.7s,7\n", "columns 2 .*, 3"),
        ("1,fast\n2,slow\n3,fast\n", "only counts the rows"),
        ("time,RT\n" + "".join(f"{n * 7.3},0.{n % 4 + 3}\n" for n in range(12)), r"1 \(time\), 2 \(RT\)"),
        ("0.3s\n400ms\n0.5s\n", "line 2: the unit"),
        ("time\n0.45\n####\n0.74\n0.41", "line 3: '####'"),
        ("#NV\n0.45\n0.74\n0.41", "line 1: '#NV'"),
        ("0.45\n#¡VALOR!\n0.74\n0.41", "line 2: '#¡VALOR!'"),
        ("size time\n7 0.36\n#9 1.05\n3 0.4\n", "line 3 may be data or a comment"),
        ("Wort;Zeit (ms)\na;850\nb;1.125\nc;920\nd;1.340", "line 3.*decimals or thousands"),
        ("Wartezeit, Tage\n0,45\n0,5\n1,25\n0,74", "line 2.*one number or two"),
        ("query,time\na,0.45\nb,0.55\nc,0.74\n,1.74", "line 5 sums"),
        ("a;0,45\nb;0,55\nc;0,74\nSumme;1,74", "line 4 sums"),
        ("a,0.45\nb,0.55\nc,0.74\nTotal,1.74\nCount,3", "line 4 sums"),
        ("a,0.45\nb,0.55\nc,0.74\nMean,0.58\nSD,0.147", "line 4 sums"),
        ("a,0.45\nb,0.55\nc,0.74\nkeskiarvo,0.58\nhajonta,0.12", "line 4 sums"),
        ("0.45\n0.55\n0.74\n\n0.58", "line 5 sums"),
        ("time\noops\n0.45\n0.55\n0.74", "line 2: 'oops'"),
        ("elapsed time (s)\noops\n0.45\n0.55\n0.74", "line 2: 'oops'"),
        ("0\n12\n15\n11\n", "line 1 may be data"),
    ],
)
def test_a_doubtful_file_gets_a_message_with_the_line_or_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=f"times.csv.*{cause}"):
        read(text)


def test_a_last_time_that_equals_the_mean_by_chance_is_kept(read):
    assert read("a,0.45\nb,0.55\nc,0.74\nd,0.58") == [0.45, 0.55, 0.74, 0.58]
    assert read("3\n6\n2\n5\n4\n2\n") == [3, 6, 2, 5, 4, 2]


def test_options_settle_what_the_file_leaves_open(read):
    assert read("a,b\n0.3,7\n0.4,3\n", column="B") == read("a,b\n0.3,7\n0.4,3\n", column=2) == [7, 3]
    assert read("3,36\n7,41\n2,55\n", decimal=",") == [3.36, 7.41, 2.55]
    assert read("1,234\n987\n2,100\n", decimal=".") == read('"1,234.0"\n987\n"2,100"\n') == [1234, 987, 2100]
    assert read("850\n1.125\n920\n", decimal=",") == [850, 1125, 920]
    assert read("0.850\n1.125\n2\n")[1] == read("1.125\n2.340\n")[0] == 1.125


def test_the_command_prints_the_moments_and_keeps_names_as_text(tmp_path, capsys):
    times, paths = (
        np.random.default_rng(0).gumbel(5, 1, 500),
        [tmp_path / name for name in ("=1+1 $_{a$.txt", "_b.txt")],
    )
    for path in paths:
        np.savetxt(path, times)
    assert main(["timings", *map(str, paths), "--out", str(tmp_path)]) == 0
    printed = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines() if line)
    expected = {
        "n": 500,
        "mean": times.mean(),
        "sd": times.std(),
        "skewness": stats.skew(times),
        "kurtosis": stats.kurtosis(times) + 3,
    }
    assert {name: float(printed[name]) for name in expected} == pytest.approx(expected, rel=1e-5)
    assert (tmp_path / "timings_analysis.csv").read_text().splitlines()[1].startswith("'=1+1 $_{a$.txt,")
    assert main(["timings", str(tmp_path / "absent.txt"), "--out", str(tmp_path)]) == 2


def test_the_commands_suit_the_step_to_the_batch_and_name_the_eps_that_was_given(tmp_path, capsys, monkeypatch):
    assert main(["qr", "--eps", "1e-200", "--out", str(tmp_path)]) == 2
    assert "1e-200" in capsys.readouterr().err
    steps = []
    monkeypatch.setattr("simulate.cli.halting._run", lambda run, arguments, groups, *rest: steps.append(list(groups)))
    for size in "1", "10":
        main(["mnist", "--data", "sample", "--batch-size", size])
    assert steps == [["step 0.02"], ["step 0.02", "step 0.2"]]


@pytest.mark.parametrize(
    "flags",
    [
        "qr --N 20 --ensemble BE QUE",
        "cg --N 20 --M 30 --eps 1e-3 1e-6",
        "spin-glass --N 12 --step 0.1 --fields 2",
        "mnist --data sample --step 0.2 --eps 0.7 0.1",
    ],
)
def test_an_experiments_command_writes_what_it_prints(flags, tmp_path, capsys):
    assert main([*flags.split(), "--trials", "60", "--jobs", "1", "--out", str(tmp_path)]) == 0
    stem = tmp_path / flags.split()[0].replace("-", "_")
    first, rows = (
        simulate.load(f"{stem}.npz")[0],
        list(csv.DictReader(stem.with_suffix(".csv").read_text().splitlines())),
    )
    assert [float(row["mean"]) for row in rows if row["label"] == first.label] == first.mean.tolist()
    assert "kurtosis" in capsys.readouterr().out
    assert stem.with_suffix(".png").stat().st_size > 10_000
