import os
import signal
import socket
from pathlib import Path

from harness import FAULTS, QUICK, Test, faulty, is_alive, shell, stall, until

ENDLESS = dict(transport="uct", op="am", tl="posix", metric="latency", iterations="1e12")
SHORT = dict(transport="uct", op="put", tl="posix", metric="rate", duration="1ms", min="1 pps")


class Workers(Test):
    def test_killed_or_stopped_worker_costs_one_case(self):
        for rank in (0, 1):
            for sent, pattern in ((signal.SIGKILL, "died during run: Killed"), (signal.SIGSTOP, "was stopped")):
                with self.subTest(rank=rank, signal=sent):
                    run = self.start("run", self.spec({**ENDLESS, "timeout": "1.5s"}, SHORT))
                    worker = run.busy_worker(rank, 0.1)
                    os.kill(worker, sent)
                    self.finish(run, 3)
                    self.assertError(run.case("row 0"), f"rank {rank} on .*{pattern}")
                    self.assertEqual(run.case("row 1")["verdict"], "pass")
                    self.assertFalse(is_alive(worker))
                    self.assertLess(run.seconds, 20, "it outlasted the deadline by far")

    def test_deadline_covers_teardown(self):
        row = dict(transport="tcp", metric="latency", duration="1ms", timeout="1s", env=faulty(close=1))
        run = self.launch("run", self.spec(row, SHORT), status=3)
        self.assertError(run.case("row 0"), "timeout during close")
        self.assertEqual(run.case("row 1")["verdict"], "pass")

    def test_worker_moved_onto_its_peers_cpu(self):
        # A put stream over shared memory runs on, at half speed, while its polling target shares the CPU.
        row = dict(transport="uct", op="put", tl="posix", metric="rate", duration="2s", rounds=1, warmup=0)
        run = self.start("run", self.spec(row), "--measure-only")
        workers = [run.busy_worker(rank, 0.3) for rank in (0, 1)]
        os.sched_setaffinity(workers[1], os.sched_getaffinity(workers[0]))
        self.assertError(self.finish(run, 3).cases[0], "shared a CPU")

    def test_stall_shows_in_the_maximum_and_the_worst_interval(self):
        for row, check in (({"metric": "max", "max": "400ms"}, lambda case: case["value"] >= 0.5),
                           ({"metric": "worst-interval", "size": "64KiB", "intervals": 100, "min": "1 B/s"},
                            lambda case: case["value"] <= 65536 * case["iterations"] / 100)):
            run = self.start("run", self.spec({"transport": "tcp", "wait": "poll", "duration": "2s", "rounds": 1, "warmup": 0, **row}))
            stall(run.busy_worker(1, 0.3), 1.1)
            case = self.finish(run, 1 if "max" in row else 0).cases[0]
            self.assertTrue(check(case), case)


class Data(Test):
    def test_corrupt_byte_is_caught_with_its_offset(self):
        rows = [dict(transport="tcp", metric="latency", size=1000, env=faulty(flip=700)),
                dict(transport="file", op="read", env=faulty(flip=4242)),
                dict(transport="file", op="write", env=faulty(flip=4242)),
                dict(transport="uct", tl="tcp", op="am", metric="latency", size=1000, env=faulty(flip=700)),
                dict(transport="ucp", tl="tcp", op="tag", metric="latency", size=1000, env=faulty(flip=700))]
        run = self.launch("run", self.spec(*rows), *QUICK, status=3)
        for case, offset in zip(run.cases, ["700", r"\d+", r"\d+", r"6\d\d", r"6\d\d"]):
            self.assertError(case, f"wrong data at offset {offset} ")

    def test_full_verification_sees_one_bad_message_among_many(self):
        row = dict(transport="tcp", metric="latency", size=1000, iterations=9000, warmup=0, rounds=1,
                   env=faulty(flip=700, flip_at=5000))
        run = self.launch("run", self.spec(row, {**row, "verify": "full", "env": faulty(flip=700, flip_at=5001)}), "--measure-only", status=3)
        self.assertMeasured([run.case("row 0")])
        self.assertError(run.case("row 1"), "offset 700")


class Interruptions(Test):
    def start_with_one_case_finished(self, last):
        run = self.start("run", self.spec({**SHORT, "duration": "250ms"}, last), "--dir", str(self.folder))
        until(lambda: len(run.journal()) == 2)
        return run

    def test_sigterm_keeps_finished_cases_and_is_no_pass(self):
        run = self.start_with_one_case_finished(ENDLESS)
        workers = [run.busy_worker(0, 0.05), run.busy_worker(1, 0.05)]
        os.kill(run.descendants("perftest")[0], signal.SIGTERM)
        self.finish(run, 3)
        self.assertEqual((run.result["complete"], run.result["verdict"]), (False, "error"))
        self.assertEqual([case["verdict"] for case in run.cases], ["pass"])
        until(lambda: not any(map(is_alive, workers)))

    def test_sigkill_leaves_a_journal_and_no_scratch_file(self):
        run = self.start_with_one_case_finished(dict(transport="file", op="write", iterations="1e9"))

        def with_scratch_file():
            pid = run.busy_worker(0, 0.05)
            return str(self.folder) in shell(f"ls -l /proc/{pid}/fd || true") and pid
        worker = until(with_scratch_file)
        for pid in run.descendants("perftest").values():
            os.kill(pid, signal.SIGKILL)
        run.wait()
        until(lambda: not is_alive(worker))
        self.assertEqual(run.journal()[1]["verdict"], "pass")
        self.assertEqual((run.result["complete"], run.result["verdict"]), (False, "error"))
        self.assertEqual({path.name for path in self.folder.rglob("*") if path.is_file()},
                         {"spec.yaml", "result.json", "result.json.journal"})

    def test_silent_rank_ends_the_run_by_name(self):
        run = self.start("run", self.spec({**ENDLESS, "timeout": "1s"}, SHORT))
        run.busy_worker(1, 0.05)
        os.kill(run.descendants("perftest")[1], signal.SIGSTOP)
        self.finish(run, 3)
        self.assertFalse(run.result["complete"])
        self.assertRegex(run.out, "rank 1 on .* fell silent")


class Listeners(Test):
    def test_listener_binds_loopback_and_turns_strangers_away(self):
        shell("ip link add outer0 up type veth peer name outer1; ip address add 10.97.0.1/24 dev outer0; ip link set outer1 up")
        self.addCleanup(shell, "ip link delete outer0")
        # The initiator's worker starts late, so that the listener stands alone for a while.
        slow = self.write("slow", f'#!/bin/sh\n[ "$OMPI_COMM_WORLD_RANK" = 1 ] || sleep 1\nexec {Path(FAULTS).parents[2]}/perftest-worker\n')
        (self.folder / slow).chmod(0o755)
        rows = [dict(transport="tcp", metric="latency", env={"NEW": "worker"}), dict(transport="uct", op="am", tl="tcp", metric="latency"),
                dict(transport="tcp", metric="latency", device="outer0")]
        run = self.start("run", self.spec(*rows), *QUICK, env={"PERFTEST_WORKER": str(self.folder / slow)})
        ours = lambda: [line.split()[3] for line in shell("ss -Hltnp").splitlines() if "perftest-worker" in line]
        addresses = until(ours)
        for address in addresses:
            self.assertRegex(address, r"^127\.0\.0\.1(%lo)?:")
        with socket.create_connection(("127.0.0.1", int(addresses[0].split(":")[1])), timeout=30) as stranger:
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
            self.finish(run, 3)
        self.assertMeasured([run.case("row 0"), run.case("row 1")])
        self.assertEqual({run.case("row 0")["device"], run.case("row 1")["device"]}, {"lo"})
        self.assertError(run.case("row 2"), "loopback")
