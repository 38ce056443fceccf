import os
import signal

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith import OddsmithError
from tests.large import CASES, PLAIN, assert_same_fit, patients, watching_passes, with_rare_level

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

FRAME = patients(6_000)
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


def partitioned(frame, count=3):
    return dd.from_pandas(frame.to_pandas(), npartitions=count)


@pytest.mark.parametrize("case", ["binary", "multinomial", "ordinal", "weights", "lasso", "HC3", "clusters", "aliased"])
def test_a_distributed_fit_equals_the_fit_in_memory(client, case):
    formula, options = CASES[case]
    model = oddsmith.fit(partitioned(FRAME), formula, **options)
    assert model._training.on_cluster
    assert_same_fit(model, oddsmith.fit(FRAME, formula, **options))


def test_empty_and_sorted_partitions(client):
    rows = FRAME.sort("died").with_row_index("row")
    frame = partitioned(rows, 20)
    assert_same_fit(oddsmith.fit(frame[frame["row"] >= 900], PLAIN), oddsmith.fit(rows[900:], PLAIN))


def test_separated_files_by_the_schedulers_address(cluster, tmp_path):
    rows = with_rare_level(FRAME.select("site", "died")).filter(pl.col("site").is_in(["a", "z"]))
    rows[:0].write_csv(tmp_path / "part-1.csv")
    rows[:500].write_csv(tmp_path / "part-2.csv")
    rows[500:].write_parquet(tmp_path / "part-3.parquet")
    model = oddsmith.fit(tmp_path / "part-*", "died", scheduler=cluster.scheduler_address)
    assert model.estimate.method == "firth"
    assert model.estimate.profile is not None
    assert_same_fit(model, oddsmith.fit(tmp_path / "part-*", "died"))


def test_one_parquet_file_is_shared_out_and_errors_name_its_rows(cluster, tmp_path):
    rows = patients(120_000).select("age", "died")
    rows.write_parquet(path := tmp_path / "rows.parquet")
    assert_same_fit(oddsmith.fit(path, scheduler=cluster.scheduler_address), oddsmith.fit(path))
    rows.with_columns(rows["age"].clone().scatter(100_000, np.inf)).write_parquet(path)
    with pytest.raises(OddsmithError, match='"age", row 100001:'):
        oddsmith.fit(path, scheduler=cluster.scheduler_address)


def test_probabilities_of_a_dask_frame_are_lazy(client):
    model = oddsmith.fit(FRAME, PLAIN)
    frame = partitioned(FRAME)
    np.testing.assert_allclose(model.predict_proba(frame).compute(), model.predict_proba(FRAME))
    unreadable = frame.map_partitions(lambda _: 1 / 0, meta=frame.head(0))
    assert list(model.predict_proba(unreadable).columns) == ["no", "yes"]


def test_a_dask_frame_is_streamed_where_there_is_no_client():
    model = oddsmith.fit(partitioned(FRAME), PLAIN)
    assert not model._training.on_cluster
    assert_same_fit(model, oddsmith.fit(FRAME, PLAIN))


def test_a_table_in_memory_is_not_sent_to_a_scheduler(cluster):
    with pytest.raises(OddsmithError, match="scheduler needs files"):
        oddsmith.fit(FRAME, PLAIN, scheduler=cluster.scheduler_address)


def test_passes_after_the_client_has_closed(cluster):
    with distributed.Client(cluster):
        model = oddsmith.fit(partitioned(FRAME), PLAIN)
    assert "age" in str(model)
    with pytest.raises(OddsmithError, match="closed or restarted"):
        model.coefficients("profile")


def test_clustered_errors_need_one_version_of_polars(client):
    def versions(packages):
        found = get_versions(packages=packages)
        found["workers"][min(found["workers"])]["packages"]["polars"] = "0.1"
        return found

    get_versions = client.get_versions
    client.get_versions = versions
    with pytest.raises(OddsmithError, match=rf"different versions of Polars \(0.1, {pl.__version__}\)"):
        oddsmith.fit(partitioned(FRAME), "died ~ age", cluster="site")


def test_a_worker_killed_in_the_middle_changes_nothing(client):
    pids, killed = client.run(os.getpid), []

    def kill_one(number):
        if number == 4:
            address = max(held := client.has_what(), key=lambda worker: len(held[worker]))
            assert held[address]
            os.kill(pids[address], signal.SIGKILL)
            killed.append(address)

    with watching_passes(kill_one):
        model = oddsmith.fit(partitioned(FRAME, 6), PLAIN)
    assert killed
    assert killed[0] not in client.nthreads()
    assert_same_fit(model, oddsmith.fit(FRAME, PLAIN))
