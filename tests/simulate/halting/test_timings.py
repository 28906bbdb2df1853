import csv
import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulate import halting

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
    "units beside hits": "query,time,hits\na,0.36 sec,12\nb,1.05 sec,40\nc,0.4 sec,7\nd,2 sec,9\ne,0.47 sec,3",
    "units between spaces": "word time\na 0.36 s\nb 1.05 s\nc 0.4 s\nd 2 s\ne 0.47 s",
    "decimal commas between spaces": "a 0,36\nb 1,05\nc 0,4\nd 2\ne 0,47",
    "settings above": "Subject,12\nAge,31\nword,TIME \na,0.36\nb,1.05\nc,0.4\nd,2\ne,0.47",
    "dates": "time,value\n" + "".join(f"2024-03-0{n} 12:00,{time}\n" for n, time in enumerate(TIMES, 1)),
    "R": '"size" "time"\n"1" 7 0.36\n"2" 9 1.05\n"3" 3 0.4\n"4" 8 2\n"5" 1 0.47\n',
    "no name over the index": "size,time\n0,7,0.36\n1,9,1.05\n2,3,0.4\n3,8,2.0\n4,1,0.47\n",
    "the same, with a closing mark": "size;time;\na;7;0.36;\nb;9;1.05;\nc;3;0.4;\nd;8;2;\ne;1;0.47;\n",
    "a closing mark in the rows": "time,size\n0.36,7,\n1.05,9,\n0.4,3,\n2,8,\n0.47,1,\n",
    "a line break in a cell": 'word,time\n"a,\nb",0.36\nc,1.05\nd,0.4\ne,2\nf,0.47',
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
        ("seconds,word\nslow,a\n0.5,b\n0.7,c\n", "line 2: 'slow'"),
        ("0.3\n-1\n0.5\n", "line 2: '-1'"),
        ("0.3\n1e999\n0.5\n", "line 2"),
        ("0.3 s\n400 ms\n0.5 s\n", "line 2: the unit"),
        ("a,0.3\nb,0.4\nc,0.5\nTotal,1.2\n", "line 4 has the label 'Total'"),
        ("a,b\n0.3,7\n0.4,3\n0.5,9\n", r"1 \(a\), 2 \(b\).*--column"),
        ("3,36\n7,41\n2,55\n", "one number or two"),
        ("ms;word\n1,234;a\n987;b\n2,100;c\n", "line 2.*decimals or thousands"),
        ('0.3,"a\n0.4,b\n0.5,c"\n0.6,d\n0.7,e\n', "line 1.*quotation"),
        ("0.3\n0.4\n0,5\n0.6\n", "line 3"),
        ("trial,elapsed time\n1,00:00:00.45\n2,00:00:00.55\n3,00:00:00.74\n", "line 2: '00:00:00.45'"),
        ("Duration (mm:ss),hits\n00:45,12\n00:55,40\n01:14,7\n", "--column"),
        ("a,0m1.5s,12\nb,0m2.5s,40\nc,0m1.7s,7\n", "columns 2 .*, 3"),
        ("1,fast\n2,slow\n3,fast\n", "row counter"),
        ("time,RT\n" + "".join(f"{n * 7.3},0.{n % 4 + 3}\n" for n in range(12)), r"1 \(time\), 2 \(RT\)"),
        ("0.3s\n400ms\n0.5s\n", "line 2: the unit"),
        ("time\n0.45\n####\n0.74\n0.41", "line 3: '####'"),
        ("#NV\n0.45\n0.74\n0.41", "line 1: '#NV'"),
        ("0.45\n#¡VALOR!\n0.74\n0.41", "line 2: '#¡VALOR!'"),
        ("size time\n7 0.36\n#9 1.05\n3 0.4\n", "line 3 may be data or a comment"),
        ("Wort;Zeit (ms)\na;850\nb;1.125\nc;920\nd;1.340", "line 3.*decimals or thousands"),
        ("Wartezeit, Tage\n0,45\n0,5\n1,25\n0,74", "line 2.*one number or two"),
        ("query,time\na,0.45\nb,0.55\nc,0.74\n,1.74", "line 5 alone has no label"),
        ("a;0,45\nb;0,55\nc;0,74\nSumme;1,74", "line 4 has the label"),
        ("a,0.45\nb,0.55\nc,0.74\nTotal,1.74\nCount,3", "line 4 has the label"),
        ("a,0.45\nb,0.55\nc,0.74\nMean,9\nSD,0.147", "line 4 has the label"),
        ("time,query\n9,Grand total\n0.45,a\n0.55,b", "line 2 has the label"),
        ("run,time\n1,0.4\n2,0.5\nmean,0.45\n3,0.6\n4,0.9", "line 4 has the label 'mean'"),
        ("name,time\nf,4\nf,6\nf_mean,5\ng,7\ng,9", "line 4 has the label 'f_mean'"),
        ("name,real_time\nf_mean,5\nf_median,4\nf_stddev,1\ng,7", "line 4 has the label"),
        ("h,T\n0.2,31\n0.1,65\n0.2,40", r"1 \(h\), 2 \(T\).*column="),
        ("rt,trial_index,time_elapsed\n31,0,35\n65,1,104\n40,2,150", r"1 \(rt\), 3 \(time_elapsed\).*column="),
        ("name,time,time_unit\nf,900,ns\nf,1.2,us\nf,800,ns", "line 3: the unit"),
        ("word,time\ncat,0,36\ndog,1,05\ncow,0,47", "--column"),
        ("word,time\ncat,1\ndog,2\ncow,0,47\nhen,4\nowl,3", "line 4 has 3 cells"),
        ("cat 0.3\niphone 7 0.4\ndog 0.5\ncow 0.6", "line 2 has 3 cells"),
        ("word,time\ncat,0.3\ndog,0.4\ncow,0.5\nExported today", "line 5"),
        ("1.234\n2.345\n" + '"1,234"', "decimals or thousands"),
        ('Report\n""\n0.3\n0.4', "a gap or a missing time"),
        ("[\n  0.3,\n  0.4\n]", "JSON"),
        ('{"time": 0.3}\n{"time": 0.4}', "JSON"),
        ("time\n3\n4".encode("utf-16").decode("latin-1"), "UTF-8"),
        ("time\noops\n0.45\n0.55\n0.74", "line 2: 'oops'"),
        ("elapsed time (s)\noops\n0.45\n0.55\n0.74", "line 2: 'oops'"),
        ("0\n12\n15\n11\n", "line 1 may be data or a header"),
        ("N,solve\n100,0.5\n200,slow\n400,slow\n800,slow\n", r"1 \(N\), 2 \(solve\).*column="),
        ("100;0.5\n200;slow\n400;slow\n800;stuck\n", "columns 1 .*, 2 .*column="),
        ("N,steps\n10,1\n20,2\n40,3\n", r"1 \(N\), 2 \(steps\).*column="),
        ("steps,N\n1,10\n2,20\n3,40\n", r"1 \(steps\), 2 \(N\).*column="),
        ("time,value\n1700000000,0.5\n1700000001,0.7\n1700000005,0.9", "column="),
        ("name,t\nbob,DNF\nal,0.7\njo,0.9\nx,1.1", "line 2: 'DNF'"),
        ("name,T\nbob,.\nal,0.7\njo,0.9\nx,1.1", "line 2: '.'"),
        ("Report\nname,T\nbob,slow\nal,ill\njo,0.9\nx,1.1\ny,2\nz,3", "line 3: 'slow'"),
        ("name,T\nbob,NaN\nal,slow\njo,0.9\nx,1.1\ny,2", "line 3: 'slow'"),
        ("100,200\n0.5,0.25\n0.7,0.35\n0.9,0.45", "line 1 may be data or a header.*column="),
        (",100\n0,0.5\n1,0.7\n2,0.9", "line 1 may be data or a header.*column="),
        ("time\n3,51\n1,63\n0,45\n2,17", "one number or two.*decimal="),
    ],
)
def test_a_doubtful_file_gets_a_message_with_the_line_or_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=f"times.csv.*{cause}"):
        read(text)


@given(st.lists(st.integers(4, 20), min_size=3, max_size=15, unique=True), st.sampled_from([sum, np.mean, max]))
def test_no_arithmetic_makes_a_time_a_summary(tmp_path_factory, times, statistic):
    path, times = tmp_path_factory.getbasetemp() / "honest.csv", [*times, float(statistic(times))]
    path.write_text("".join(f"query{n},{time},ns\n" for n, time in enumerate(times)))
    assert halting.read_timings(path).times.tolist() == times


@pytest.mark.parametrize(
    "labels", ["a median total b", "Anna Max Bob Max", "k l m n", "sum sum mean mean", "f f_mean g h"]
)
def test_a_query_or_a_name_is_no_summary(read, labels):
    assert read("".join(map("{},{}\n".format, labels.split(), (1, 2, 3, 6), strict=True))) == [1, 2, 3, 6]
    assert read("1\n2\n3\n6") == [1, 2, 3, 6]


@pytest.mark.parametrize("missing", ["NaN", "NaT", "NA", "null", "#N/A", '""'])
@pytest.mark.parametrize("layout", ["{}", "a,{}", "{}\tword", "word {}"])
def test_a_missing_time_is_an_unhalted_run(read, layout, missing):
    rows = "\n".join(layout.format(cell) for cell in (missing, 0.5, missing, 1.5, 2.5, missing))
    expected = [np.nan, 0.5, np.nan, 1.5, 2.5, np.nan]
    np.testing.assert_array_equal(read(layout.format("time") + "\n" + rows, column="time"), expected)
    if missing != '""':
        np.testing.assert_array_equal(read(rows), expected)


@pytest.mark.parametrize("index", [list("abcde"), range(5)])
@pytest.mark.parametrize(
    "summary", [pd.DataFrame.describe, lambda e: e.agg(["sum", "mean", "var"]), lambda e: e.agg(["min", "max"])]
)
def test_what_pandas_appends_as_a_summary_is_refused_by_its_first_row(read, index, summary):
    runs = pd.DataFrame({"time": TIMES}, index=index)
    with pytest.raises(ValueError, match=f"line 7 has the label '{summary(runs).index[0]}'"):
        read(pd.concat([runs, summary(runs)]).to_csv())


@pytest.mark.parametrize("below", ["", "Outliers,0\nSkipped,2"])
@pytest.mark.parametrize(
    "label", ["All", "Gesamtergebnis", "Total runtime", "Mean RT (ms)", "Grand Total", "Total", "Average of all runs"]
)
def test_a_summary_is_told_by_its_label(read, label, below):
    for names in "abcd", "abab":
        rows = "".join(map("{},{}\n".format, names, (1.5, 2.5, 1, 2), strict=True))
        with pytest.raises(ValueError, match=f"line 6 has the label '{label[:7]}"):
            read(f"name,time\n{rows}{label},7\n{below}")


@given(st.lists(st.sampled_from(["mean", "knn", "median", "total", "All"]), min_size=1, max_size=3), st.booleans())
def test_a_label_that_recurs_is_a_category(tmp_path_factory, methods, in_blocks):
    path, methods = tmp_path_factory.getbasetemp() / "methods.csv", sorted(methods * 2) if in_blocks else methods * 2
    path.write_text("method,time\n" + "".join(f"{method},{n}.5\n" for n, method in enumerate(methods)))
    assert halting.read_timings(path).times.tolist() == [n + 0.5 for n in range(len(methods))]


def test_a_summary_of_each_group_is_no_category(read):
    for rows in "a,7\nb,2\nMean,3\nc,4\nd,5\nMean,6", "a,1\na,2\nTotal,3\nb,4\nb,5\nTotal,9":
        with pytest.raises(ValueError, match="has the label"):
            read(rows)


def test_an_empty_cell_in_the_last_row_is_no_total(read):
    assert read("A,B\n0.5,0.3\n0.6,0.1\n0.8,", column="A") == read("time,note\n0.5,a\n0.6,b\n0.8,") == [0.5, 0.6, 0.8]
    assert read("A,B\n0.5,0.3\n0.6,0.1\n,0.8", column="B") == [0.3, 0.1, 0.8]


@pytest.mark.parametrize("other", ["response_ms", "solveMs", "wall (s)", "cputime", "elapsed_total", "minutes"])
def test_a_column_named_time_is_not_taken_beside_another_time(read, other):
    with pytest.raises(ValueError, match="column="):
        read(f"time,{other}\n12,0.5\n15,0.7\n19,0.9")


@pytest.mark.parametrize("other", ["h", "items", "timestamp", "sentiment", "steps"])
def test_a_column_named_time_is_taken_beside_parameters(read, other):
    assert read(f"time,{other}\n12,0.5\n15,0.7\n19,0.9") == [12, 15, 19]


def test_names_may_be_numbers(read):
    sizes = pd.DataFrame({100: TIMES[::-1], 200: TIMES})
    pivot = sizes.rename_axis("trial").to_csv()
    for text in pivot, "Report\n" + pivot, sizes.to_csv(), sizes.to_csv(index=False):
        assert read(text, column="200") == TIMES
    assert read(pivot, column=3) == read("Report,,\n" + pivot, column=3) == TIMES


@pytest.mark.parametrize("separator", ",;\t")
def test_a_row_of_empty_cells_is_a_missing_time_between_rows_of_numbers(read, separator):
    runs = pd.DataFrame({"size": [None, 7, None, None, 9, 3], "time": [None, 0.5, None, None, 0.7, 1.2]})
    text = runs.to_csv(index=False, sep=separator)
    np.testing.assert_array_equal(read(text), runs["time"])
    np.testing.assert_array_equal(read(text + f"{separator}\n" * 2), runs["time"])


def test_a_blank_row_is_a_gap(read):
    for text in "time\n1.5\n\n2\n \t\n3\n\n", "q,time\na,1.5\n,\nb,2\nc,3", "run,time\n1,1.5\n,\n2,2\n3,3":
        assert read(text) == [1.5, 2, 3]
    assert read("Report,\n,\n7,1.5\n\n9,2\n4,3", column=2) == [1.5, 2, 3]


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [("Unit", "ms/op", "us/op"), ("unit", "hr", "min"), ("timeUnit", "d", "wk"), ("scale", "ms", "s")],
)
def test_units_are_never_mixed(read, name, one, other):
    assert read(f"{name},n,Score\n{one},1,1.5\n{other},1,NA\n{one},1,2.5", column="Score")[::2] == [1.5, 2.5]
    with pytest.raises(ValueError, match=r"line 3: the unit.*by="):
        read(f"{name},n,Score\n{one},1,1.5\n{other},1,250\n{one},1,2.5", column="Score")


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("columns", [["time"], ["age", "time"]])
@pytest.mark.parametrize("index", [[3, 1, 2, 0, 4], [list("aabbc"), [0, 1, 0, 1, 0]], [[7] * 5, [8] * 5, [*range(5)]]])
def test_a_header_may_be_short_of_the_labels_of_its_rows(read, separator, columns, index):
    runs = pd.DataFrame({"age": [30, 31, 33, 35, 37], "time": TIMES}, index=index)[columns]
    assert read(runs.to_csv(index_label=False, sep=separator), column="time") == TIMES


def test_the_layouts_of_common_programs(read):
    eprime = "STRING\tINTEGER\tSTRING\nEXPNAME\tSUBJECT\tVARIABLE\n1\t1\t1\nName\tSubject\tCue.RT\n"
    eprime += "x\t4\t31\nx\t4\t65\nx\t4\t40"
    assert read(eprime, column="Cue.RT") == read(eprime, column=3) == [31, 65, 40]
    assert read('"size"\t"time"\n"a"\t7\t31\n"b"\t9\t65\n"c"\t3\t40', column="time") == [31, 65, 40]
    rows = [("f", 4), ("f", 6), ("f_mean", 5), ("f_stddev", 1.4), ("g", 7), ("g", 9), ("g_mean", 8), ("g_cv", 0.2)]
    google = "name,real_time,cpu_time,time_unit\n" + "".join(f'"{name}",{time},3,ns\n' for name, time in rows)
    backwards = "\n".join(",".join(line.split(",")[::-1]) for line in google.replace("real_", "Real ").splitlines())
    assert read(google, column="real_time") == read(backwards, column="real_time") == [4, 6, 7, 9]


def test_times_may_be_missing_from_most_rows(read):
    np.testing.assert_array_equal(read("screen,rt\na,31\nb,65\n" + "c,\n" * 6), [31, 65] + [np.nan] * 6)


def test_a_title_is_no_header_that_lacks_the_labels_of_the_rows(read):
    assert read("Times\n83 1\n66 2\n75 3\n41 4") == read("Times\nrun;rt\n1;83\n2;66\n3;75\n4;41") == [83, 66, 75, 41]


@given(
    st.lists(st.sampled_from([*'01,;.#" \t\n\n', "2\n", "time", "NA", "ms", "Total", "-"]), max_size=25).map("".join)
)
def test_any_text_gives_times_or_a_message_that_names_the_file(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "odd.csv").write_text(text)
    try:
        outcome = halting.read_timings(path).label
    except ValueError as error:
        outcome = str(error)
    assert "odd.csv" in outcome


def test_groups_are_samples_with_a_unit_each(tmp_path):
    (path := tmp_path / "t.csv").write_text("op,size,time,unit\nsort,7,1,s\nmean,7,20,ms\nsort,7,3,s\nmean,7,40,ms\n")
    samples = halting.read_timings(path, by=["Op", 2])
    assert [(one.label, one.mean) for one in samples] == [
        ("t.csv, op = sort, size = 7", 2),
        ("t.csv, op = mean, size = 7", 30),
    ]
    assert samples[1].settings["group"] == {"op": "mean", "size": "7"}
    for by in "time", "absent", 5:
        with pytest.raises(ValueError, match="by must"):
            halting.read_timings(path, column="time", by=by)


def test_our_own_samples_are_read_back_and_never_pooled(tmp_path):
    result, path = halting.qr(8, eps=[1e-2, 1e-8], trials=30, seed=0, max_steps=25), tmp_path / "trials.csv"
    assert result.unhalted[1] > 0
    result.to_csv(path)
    np.testing.assert_array_equal([one.times for one in halting.read_timings(path, by="eps")], result.times.T)
    for options in {}, {"column": "time"}, {"by": "label"}:
        with pytest.raises(ValueError, match=r"line 32.*by="):
            halting.read_timings(path, **options)
    result.by_tolerance()[1].to_csv(path)
    np.testing.assert_array_equal(halting.read_timings(path).times, result.times[:, 1])
    path.write_text(path.read_text() + "GUE,1e-08,0,7.0,0.1\n")
    with pytest.raises(ValueError, match=r"line 32.*by="):
        halting.read_timings(path, by="eps")


def test_what_lies_far_down_a_file_counts(read):
    assert read("time,note\n" + "7,\n" * 2500 + "8,late")[-1] == 8
    assert read("w;time\n" + "a;7\n" * 2500 + "b;1,5")[-1] == 1.5
    for text, cause in ("1.125\n" * 2500 + "850", "thousands"), ("a,7\n" * 2500 + "Total,9", "line 2501"):
        with pytest.raises(ValueError, match=cause):
            read(text)


def test_memory_does_not_grow_with_the_other_columns(tmp_path):
    (path := tmp_path / "wide.csv").write_text("".join(f"{'x' * 400},0.{n}\n" for n in range(1, 20_000)))
    tracemalloc.start()
    halting.read_timings(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 1.5


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="it names a pipe by its descriptor")
def test_a_pipe_is_read_whole():
    source, sink = os.pipe()
    os.write(sink, b"3\n5\n" * 2500)
    os.close(sink)
    assert halting.read_timings(f"/dev/fd/{source}").times.tolist() == [3, 5] * 2500
    os.close(source)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("a,b\n0.3,7\n0.4,3\n", column="B") == read("a,b\n0.3,7\n0.4,3\n", column=2) == [7, 3]
    assert read("3,36\n7,41\n2,55\n", decimal=",") == [3.36, 7.41, 2.55]
    assert read("1,234\n987\n2,100\n", decimal=".") == read('"1,234.0"\n987\n"2,100"\n') == [1234, 987, 2100]
    assert read("850\n1.125\n920\n", decimal=",") == [850, 1125, 920]
    assert read("0.850\n1.125\n2\n")[1] == read("1.125\n2.340\n")[0] == 1.125


def test_decimal_commas_under_a_single_name_cannot_be_row_labels_if_they_repeat(tmp_path):
    (tmp_path / "times.csv").write_text("Zeit (s)\n1,36\n2,41\n1,52\n")
    assert halting.read_timings(tmp_path / "times.csv").times.tolist() == [1.36, 2.41, 1.52]
