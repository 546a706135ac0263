import hashlib
import os
import signal
from pathlib import Path

from harness import QUICK, Test, faulty, mpirun, shell, until


EXT4, NFS, LUSTRE, GPFS, ZFS, FUSE = 0xef53, 0x6969, 0x0bd00bd0, 0x47504653, 0x2fc12fc1, 0x65735546


def unproven(case):
    return case["ends"][0].get("unproven", "")


class FileTest(Test):
    def setUp(self):
        super().setUp()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()

    def tearDown(self):
        until(lambda: not list(self.scratch.iterdir()), 10)

    def rows(self, *rows, status=0, launcher=None, **defaults):
        return self.launch("run", self.spec(*rows, transport="file", **defaults), *QUICK, "--dir", "scratch",
                           status=status, launcher=launcher).cases

    def mount(self, options):
        shell(f"mount -t tmpfs -o {options} scratch {self.scratch}")
        self.addCleanup(shell, f"umount --lazy {self.scratch}")


class Engines(FileTest):
    def test_shipped_rows_run_and_are_judged(self):
        arguments = ["--dir", "scratch", "--set", "duration=1ms", "--set", "rounds=1", "--set", "budget=0s"]
        cases = self.launch("run", "file", "file-shared", *arguments, status=4).cases
        cases += self.launch("run", "file-load", "--only", "load [!r]*", "--set", "size=10MiB", *arguments, status=4).cases
        self.assertMeasured(cases)
        self.assertTrue(all(case["limit_source"] for case in cases))

    def test_regions_make_a_table(self):
        rows = [dict(offset=offset) for offset in (0, "1MiB", "7MiB")]
        spec = self.spec(*rows, transport="file", op="load", size=["1MiB", "4MiB"], file_size="8MiB", prefetch="parallel")
        self.assertRegex(self.launch("run", spec, *QUICK).out, r"\n +4 MiB( +\S+ .B/s){2} +past end\n")

    def test_cold_reads_of_one_size_share_a_file(self):
        """The disk is full after one file."""
        rows = [dict(engine="pread"), dict(engine="mmap"), dict(direct=True), dict(file_size="2MiB")]
        *shared, other = self.rows(*rows, op="read", cache="cold", file_size="4MiB", env=faulty(full=4), status=3)
        self.assertMeasured(shared)
        self.assertError(other, "No space")

    def test_sizes_that_are_no_multiple_of_a_page(self):
        rows = [dict(op="read", engine=engine) for engine in ("pread", "preadv", "mmap", "uring")]
        rows += [dict(op="write", engine=engine) for engine in ("pwrite", "pwritev", "uring")]
        rows = [{**row, "access": access, "threads": threads} for row in rows for access, threads in (("sequential", 1), ("random", 3))]
        self.assertMeasured(self.rows(*rows, size=[1, 65537], offset=13, file_size=1000003, verify="full"))
        rows = [dict(prefetch=how, consumer=consumer) for how in ("none", "touch", "willneed", "populate", "parallel", "huge")
                for consumer in ("resident", "copy", "compute")]
        self.assertMeasured(self.rows(*rows, op="load", size=3000001, offset=4099, cache="cold", metric="load-time"))

    def test_more_spans_than_one_call_takes(self):
        rows = [dict(op="read", engine="preadv"), dict(op="write", engine="pwritev")]
        self.assertMeasured(self.rows(*rows, size=300007, span=100, file_size="1MiB"))

    def test_short_and_interrupted_calls_are_resumed(self):
        rows = [dict(op="read"), dict(op="write"), dict(op="read", engine="preadv", span=5000), dict(op="write", engine="pwritev", span=5000)]
        self.assertMeasured(self.rows(*rows, size=[1, 65537], file_size=200000, env=faulty(short=1)))

    def test_write_says_whether_it_synced_and_syncs_each_block_once(self):
        plain, synced = self.rows(dict(), dict(sync=True), op="write", size="4KiB", file_size="1MiB")
        self.assertEqual((plain["includes_sync"], synced["includes_sync"]), (False, True))
        self.assertEqual(synced["iterations"] % 256, 0)

    def test_corruption_is_caught_in_many_files_and_in_a_handoff(self):
        rows = [dict(op="read", files=4), dict(op="write", files=4), dict(op="read", files=4, engine="requests", groups=2), dict(op="handoff")]
        for case in self.rows(*rows, size="64KiB", env=faulty(flip=4242), status=3):
            self.assertError(case, "wrong data")

    def test_users_file_is_read_and_never_written(self):
        path = self.folder / self.write("weights", os.urandom(5000001))
        before = hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns
        rows = [dict(engine=engine, cache=cache) for engine in ("pread", "mmap", "uring") for cache in ("cached", "cold")]
        self.assertMeasured(self.rows(*rows, op="read", path="weights"))
        self.assertIn("only ever read", self.offline("validate", self.spec(dict(transport="file", op="write", path="weights")), status=2))
        self.assertEqual((hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns), before)


class FileSystems(FileTest):
    """A local file system that claims another's type, and hides its reads from the kernel's count as that one does."""

    ROWS = [dict(op="read", cache="cold"), dict(op="read", cache="cold", files=4), dict(op="read", direct=True),
            dict(op="write", sync=True, cache="cold"), dict(op="read")]

    def outcomes(self, **faults):
        return [case["reason"] if case["verdict"] == "skip" else unproven(case) or "proven"
                for case in self.rows(*self.ROWS, env=faulty(**faults))]

    def assertOutcomes(self, patterns, **faults):
        for outcome, pattern in zip(self.outcomes(**faults), patterns, strict=True):
            self.assertRegex(outcome, pattern)

    def test_lustre_and_nfs_need_no_count_of_reads(self):
        for magic in LUSTRE, NFS:
            self.assertEqual(self.outcomes(fs=magic, uncounted=1), ["proven"] * 5)

    def test_gpfs_says_what_its_own_cache_hides(self):
        rest = ["^proven", "read back from a cache", "^proven"]
        self.assertOutcomes(["asked to drop"] * 2 + rest, fs=GPFS, uncounted=1, gpfs=1)
        self.assertOutcomes(["use direct: true"] * 2 + rest, fs=GPFS, uncounted=1)

    def test_zfs_gives_no_cold_read_although_it_counts_them(self):
        self.assertOutcomes(["cannot be proven cold on ZFS"] * 3 + ["read back from a cache", "^proven"], fs=ZFS)

    def test_unknown_file_system_that_counts_nothing_is_a_skip(self):
        self.assertOutcomes(["cannot be proven cold"] * 3 + ["^proven"] * 2, fs=FUSE, uncounted=1)

    def test_synced_file_has_a_name(self):
        self.assertMeasured(self.rows(dict(op="write", sync=True), dict(op="fdatasync", size="4KiB"), env=faulty(named=1)))


class Faults(FileTest):
    def expect(self, row, pattern, **options):
        bad, good = self.launch("run", self.spec({"transport": "file", "dir": "scratch", **row}, dict(transport="null", metric="rate")),
                                *QUICK, status=3, **options).cases
        self.assertError(bad, pattern)
        self.assertMeasured([good])

    def test_tmpfs_gives_no_cold_figure(self):
        self.mount("size=64m")
        run = self.launch("run", "file", "--only", "c*d read", "--set", "threads=1", "--set", "file_size=16MiB", *QUICK, env={"TMPDIR": str(self.scratch)})
        self.assertEqual({case["verdict"] for case in run.cases if "cold" in case["name"]}, {"skip"})
        self.expect(dict(op="read", cache="cold"), "cannot be made cold")
        self.expect(dict(op="read", direct=True), "cannot be made cold|direct")

    def test_too_little_space_is_refused(self):
        self.mount("size=4m")
        self.expect(dict(op="write"), "4194304 bytes free")
        self.expect(dict(op="write", files=100), "bytes free")

    def test_disk_fills_up(self):
        self.expect(dict(op="write", env=faulty(full=18)), "No space left")
        self.expect(dict(op="write", files=8, env=faulty(full=3)), "No space left")

    def test_read_only_or_missing_directory(self):
        self.mount("ro")
        self.expect(dict(op="read"), "scratch: it is read-only")
        self.expect(dict(op="read", dir="nowhere"), "nowhere: No such file")

    def test_default_directory_that_is_read_only_or_full_is_an_error(self):
        rows = [dict(op="read"), dict(op="write", sync=True), dict(op="write", files=100), dict(op="handoff")]
        self.mount("size=4m")
        for options, cause in (("rw", "too full"), ("ro", "read-only")):
            shell(f"mount -o remount,{options} {self.scratch}")
            env = {"TMPDIR": str(self.scratch)}
            for case in self.launch("run", self.spec(*rows, transport="file", env=env), *QUICK, status=3).cases:
                self.assertError(case, f"default scratch directory {self.scratch}: it is {cause}.*--dir")

    def test_missing_io_uring_or_cuda_is_a_skip_in_a_named_directory(self):
        uring, cuda, _ = self.rows(dict(engine="uring", env=faulty(no_uring=1)), dict(memory="cuda", env={"CUDA_VISIBLE_DEVICES": "-1"}),
                                   dict(), op="read")
        self.assertEqual((uring["verdict"], cuda["verdict"]), ("skip", "skip"))
        self.assertIn("io_uring is denied", uring["reason"])

    def test_named_file_that_is_too_short_or_sparse(self):
        self.write("short", "x")
        self.expect(dict(op="read", path="short"), "lacks a block")
        os.truncate(self.folder / "short", 4 << 20)
        self.expect(dict(op="read", path="short", cache="cold", env=faulty(fs=EXT4)), "ran warm")

    def test_synced_writes_are_read_back_from_storage(self):
        rows = [dict(sync=True), dict(sync=True, threads=3), dict(sync=True, engine="uring"), dict(sync=True, files=4),
                dict(op="fsync", metric="rate", file_size="64KiB")]
        for case in self.rows(*rows, op="write", size="64KiB", env=faulty(lost=1), status=3):
            self.assertError(case, "wrong data at offset 0")
        healthy = self.rows(*rows, op="write", size="64KiB")
        self.assertMeasured(healthy)
        self.assertEqual([unproven(case) for case in healthy], [""] * len(rows))

    def test_sync_on_tmpfs_says_that_it_reached_no_storage(self):
        self.mount("size=64m")
        self.assertIn("reaches no storage", unproven(*self.rows(dict(op="write", sync=True))))

    def test_misaligned_direct_io(self):
        self.expect(dict(op="read", direct=True, size=1000), "misaligned direct I/O")

    def test_low_memlock_limit(self):
        launcher = ["prlimit", "--memlock=1048576", "setpriv", "--bounding-set=-ipc_lock", *mpirun()]
        self.expect(dict(op="read", engine="uring", registered=True), "ulimit -l", launcher=launcher)
        self.assertMeasured(self.rows(dict(op="read", engine="uring"), dict(op="load", size="16MiB", consumer="resident"), launcher=launcher))

    def test_file_truncated_under_a_mapping(self):
        path = self.folder / self.write("data", os.urandom(4 << 20))
        rows = [dict(transport="file", op="read", engine="mmap", path="data", iterations="1e12"), dict(transport="null", metric="rate")]
        run = self.start("run", self.spec(*rows), "--measure-only")
        run.busy_worker(0)
        os.truncate(path, 0)
        self.assertError(self.finish(run, 3).case("row 0"), "truncated")
        self.assertMeasured([run.case("row 1")])

    def test_folder_goes_although_its_janitor_was_killed(self):
        run = self.start("run", self.spec(dict(transport="file", op="write", files=4, duration="1s", rounds=1)), "--measure-only", "--dir", "scratch")
        worker = run.busy_worker(0)
        (janitor,) = Path(f"/proc/{worker}/task/{worker}/children").read_text().split()
        os.kill(int(janitor), signal.SIGKILL)
        self.assertMeasured(self.finish(run, 0).cases)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_sigkill_leaves_no_folder_of_many_files(self):
        run = self.start("run", self.spec(dict(transport="file", op="write", files=16, iterations="1e9")), "--dir", "scratch")
        worker = run.busy_worker(0)
        self.assertTrue(list(self.scratch.glob("*/*")))
        for pid in [worker, run.process.pid, *run.descendants("perftest").values()]:
            os.kill(pid, signal.SIGKILL)
        run.wait()
