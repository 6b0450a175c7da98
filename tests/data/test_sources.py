import gzip
import hashlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from sklearn.datasets import _openml, load_wine

from automl_bench import InputError, describe
from automl_bench.data.sources import expand_sources
from automl_bench.registry import load_registry

BUILT_IN = {
    "titanic": (891, 12, "binary"),
    "diabetes": (442, 11, "regression"),
    "iris": (150, 5, "multiclass"),
    "wine": (178, 14, "multiclass"),
    "synthetic_classification": (1000, 11, "binary"),
    "synthetic_regression": (1000, 11, "regression"),
}


def test_builtin_stands_for_the_six_data_sets():
    summaries = {name: describe(name) for name, _ in expand_sources(["builtin"], load_registry())}
    assert {
        name: (summary.rows, len(summary.columns), summary.task) for name, summary in summaries.items()
    } == BUILT_IN
    assert [column.name for column in summaries["wine"].columns[:-1]] == load_wine().feature_names


def test_synthetic_data_has_the_size_noise_and_informative_columns_asked_for(problem_from):
    problem = problem_from("synthetic_regression:rows=4000,features=6,informative=2,noise=0.3", None)
    weights, residual, *_ = np.linalg.lstsq(problem.features.values, problem.y)
    assert (np.abs(weights) > 0.05).tolist() == [True] * 2 + [False] * 4
    assert np.sqrt(residual[0] / 4000) == pytest.approx(0.3, rel=0.05)
    assert describe("synthetic_classification:classes=3") == describe("synthetic_classification:classes=3")
    assert describe("synthetic_classification:seed=1") != describe("synthetic_classification")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("titanik", "Did you mean 'titanic'"),
        ("missing.csv", "no such file"),
        (".", "is a folder"),
        ("synthetic_regression:row=5", "Did you mean 'rows'"),
        ("synthetic_regression:rows=many", "rows must be a whole number"),
        ("openml:iris", "data set's number"),
        (np.ones(3), "2 dimensions"),
        (7, "give a path"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        describe(source)


def test_a_manifest_lists_files_beside_it(write, tmp_path):
    manifest = write("name,file,target,task\nfirst,a.csv,y,binary\n,iris,,\n", "suite.csv")
    assert expand_sources([manifest], load_registry()) == [
        (str(tmp_path / "a.csv"), {"name": "first", "target": "y", "task": "binary"}),
        ("iris", {}),
    ]


def test_a_table_with_a_column_called_file_is_no_manifest(write):
    path = write("file,size,target\na.png,3,cat\nb.png,4,dog\n")
    assert expand_sources([path], load_registry()) == [(path, {})]


ARFF = b"@relation toy\n@attribute x numeric\n@attribute grade {1,2,3}\n@attribute class {a,b}\n@data\n"
ARFF += b"0.5,1,a\n?,2,b\n1.5,3,b\n" * 4
FLAGS = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
ABOUT = {
    "name": "toy",
    "version": "1",
    "status": "active",
    "format": "ARFF",
    "description": "",
    "file_id": "1",
}
FEATURES = [
    {"index": str(at), "name": name, "data_type": kind, "is_target": str(name == "class").lower(), **FLAGS}
    for at, (name, kind) in enumerate({"x": "numeric", "grade": "nominal", "class": "nominal"}.items())
]
DOWNLOAD = {"url": "http://127.0.0.1/toy.arff", "md5_checksum": hashlib.md5(ARFF).hexdigest()}
PAGES = {
    "/api/v1/json/data/7": json.dumps({"data_set_description": ABOUT | DOWNLOAD}).encode(),
    "/api/v1/json/data/features/7": json.dumps({"data_features": {"feature": FEATURES}}).encode(),
    "/api/v1/json/data/qualities/7": json.dumps({"data_qualities": {"quality": []}}).encode(),
    "/toy.arff": ARFF,
}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in PAGES else 412)
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(PAGES.get(self.path, b"")))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def send_openml_to(monkeypatch, tmp_path):
    """Every request goes to a port of this machine, and the cache starts empty."""
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    direct = build_opener(ProxyHandler({}))

    def aim(port):
        def urlopen(request):
            return direct.open(f"http://127.0.0.1:{port}{urlsplit(request.full_url).path}")

        monkeypatch.setattr(_openml, "urlopen", urlopen)

    return aim


@pytest.fixture
def stand_in():
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def dead_port():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield unanswered.getsockname()[1]


def test_openml_gives_its_target_and_categories_and_then_works_from_the_cache(
    send_openml_to, stand_in, dead_port
):
    send_openml_to(stand_in)
    summary = describe("openml:7")
    assert (summary.name, summary.rows, summary.target, summary.task) == ("toy", 12, "class", "binary")
    assert [column.kind for column in summary.columns] == ["number", "category", "category"]
    with pytest.raises(InputError, match=r"did not deliver.*not found"):
        describe("openml:8")
    send_openml_to(dead_port)
    assert describe("openml:7") == summary


def publish(monkeypatch, rows, about, missing_targets=0):
    """Change what the stand-in serves."""
    content = ARFF[: ARFF.index(b"0.5")] + rows
    about = ABOUT | DOWNLOAD | {"md5_checksum": hashlib.md5(content).hexdigest()} | about
    features = [*FEATURES[:2], FEATURES[2] | {"number_of_missing_values": str(missing_targets)}]
    monkeypatch.setitem(PAGES, "/toy.arff", content)
    for page, answer in {
        "7": {"data_set_description": about | {"default_target_attribute": "class"}},
        "features/7": {"data_features": {"feature": features}},
    }.items():
        monkeypatch.setitem(PAGES, f"/api/v1/json/data/{page}", json.dumps(answer).encode())


@pytest.mark.parametrize(
    ("about", "words"),
    [
        ({"status": "deactivated"}, "is inactive"),
        ({"warning": "labels\nare swapped"}, "labels are swapped"),
        ({"error": "truncated"}, "truncated"),
    ],
)
def test_what_openml_holds_against_a_set_is_passed_on_once(
    about, words, send_openml_to, stand_in, monkeypatch
):
    send_openml_to(stand_in)
    publish(monkeypatch, b"0.5,1,a\n2,2,b\n1,1,?\n" * 4, about, missing_targets=4)
    for _ in ("downloaded", "cached"):
        assert sum(words in warning for warning in describe("openml:7").warnings) == 1


def test_openml_rows_without_a_target_are_left_out(send_openml_to, stand_in, monkeypatch, problem_from):
    send_openml_to(stand_in)
    publish(monkeypatch, b"0.5,1,a\n7,2,?\n1.5,3,b\n2.5,1,b\n" * 4, {}, missing_targets=4)
    problem = problem_from("openml:7", None)
    assert problem.features.values[:, 0].tolist() == [0.5, 1.5, 2.5] * 4
    assert "Left out 4 rows with no value for the target 'class'." in problem.notes


def test_a_sparse_openml_set_has_zeros_and_first_labels(
    send_openml_to, stand_in, monkeypatch, cells, problem_from
):
    send_openml_to(stand_in)
    publish(monkeypatch, b"{0 0.5}\n{}\n{0 ?,1 ?,2 b}\n{1 3,2 b}\n" * 3, {"format": "Sparse_ARFF"})
    assert cells("openml:7") == {
        "x": [0.5, 0, None, 0] * 3,
        "grade": ["1", "1", None, "3"] * 3,
    }
    problem = problem_from("openml:7", None)
    assert [problem.classes[int(code)] for code in problem.y] == ["a", "a", "b", "b"] * 3


def test_an_openml_set_that_cannot_be_parsed_is_refused(send_openml_to, stand_in, monkeypatch):
    send_openml_to(stand_in)
    publish(monkeypatch, b"0.5,9,a\n", {})
    with pytest.raises(InputError, match=r"did not deliver.*nominal"):
        describe("openml:7")


def test_without_a_network_openml_says_so_without_waiting(send_openml_to, dead_port, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    send_openml_to(dead_port)
    with pytest.raises(InputError, match="OpenML cannot be reached"):
        describe("openml:7")
    assert waits == []
