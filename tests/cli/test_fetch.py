import http.server
import io
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from sigjax.cli.fetch import NAMES
from sigjax.cli.main import main
from sigjax.data import fetch
from sigjax.data.load import load_dataset


def archive(writers):
    savemat(mat := io.BytesIO(), {"features": np.ones((15, 2048), np.float32)}, do_compression=True)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        for writer in range(writers):
            for prefix in ("real", "forg"):
                file.writestr(f"../mcyt/{prefix}_{writer}.mat", mat.getvalue())
        file.writestr("../escaped.txt", "")
    return packed.getvalue()


FILES = {
    "/mcyt": archive(75),
    "/short": archive(3),
    "/cut": archive(3)[:500],
    "/page": b"\n<!DOCTYPE html><html>Quota exceeded</html>",
    "/weights": (Path(__file__).parents[1] / "features/samples/signet_legacy.pth").read_bytes(),
    "/dropped": archive(3),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = FILES.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", len(body) + (self.path == "/dropped"))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def get(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda name, path: main(
            ["fetch", name, f"--source={url}{path}", f"--output_dir={tmp_path}"]
        )
        server.shutdown()


def test_features_arrive_with_their_terms_and_only_once(get, tmp_path, capsys):
    assert get("mcyt", "/mcyt") == 0
    terms = capsys.readouterr().out
    assert "non-commercial" in terms and "Ortega-Garcia" in terms
    assert [path.name for path in tmp_path.iterdir()] == ["mcyt_signet"]
    assert load_dataset(tmp_path / "mcyt_signet").family == "mcyt"
    assert get("mcyt", "/missing") == 0
    assert "already there" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "path", "cause"),
    [
        ("mcyt", "/page", "web page"),
        ("signet", "/page", "web page"),
        ("mcyt", "/short", "not the published mcyt"),
        ("mcyt", "/cut", "truncated"),
        ("mcyt", "/dropped", "broke off"),
        ("mcyt", "/missing", "404"),
        ("signet", "/short", "/short"),
    ],
)
def test_anything_else_leaves_nothing(get, tmp_path, capsys, name, path, cause):
    assert get(name, path) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_a_download_has_a_limit(get, monkeypatch, capsys):
    monkeypatch.setattr(fetch, "MAX_DOWNLOAD_BYTES", 100)
    assert get("mcyt", "/mcyt") == 2
    assert "limit of 100" in capsys.readouterr().err


def test_weights_arrive(get, tmp_path):
    assert get("signet_f", "/weights") == 0
    assert (tmp_path / "signet_f.pth").read_bytes() == FILES["/weights"]


def test_a_file_downloaded_by_hand(tmp_path):
    (tmp_path / "a.zip").write_bytes(FILES["/mcyt"])
    assert main(["fetch", "mcyt", f"--source={tmp_path}/a.zip", f"--output_dir={tmp_path}"]) == 0
    assert len(list((tmp_path / "mcyt_signet").iterdir())) == 150


def test_every_download_can_be_named():
    assert tuple(fetch.DOWNLOADS) == NAMES
