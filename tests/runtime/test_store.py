import os
import pickle
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from aerloom import InputError
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.runtime import store as stores
from aerloom.runtime.store import Store


def reopened(folder):
    (store := Store(folder)).find_earlier()
    return store


def filled(folder, count=4):
    store = Store(folder)
    for number in range(count):
        store.write((Window(0, 0, number, 1), Kept(np.full(1000, number))), store.key_of(number))
    store.flush()
    return store, next(folder.iterdir())


def test_a_stored_part_leaves_the_memory_and_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "CACHE_BYTES", 0)
    store, kept = Store(tmp_path), Kept(np.arange(50_000))
    store.write([kept])
    assert len(pickle.dumps(kept)) < 500
    assert np.array_equal(pickle.loads(pickle.dumps(kept)).get(), np.arange(50_000))


def test_a_file_cut_or_spoiled_anywhere_gives_only_whole_results(tmp_path):
    store, path = filled(tmp_path)
    whole, counts = path.read_bytes(), set()
    for at in np.random.default_rng(0).integers(len(whole), size=60).tolist():
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(data)
            again = reopened(tmp_path)
            counts.add(len(again.earlier))
            for number in range(len(again.earlier)):
                window, values = again.reuse(store.key_of(number), "")
                assert window.right == number and (values.get() == number).all()
    assert counts == {0, 1, 2, 3}


def test_a_record_cannot_run_code(tmp_path):
    class Remover:
        def __reduce__(self):
            return os.remove, (str(tmp_path / "precious"),)

    (tmp_path / "precious").touch()
    store = Store(tmp_path)
    with pytest.raises(InputError, match="was changed"):
        store.load(store.write(Remover()))
    assert (tmp_path / "precious").exists()


def test_another_version_of_the_program_finds_nothing(tmp_path, monkeypatch):
    filled(tmp_path)
    assert (store := reopened(tmp_path)).key_of(0) in store.earlier
    monkeypatch.setattr("aerloom.runtime.fingerprints.program_digest", lambda: b"newer")
    assert store.key_of(0) not in store.earlier


@dataclass(frozen=True)
class Job:
    values: np.ndarray
    source: object


def test_a_key_follows_the_content_and_not_the_place(tmp_path):
    def key(folder, content, values=(1, 2), work=max, **options):
        (tmp_path / folder).mkdir(exist_ok=True)
        (path := tmp_path / folder / "a.jpg").write_bytes(content)
        return Store(tmp_path).key_of(partial(work, **options), Job(np.array(values), path))

    assert key("here", b"same") == key("there", b"same")
    others = [
        key("here", b"same"),
        key("here", b"Same"),
        key("here", b"same", (1, 3)),
        key("here", b"same", [[1, 2]]),
        key("here", b"same", work=min),
        key("here", b"same", default=1),
    ]
    assert len(set(others)) == len(others)
