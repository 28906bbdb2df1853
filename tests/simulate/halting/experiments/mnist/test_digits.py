import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from simulate import halting
from simulate.halting.experiments.mnist import download
from simulate.halting.experiments.mnist.digits import located


@pytest.fixture(scope="module")
def arrays():
    images, labels = located("sample").digits().train
    images, labels = images.reshape(-1, 28, 28), labels.astype(np.uint8)
    return {"x_train": images[::20], "y_train": labels[::20], "x_test": images[1::40], "y_test": labels[1::40]}


@pytest.fixture(scope="module")
def idx(arrays):
    contents = (bytes([0, 0, 8, a.ndim]) + np.array(a.shape, ">u4").tobytes() + a.tobytes() for a in arrays.values())
    return dict(zip(download.IDX_FILES, map(gzip.compress, contents), strict=True))


def times(data):
    result = halting.mnist(step=0.2, eps=[0.7, 0.1], data=data, trials=3, seed=0)
    return result.times.tolist(), result.accuracy.tolist()


@pytest.fixture
def expected(arrays, tmp_path):
    np.savez(tmp_path / "keras.npz", **arrays)
    return times(tmp_path / "keras.npz")


@pytest.fixture
def mirrors(idx, tmp_path, monkeypatch):
    """Points the download at a loopback server, where the first part of a path says how it misbehaves."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            how, name = self.path[1:].split("/")
            asked.append(how)
            body = idx[name][::-1] if how == "wrong" else idx[name]
            self.send_response(int(how) if how.isdecimal() else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:-9] if how == "cut" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(download.FOLDER_VARIABLE, str(tmp_path / "cache"))
        monkeypatch.setattr(
            download, "IDX_FILES", {name: hashlib.sha256(body).hexdigest() for name, body in idx.items()}
        )

        def use(*hows):
            monkeypatch.setattr(download, "MIRRORS", [f"http://127.0.0.1:{server.server_port}/{how}/" for how in hows])
            return asked

        yield use
        server.shutdown()


def test_the_sample_is_five_hundred_of_each_digit():
    digits = located("sample").digits()
    assert np.bincount(digits.train.labels).tolist() == [500] * 10
    assert (
        len(np.unique(digits.drawn(2500, np.random.default_rng(0)).images, axis=0)) == 5000
    )  # no test image is trained on


def test_the_next_mirror_is_tried_and_a_download_is_kept_and_mended(mirrors, expected, tmp_path):
    asked = mirrors("403", "wrong", "cut", "good")
    assert times("full") == expected
    asked.clear()
    assert (times("full"), asked) == (expected, [])
    (tmp_path / "cache" / "t10k-labels-idx1-ubyte.gz").write_bytes(b"damaged")
    assert (times("full"), asked.count("good")) == (expected, 1)


@pytest.mark.parametrize(("how", "cause"), [("503", "HTTP 503"), ("wrong", "wrong checksum"), ("cut", "Error")])
def test_a_failed_download_says_what_to_do_and_leaves_no_file(mirrors, tmp_path, how, cause):
    mirrors(how)
    with pytest.raises(OSError, match=f'{cause}.*t10k-labels.*cache.*data="sample"'):
        times("full")
    assert not list((tmp_path / "cache").glob("*"))


def test_every_usual_form_of_the_files_gives_the_same_result(arrays, idx, expected, tmp_path):
    for folder in "packed", "torch/MNIST/raw":
        (tmp_path / folder).mkdir(parents=True)
    for name, content in idx.items():
        (tmp_path / "packed" / name).write_bytes(content)
        (tmp_path / "torch/MNIST/raw" / name[:-3].replace("-idx", ".idx")).write_bytes(gzip.decompress(content))
    other = {
        f"{part.title()}_{name}": array
        for part in ("train", "test")
        for name, array in (
            ("images", arrays[f"x_{part}"].reshape(-1, 784) / 255),
            ("labels", np.eye(10)[arrays[f"y_{part}"]]),
        )
    }
    np.savez(tmp_path / "scaled.npz", **other)
    for data in "packed", "packed/train-images-idx3-ubyte.gz", "torch", "scaled.npz":
        assert times(tmp_path / data) == expected


def test_bad_files_are_refused_with_the_cause(arrays, idx, tmp_path):
    name, whole = next(iter(idx.items()))
    for other, content in idx.items():
        (tmp_path / other).write_bytes(content)
    for content, cause in (
        (gzip.compress(gzip.decompress(whole)[:-1]), "truncated"),
        (whole[:-30], "ended"),
        (b"<html>", "IDX"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            times(tmp_path)
    changes = {
        "pixels": {"x_train": arrays["x_train"] - 33.0},
        "0 to 9": {"y_test": arrays["y_test"] + 1},
        "shape": {"y_train": [1]},
    }
    for cause, change in changes.items():
        np.savez(tmp_path / f"{cause}.npz", **arrays | change)
        with pytest.raises(ValueError, match=cause):
            times(tmp_path / f"{cause}.npz")
    with pytest.raises(ValueError, match="nothing at"):
        times(tmp_path / "absent")
